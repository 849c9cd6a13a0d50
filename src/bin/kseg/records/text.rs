//! A record as a line for people.

use std::array;
use std::io::{self, Write};
use std::sync::LazyLock;

use kafka_segment::Record;
use kafka_segment::display::{Safe, Time};

use super::Encoding;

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
    // It does not stop early, so that the loop vectorises.
    let is_plain = || {
        bytes.iter().fold(true, |all, &byte| {
            all & matches!(byte, b' '..=b'~') & !is_special(byte)
        })
    };
    if encoding == Encoding::Base64 {
        out.push(b'\'');
        base64_simd::STANDARD.encode_append(bytes, out);
    } else if is_plain() {
        out.push(b'\'');
        out.extend_from_slice(bytes);
    } else if let Ok(text) = simdutf8::basic::from_utf8(bytes) {
        write!(out, "'{}", Safe(backslashed(text)))?;
    } else {
        out.extend_from_slice(b"b'");
        append_binary(out, bytes);
    }
    out.write_all(b"'")
}

#[inline(always)]
fn is_special(byte: u8) -> bool {
    (byte == b'\'') | (byte == b'\\')
}

fn backslashed(text: &str) -> String {
    let (mut escaped, mut done) = (String::with_capacity(text.len() + 8), 0);
    for (at, _) in text
        .bytes()
        .enumerate()
        .filter(|(_, byte)| is_special(*byte))
    {
        escaped.extend([&text[done..at], "\\"]);
        done = at;
    }
    escaped + &text[done..]
}

/// As `escape_ascii`, whose branches binary data defeats.
fn append_binary(out: &mut Vec<u8>, bytes: &[u8]) {
    const LONGEST: usize = 4;
    static ESCAPES: LazyLock<[([u8; LONGEST], u8); 256]> = LazyLock::new(|| {
        array::from_fn(|byte| {
            let mut escape = (byte as u8).escape_ascii();
            let length = escape.len() as u8;
            (array::from_fn(|_| escape.next().unwrap_or(0)), length)
        })
    });
    let (escapes, mut end) = (&*ESCAPES, out.len());
    out.resize(end + LONGEST * bytes.len(), 0);
    let room = &mut out[..];
    for &byte in bytes {
        let (escape, length) = escapes[usize::from(byte)];
        room[end..end + LONGEST].copy_from_slice(&escape);
        end += usize::from(length);
    }
    out.truncate(end);
}
