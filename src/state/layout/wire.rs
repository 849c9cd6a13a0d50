//! The field types of Kafka's message encoding, classic and flexible.

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;

use super::fault::ELEMENT;
use super::{Fault, Json, Parsed};
use crate::KafkaId;
use crate::format::varint::Input;

const MAX_ELEMENTS: usize = 1_000_000;
const MAX_TAGS: usize = 10_000;

/// A cursor over one key or value.
pub(in crate::state) struct Reader<'a> {
    pub rest: &'a [u8],
    pub unknown_tags: u64,
    pub version: i16,
    pub(super) flexible: bool,
    pub too_new: bool,
}

impl<'a> Reader<'a> {
    #[inline(always)]
    pub fn new(rest: &'a [u8]) -> Self {
        Self {
            rest,
            unknown_tags: 0,
            version: 0,
            flexible: false,
            too_new: false,
        }
    }

    #[inline(always)]
    fn array<const N: usize>(&mut self) -> Parsed<[u8; N]> {
        let (array, rest) = self.rest.split_first_chunk().ok_or_else(Fault::underflow)?;
        self.rest = rest;
        Ok(*array)
    }

    #[inline(always)]
    fn take(&mut self, size: usize) -> Parsed<&'a [u8]> {
        let left = self.rest.len();
        self.rest.split_off(..size).ok_or_else(|| {
            Fault::malformed(format_args!(
                "Error reading byte array of {size} byte(s): only {left} byte(s) available"
            ))
        })
    }

    /// An unsigned varint, which Kafka holds in a signed integer.
    #[inline(always)]
    pub(super) fn varint(&mut self) -> Parsed<i32> {
        let mut input = Input::new(self.rest);
        let value = input.zigzag().ok_or_else(|| bad_varint(self.rest))?;
        self.rest = &self.rest[input.at..];
        Ok(value as i32)
    }

    /// A length, or `None` for null. `Classic` is its type where the encoding is not flexible.
    #[inline(always)]
    fn length<Classic: Wire<'a> + Into<i32>>(&mut self) -> Parsed<Option<usize>> {
        let length = if self.flexible {
            self.varint()?.wrapping_sub(1)
        } else {
            Classic::read(self, "")?.into()
        };
        Ok(usize::try_from(length).ok())
    }

    #[inline(always)]
    pub(super) fn tag_count(&mut self) -> Parsed<usize> {
        let count = if self.flexible { self.varint()? } else { 0 };
        match usize::try_from(count) {
            Ok(count) if count <= self.rest.len() && count <= MAX_TAGS => Ok(count),
            _ => Err(bad_tag_count(count, self.rest.len())),
        }
    }

    #[inline(always)]
    pub(super) fn skip_tag(&mut self, size: i32) -> Parsed<()> {
        self.unknown_tags += 1;
        let size =
            usize::try_from(size).map_err(|_| Fault::malformed(format_args!("{}", { size })))?;
        self.take(size).map(drop)
    }

    /// Kafka reads an outermost struct of any version, but no nested one that is too new.
    pub(super) fn check_nested(&self) -> Parsed<()> {
        if self.too_new {
            return Err(Fault::malformed(format_args!(
                "Can't read version {}",
                self.version
            )));
        }
        Ok(())
    }
}

#[cold]
fn bad_varint(bytes: &[u8]) -> Box<Fault> {
    let Some(&[a, b, c, d, last]) = bytes.first_chunk() else {
        return Fault::underflow();
    };
    let value = Input::new(&[a, b, c, d, last & 0x7f])
        .zigzag()
        .unwrap_or_default();
    Fault::malformed(format_args!(
        "Varint is too long, the most significant bit in the 5th byte is set, converted value: {value:x}"
    ))
}

#[cold]
fn bad_tag_count(count: i32, left: usize) -> Box<Fault> {
    let reason = match usize::try_from(count) {
        Err(_) => {
            return Fault::malformed(format_args!(
                "Invalid negative number of tagged fields {count}"
            ));
        }
        Ok(count) if count > left => format!("but there are only {left} bytes remaining"),
        Ok(_) => format!("which exceeds the maximum allowed count of {MAX_TAGS}"),
    };
    Fault::malformed(format_args!(
        "Tried to read {count} tagged fields, {reason}."
    ))
}

