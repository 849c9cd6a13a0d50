//! Bytes as text, the way that Java's `new String(bytes, UTF_8)` sees them.

const REPLACEMENT: &[u8] = "\u{fffd}".as_bytes();

#[inline(always)]
pub fn append_lossy(bytes: &[u8], out: &mut Vec<u8>) {
    if bytes.is_ascii() || simdutf8::basic::from_utf8(bytes).is_ok() {
        out.extend_from_slice(bytes);
    } else {
        append_repaired(bytes, out);
    }
}

/// Java differs from Rust in one thing: an encoded surrogate, or the start of one, is replaced as a
/// whole and not byte by byte.
#[inline(never)]
fn append_repaired(mut rest: &[u8], out: &mut Vec<u8>) {
    while let Some(chunk) = rest.utf8_chunks().next() {
        out.extend_from_slice(chunk.valid().as_bytes());
        rest = &rest[chunk.valid().len()..];
        let invalid = match rest {
            [] => return,
            [0xed, 0xa0..=0xbf, 0x80..=0xbf, ..] => 3,
            [0xed, 0xa0..=0xbf, ..] => 2,
            _ => chunk.invalid().len(),
        };
        out.extend_from_slice(REPLACEMENT);
        rest = &rest[invalid..];
    }
}
