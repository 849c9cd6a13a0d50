//! A record as a line for people.

use std::io::{self, Write};

use kafka_segment::Record;
use kafka_segment::display::{Safe, Time};

use super::Encoding;
use crate::output;

pub fn write(
    out: &mut Vec<u8>,
    record: &Record<'_>,
    partition: Option<&str>,
    encoding: Encoding,
) -> io::Result<()> {
    if let Some(partition) = partition {
        write!(out, "{}  ", Safe(partition))?;
    }
    out.extend_from_slice(itoa::Buffer::new().format(record.offset()).as_bytes());
    match record.timestamp() {
        Some(timestamp) => write!(out, "  {:#}", Time(timestamp))?,
        None => out.extend_from_slice(b"  no timestamp"),
    }
    field(out, "  key=", record.key(), encoding)?;
    field(out, "  value=", record.value(), encoding)?;
    for header in record.headers() {
        field(out, "  header ", Some(header.key()), Encoding::Text)?;
        field(out, "=", header.value(), encoding)?;
    }
    writeln!(out)
}

/// Text goes in single quotes, since so much of it is JSON. Anything else is `b'...'` with escapes.
fn field(
    out: &mut Vec<u8>,
    name: &str,
    bytes: Option<&[u8]>,
    encoding: Encoding,
) -> io::Result<()> {
    out.extend_from_slice(name.as_bytes());
    let Some(bytes) = bytes else {
        return out.write_all(b"null");
    };
    if encoding == Encoding::Base64 {
        return write!(out, "'{}'", base64_simd::STANDARD.encode_to_string(bytes));
    }
    let needs_escape = || {
        bytes.iter().fold(false, |any, byte| {
            any | matches!(byte, ..b' ' | b'\'' | b'\\')
        })
    };
    match simdutf8::basic::from_utf8(bytes) {
        Ok(text) if output::is_plain_ascii(text) && !needs_escape() => write!(out, "'{text}'"),
        Ok(text) => write!(
            out,
            "'{}'",
            Safe(text.replace('\\', r"\\").replace('\'', r"\'"))
        ),
        Err(_) => write!(out, "b'{}'", bytes.escape_ascii()),
    }
}
