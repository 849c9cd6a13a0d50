//! The framing of `__consumer_offsets` and `__transaction_state`: a key starts with the record's type,
//! a value with its version.

use super::{Fault, Json, Layout, Parsed, Reader, Wire};

#[inline(always)]
pub(in crate::state) fn read_prefix(reader: &mut Reader<'_>, part: &str) -> Parsed<i16> {
    i16::read(reader, "").map_err(|_| {
        Fault::malformed(format_args!("Could not read version from {}'s buffer.", {
            part
        }))
    })
}

#[inline(always)]
pub(in crate::state) fn read_part<'a, L: Layout<'a>>(
    reader: &mut Reader<'a>,
    version: i16,
    part: &str,
) -> Parsed<L> {
    L::read_at(reader, version).map_err(|fault| in_part(&fault, version, part))
}

#[cold]
fn in_part(fault: &Fault, version: i16, part: &str) -> Box<Fault> {
    let cause = fault.message();
    Fault::malformed(format_args!(
        "Could not read record with version {version} from {part}'s buffer due to: {cause}."
    ))
}

#[inline(always)]
pub(in crate::state) fn read_value<'a, L: Layout<'a>>(
    reader: &mut Reader<'a>,
    record_type: i16,
) -> Parsed<L> {
    let version = read_prefix(reader, "value")?;
    if !(0..=L::VERSIONS.newest).contains(&version) {
        return Err(Box::new(Fault::UnknownVersion {
            record_type,
            version,
        }));
    }
    read_part(reader, version, "value")
}

pub(super) fn write<'a>(
    json: &mut Json<'_>,
    record_type: i16,
    key: &impl Wire<'a>,
    value: Option<&impl Wire<'a>>,
) {
    json.raw("key: {\"type\":\"");
    record_type.write(json);
    json.raw("\",\"data\":");
    key.write(json);
    let Some(value) = value else {
        return json.raw("} payload: <DELETE>");
    };
    json.raw("} payload: {\"version\":\"");
    json.integer(json.version.into());
    json.raw("\",\"data\":");
    value.write(json);
    json.raw("}");
}

/// Lists a topic's record types, as `type => Variant(Key, Value)`. A `None` value is a tombstone.
macro_rules! coordinator_records {
    ($name:ident { $($id:literal => $variant:ident($key:ty, $value:ty),)* }) => {
        pub(in crate::state) enum $name<'a> {
            $($variant($key, Option<$value>),)*
        }

        impl<'a> $name<'a> {
            /// Afterwards `value` holds the version and the count of unknown tags.
            pub fn read(key: Option<&'a [u8]>, value: Option<&mut super::Reader<'a>>) -> super::Parsed<Self> {
                use super::coordinator::{read_part, read_prefix, read_value};
                let key = &mut super::Reader::new(key.ok_or(super::Fault::MissingKey)?);
                match read_prefix(key, "key")? {
                    $($id => Ok(Self::$variant(
                        read_part(key, $id, "key")?,
                        value.map(|value| read_value(value, $id)).transpose()?,
                    )),)*
                    other => Err(super::Fault::UnknownType(other).into()),
                }
            }

            /// Writes the record as `kafka-dump-log` does, or nothing if it cannot be read.
            pub fn transcribe(key: Option<&'a [u8]>, value: Option<&'a [u8]>, json: &mut super::Json<'_>) -> super::Parsed<()> {
                let mut value = value.map(super::Reader::new);
                let record = Self::read(key, value.as_mut())?;
                json.version = value.map_or(0, |value| value.version);
                match &record {
                    $(Self::$variant(key, value) => super::coordinator::write(json, $id, key, value.as_ref()),)*
                }
                Ok(())
            }
        }
    };
}
