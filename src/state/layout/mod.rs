//! The layout of every record in Kafka's internal topics, described once.
//!
//! [`layouts!`] turns each description into a borrowed struct, its parser and its JSON form.

mod fault;
mod json;
mod wire;

pub(super) use fault::{Fault, Parsed};
pub(super) use json::Json;
pub(super) use wire::{Blob, Reader, Text, Uuid, Wire};

/// A struct that [`layouts!`] describes.
pub(super) trait Layout<'a>: Wire<'a> {
    const VERSIONS: Versions;

    fn read_fields(reader: &mut Reader<'a>) -> Parsed<Self>;

    /// Reads the struct as the outermost one of a key or value.
    #[inline(always)]
    fn read_at(reader: &mut Reader<'a>, version: i16) -> Parsed<Self> {
        reader.version = version;
        reader.flexible = version >= Self::VERSIONS.flexible;
        reader.too_new = version > Self::VERSIONS.newest;
        Self::read_fields(reader)
    }
}

/// The versions of an outermost struct. Nested ones follow it.
pub(super) struct Versions {
    pub newest: i16,
    /// The first version with varint lengths and tagged fields.
    flexible: i16,
}

impl Versions {
    const USUAL: Self = Self {
        newest: 0,
        flexible: i16::MIN,
    };
    /// No version is flexible.
    const NEVER: i16 = i16::MAX;

    const fn newest(self, newest: i16) -> Self {
        Self { newest, ..self }
    }

    const fn flexible(self, flexible: i16) -> Self {
        Self { flexible, ..self }
    }
}

/// In which versions a field exists, and whether it is tagged.
struct Place {
    since: i16,
    until: i16,
    tag: Option<i32>,
}

impl Place {
    const USUAL: Self = Self {
        since: i16::MIN,
        until: i16::MAX,
        tag: None,
    };

    const fn since(self, since: i16) -> Self {
        Self { since, ..self }
    }

    const fn until(self, until: i16) -> Self {
        Self { until, ..self }
    }

    const fn tag(self, tag: i32) -> Self {
        Self {
            tag: Some(tag),
            ..self
        }
    }

    #[inline(always)]
    fn exists_in(&self, version: i16) -> bool {
        self.since <= version && version <= self.until
    }
}

/// A field's name as Kafka spells it, worked out at compile time from the Rust name.
struct CamelCase([u8; 40], usize);

impl CamelCase {
    const fn of(snake_case: &str) -> Self {
        let (source, mut name, mut at) = (snake_case.as_bytes(), Self([0; 40], 0), 0);
        while at < source.len() {
            let starts_word = source[at] == b'_';
            at += starts_word as usize;
            name.0[name.1] = if starts_word {
                source[at].to_ascii_uppercase()
            } else {
                source[at]
            };
            name.1 += 1;
            at += 1;
        }
        name
    }

    const fn as_str(&self) -> &str {
        match str::from_utf8(self.0.split_at(self.1).0) {
            Ok(name) => name,
            Err(_) => panic!("field names are ASCII"),
        }
    }
}

macro_rules! name_of {
    ($field:ident) => {{
        const NAME: &str = $crate::state::layout::CamelCase::of(stringify!($field)).as_str();
        NAME
    }};
}

macro_rules! default_of {
    ($type:ty) => {
        <$type>::default()
    };
    ($type:ty, $value:expr) => {
        $value
    };
}

/// Describes structs: `Name [newest 4, flexible 4] { field: Type [since 3, tag 0] = default, }`.
///
/// Unless it says otherwise, a struct has version 0 alone and is flexible. A field is untagged, is in
/// every version, and is zero, empty or null where it is absent.
macro_rules! layouts {
    ($(
        $name:ident $(<$life:lifetime>)? $([$($limit:ident $version:expr),*])? {
            $($field:ident: $type:ty $([$($option:ident $number:literal),*])? $(= $default:expr)?),* $(,)?
        }
    )*) => {$(
        #[derive(PartialEq)]
        pub(in crate::state) struct $name$(<$life>)? {
            $(pub $field: $type),*
        }

        #[allow(clippy::derivable_impls)]
        impl$(<$life>)? Default for $name$(<$life>)? {
            #[inline(always)]
            fn default() -> Self {
                Self { $($field: default_of!($type $(, $default)?)),* }
            }
        }

        #[allow(unused_mut, unused_variables)]
        impl<'a> super::Layout<'a> for $name$(<$life>)? {
            const VERSIONS: super::Versions = super::Versions::USUAL$($(.$limit($version))*)?;

            #[inline(always)]
            fn read_fields(reader: &mut super::Reader<'a>) -> super::Parsed<Self> {
                let mut this = Self::default();
                $(
                    let place = const { super::Place::USUAL$($(.$option($number))*)? };
                    if place.tag.is_none() && place.exists_in(reader.version) {
                        this.$field = super::Wire::read(reader, name_of!($field))?;
                    }
                )*
                for _ in 0..reader.tag_count()? {
                    let (tag, size) = (reader.varint()?, reader.varint()?);
                    $(
                        let place = const { super::Place::USUAL$($(.$option($number))*)? };
                        if place.tag == Some(tag) {
                            if !place.exists_in(reader.version) {
                                return Err(super::Fault::early_tag(tag, reader.version));
                            }
                            this.$field = super::Wire::read_tagged(reader, name_of!($field))?;
                            continue;
                        }
                    )*
                    reader.skip_tag(size)?;
                }
                Ok(this)
            }
        }

        impl<'a> super::Wire<'a> for $name$(<$life>)? {
            fn read(reader: &mut super::Reader<'a>, _: &str) -> super::Parsed<Self> {
                reader.check_nested()?;
                super::Layout::read_fields(reader)
            }

            fn write(&self, json: &mut super::Json<'_>) {
                json.raw("{");
                $(
                    let place = const { super::Place::USUAL$($(.$option($number))*)? };
                    let left_out = place.tag.is_some() && self.$field == Self::default().$field;
                    if place.exists_in(json.version) && !left_out {
                        json.field(name_of!($field), &self.$field);
                    }
                )*
                json.close(b'}');
            }
        }
    )*};
}

pub(super) mod control;
#[macro_use]
pub(super) mod coordinator;
pub(super) mod groups;
pub(super) mod metadata;
pub(super) mod transactions;