/// A type that a field can have. `field` names it in faults.
pub(in crate::state) trait Wire<'a>: Default + PartialEq {
    fn read(reader: &mut Reader<'a>, field: &str) -> Parsed<Self>;

    fn read_tagged(reader: &mut Reader<'a>, field: &str) -> Parsed<Self> {
        Self::read(reader, field)
    }

    /// A type with a length has its own null. A struct has a marker in front, which differs in a tag.
    fn read_nullable(reader: &mut Reader<'a>, field: &str, tagged: bool) -> Parsed<Option<Self>> {
        let is_present = if tagged {
            reader.varint()? > 0
        } else {
            i8::read(reader, field)? >= 0
        };
        is_present.then(|| Self::read(reader, field)).transpose()
    }

    fn write(&self, json: &mut Json<'_>);
}

macro_rules! numbers {
    ($($type:ty => $write:ident),*) => {$(
        impl<'a> Wire<'a> for $type {
            #[inline(always)]
            fn read(reader: &mut Reader<'a>, _: &str) -> Parsed<Self> {
                reader.array().map(Self::from_be_bytes)
            }

            fn write(&self, json: &mut Json<'_>) {
                json.$write((*self).into());
            }
        }
    )*};
}

numbers!(i8 => integer, i16 => integer, u16 => integer, i32 => integer, i64 => integer, f64 => double);

impl<'a> Wire<'a> for bool {
    fn read(reader: &mut Reader<'a>, field: &str) -> Parsed<Self> {
        Ok(i8::read(reader, field)? != 0)
    }

    fn write(&self, json: &mut Json<'_>) {
        json.raw(if *self { "true" } else { "false" });
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(in crate::state) struct Uuid([u8; 16]);

impl Uuid {
    pub fn id(&self) -> KafkaId {
        let parsed = str::from_utf8(&self.text())
            .ok()
            .and_then(|text| text.parse().ok());
        parsed.unwrap_or(KafkaId::ZERO)
    }

    fn text(&self) -> [u8; 22] {
        let mut text = [0; 22];
        // 16 bytes always fill 22 characters.
        let _ = URL_SAFE_NO_PAD.encode_slice(self.0, &mut text);
        text
    }
}

impl<'a> Wire<'a> for Uuid {
    #[inline(always)]
    fn read(reader: &mut Reader<'a>, _: &str) -> Parsed<Self> {
        reader.array().map(Self)
    }

    fn write(&self, json: &mut Json<'_>) {
        json.text(&self.text());
    }
}

/// `read` for a type whose length says whether it is null.
macro_rules! read_unless_null {
    () => {
        #[inline(always)]
        fn read(reader: &mut Reader<'a>, field: &str) -> Parsed<Self> {
            Self::read_nullable(reader, field, false)?.ok_or_else(|| Fault::null(field))
        }
    };
}

/// A string, left as bytes until somebody needs it as text.
#[derive(Clone, Copy, Default, PartialEq)]
pub(in crate::state) struct Text<'a>(pub &'a [u8]);

impl Text<'_> {
    pub fn owned(&self) -> String {
        String::from_utf8_lossy(self.0).into_owned()
    }
}

impl<'a> Wire<'a> for Text<'a> {
    read_unless_null!();

    #[inline(always)]
    fn read_nullable(reader: &mut Reader<'a>, field: &str, _: bool) -> Parsed<Option<Self>> {
        match reader.length::<i16>()? {
            None => Ok(None),
            Some(length @ 0x8000..) => Err(Fault::malformed(format_args!(
                "string field {} had invalid length {}",
                { field },
                { length }
            ))),
            Some(length) => Ok(Some(Self(reader.take(length)?))),
        }
    }

    fn write(&self, json: &mut Json<'_>) {
        json.text(self.0);
    }
}

#[derive(Clone, Copy, Default, PartialEq)]
pub(in crate::state) struct Blob<'a>(pub &'a [u8]);

impl<'a> Wire<'a> for Blob<'a> {
    read_unless_null!();

    fn read_nullable(reader: &mut Reader<'a>, _: &str, _: bool) -> Parsed<Option<Self>> {
        reader
            .length::<i32>()?
            .map(|length| reader.take(length).map(Self))
            .transpose()
    }

    fn write(&self, json: &mut Json<'_>) {
        json.base64(self.0);
    }
}

impl<'a, T: Wire<'a>> Wire<'a> for Vec<T> {
    read_unless_null!();

    fn read_nullable(reader: &mut Reader<'a>, field: &str, _: bool) -> Parsed<Option<Self>> {
        let Some(count) = reader.length::<i32>()? else {
            return Ok(None);
        };
        let left = reader.rest.len();
        if count > left {
            return Err(Fault::malformed(format_args!(
                "Tried to allocate a collection of size {count}, but there are only {left} bytes remaining."
            )));
        }
        if count > MAX_ELEMENTS {
            return Err(Fault::malformed(format_args!(
                "Tried to read a collection of size {count}, which exceeds the maximum allowed size of {MAX_ELEMENTS}."
            )));
        }
        let mut elements = Self::with_capacity(count.min(64));
        for _ in 0..count {
            elements.push(T::read(reader, ELEMENT).map_err(|fault| fault.in_list(field))?);
        }
        Ok(Some(elements))
    }

    fn write(&self, json: &mut Json<'_>) {
        json.raw("[");
        for element in self {
            element.write(json);
            json.raw(",");
        }
        json.close(b']');
    }
}

impl<'a, T: Wire<'a>> Wire<'a> for Option<T> {
    fn read(reader: &mut Reader<'a>, field: &str) -> Parsed<Self> {
        T::read_nullable(reader, field, false)
    }

    fn read_tagged(reader: &mut Reader<'a>, field: &str) -> Parsed<Self> {
        T::read_nullable(reader, field, true)
    }

    fn write(&self, json: &mut Json<'_>) {
        match self {
            Some(value) => value.write(json),
            None => json.raw("null"),
        }
    }
}
