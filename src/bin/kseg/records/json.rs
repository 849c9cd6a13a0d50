//! A record as a line of JSON. It is put together by hand because this is the command's hot loop.

use std::io;

use kafka_segment::Record;

use super::{Encoding, quote};
use crate::output;

pub fn write(
    out: &mut Vec<u8>,
    record: &Record<'_>,
    partition: Option<&str>,
    encoding: Encoding,
) -> io::Result<()> {
    let mut digits = itoa::Buffer::new();
    out.push(b'{');
    if let Some(partition) = partition {
        field(
            out,
            b"\"partition\":",
            Some(partition.as_bytes()),
            Encoding::Text,
        )?;
        out.push(b',');
    }
    out.extend_from_slice(b"\"offset\":");
    out.extend_from_slice(digits.format(record.offset()).as_bytes());
    out.extend_from_slice(b",\"timestamp\":");
    out.extend_from_slice(
        record
            .timestamp()
            .map_or("null", |timestamp| digits.format(timestamp))
            .as_bytes(),
    );
    field(out, b",\"key\":", record.key(), encoding)?;
    field(out, b",\"value\":", record.value(), encoding)?;
    out.extend_from_slice(b",\"headers\":[");
    for (index, header) in record.headers().enumerate() {
        let opening: &[u8] = if index == 0 {
            b"{\"key\":"
        } else {
            b",{\"key\":"
        };
        field(out, opening, Some(header.key()), Encoding::Text)?;
        field(out, b",\"value\":", header.value(), encoding)?;
        out.push(b'}');
    }
    out.extend_from_slice(b"]}\n");
    Ok(())
}

#[inline(always)]
fn field(
    out: &mut Vec<u8>,
    name: &[u8],
    bytes: Option<&[u8]>,
    encoding: Encoding,
) -> io::Result<()> {
    out.extend_from_slice(name);
    match (bytes, encoding) {
        (None, _) => out.extend_from_slice(b"null"),
        (Some(bytes), Encoding::Base64) => base64(out, b"\"", bytes, b"\""),
        (Some(bytes), Encoding::Text) if quote::try_append(out, bytes) => {}
        (Some(bytes), Encoding::Text) => match simdutf8::basic::from_utf8(bytes) {
            Ok(text) if !output::has_high_controls(text) => {
                json_escape_simd::escape_into(text, out)
            }
            Ok(text) => output::write_json(out, &text)?,
            Err(_) => base64(out, b"{\"base64\":\"", bytes, b"\"}"),
        },
    }
    Ok(())
}

fn base64(out: &mut Vec<u8>, before: &[u8], bytes: &[u8], after: &[u8]) {
    out.extend_from_slice(before);
    base64_simd::STANDARD.encode_append(bytes, out);
    out.extend_from_slice(after);
}
