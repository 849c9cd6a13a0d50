//! Bytes as text, the way that Java's `new String(bytes, UTF_8)` sees them.
//!
//! Java differs from Rust in one thing: an encoded surrogate, or the start of one, is replaced as a
//! whole and not byte by byte. Binary payloads are common and defeat branch prediction, so the
//! repair classifies a block of bytes at a time without branches, which the compiler vectorises.

const BLOCK: usize = 64;
/// The most bytes that follow the first of a character.
const REACH: usize = 3;
/// In a [`span`], this bit and all above it mean a valid character.
const VALID: u8 = 8;

pub fn decode_as_java(bytes: &[u8]) -> String {
    let mut text = Vec::new();
    append_lossy(bytes, &mut text);
    String::from_utf8(text).unwrap_or_default()
}

#[inline(always)]
pub fn append_lossy(bytes: &[u8], out: &mut Vec<u8>) {
    if bytes.is_ascii() || simdutf8::basic::from_utf8(bytes).is_ok() {
        out.extend_from_slice(bytes);
    } else {
        append_repaired(bytes, out);
    }
}

#[inline(never)]
fn append_repaired(mut rest: &[u8], out: &mut Vec<u8>) {
    while rest.len() > BLOCK {
        // No character may straddle two blocks.
        let start = (BLOCK - REACH..=BLOCK).rfind(|at| !continues(rest[*at]));
        let block;
        (block, rest) = rest.split_at(start.unwrap_or(BLOCK));
        append_block(block, out);
    }
    append_block(rest, out);
}

fn append_block(block: &[u8], out: &mut Vec<u8>) {
    let mut bytes = [0; BLOCK + REACH];
    bytes[..block.len()].copy_from_slice(block);
    let mut spans = [0; REACH + BLOCK];
    for at in 0..BLOCK {
        spans[REACH + at] = span(bytes[at], bytes[at + 1], bytes[at + 2], bytes[at + 3]);
    }
    // A byte is kept (1), becomes U+FFFD (3), or is part of what an earlier byte became (0).
    let mut widths = [0u8; BLOCK];
    for at in 0..BLOCK {
        let inherited = (spans[at + 2] & 0x11) | (spans[at + 1] & 0x22) | (spans[at] & 0x44);
        let fate = inherited | (spans[REACH + at] & VALID);
        widths[at] = u8::from(fate >= VALID) | (u8::from(fate == 0) * 3);
        bytes[at] = if fate >= VALID { bytes[at] } else { 0xef };
    }
    // Room for any `u8` as an index, so that the loop needs no bounds check.
    let (mut text, mut length) = ([0; 256 + REACH], 0u8);
    for (first, width) in bytes.into_iter().zip(widths).take(block.len()) {
        text[length.into()..][..4].copy_from_slice(&[first, 0xbf, 0xbd, 0]);
        length += width;
    }
    out.extend_from_slice(&text[..length.into()]);
}

/// Bits 0 to 2 say which of the next bytes belong with `first`. If together they make a character,
/// [`VALID`] is set, and bits 4 to 6 repeat them.
#[inline(always)]
fn span(first: u8, second: u8, third: u8, fourth: u8) -> u8 {
    let overlong = ((first == 0xe0) & (second < 0xa0)) | ((first == 0xf0) & (second < 0x90));
    let too_high = (first > 0xf4) | ((first == 0xf4) & (second >= 0x90));
    let surrogate = (first == 0xed) & (second >= 0xa0);
    let two = (first >= 0xc2) & continues(second) & !overlong & !too_high;
    let three = two & (first >= 0xe0) & continues(third);
    let four = three & (first >= 0xf0) & continues(fourth);
    let valid =
        (first < 0x80) | (two & (first < 0xe0)) | (three & (first < 0xf0) & !surrogate) | four;
    let mask = |holds: bool| u8::from(holds).wrapping_neg();
    let taken = (mask(two) & 0x11) | (mask(three) & 0x22) | (mask(four) & 0x44);
    (taken | VALID) & (mask(valid) | 0x07)
}

#[inline(always)]
fn continues(byte: u8) -> bool {
    byte & 0xc0 == 0x80
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn characters_and_faults_read_the_same_across_a_block_boundary() {
        let cases: [(&[u8], &str); 6] = [
            ("é€😀".as_bytes(), "é€😀"),
            (b"\xf0\x9f\x98\x80\x80\x80", "😀\u{fffd}\u{fffd}"),
            (b"\xf0\x9f\x98A", "\u{fffd}A"),
            (b"\xe0\x80\x80", "\u{fffd}\u{fffd}\u{fffd}"),
            (b"\xed\xa0\x80\xed\xb0", "\u{fffd}\u{fffd}"),
            (b"\xf4\x90\xc2", "\u{fffd}\u{fffd}\u{fffd}"),
        ];
        for (bytes, text) in cases {
            for count in 1..=2 * BLOCK {
                let expected = "\u{fffd}".repeat(count) + text;
                assert_eq!(
                    decode_as_java(&[&vec![0x80; count], bytes].concat()),
                    expected
                );
            }
        }
    }
}
