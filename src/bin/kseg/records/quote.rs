//! A fast way to make a JSON string of ordinary text.
//!
//! Most Kafka values are JSON themselves, with a quote every few bytes. The escaping libraries take
//! a branch for each quote, which made them two thirds of this command's time.
#![allow(unsafe_code)]

/// Appends `bytes` as a JSON string. If that is for the general routine to do, it appends nothing:
/// they are not UTF-8, or have a control character other than a tab or a line break.
#[inline]
pub fn try_append(out: &mut Vec<u8>, bytes: &[u8]) -> bool {
    #[cfg(target_arch = "x86_64")]
    if is_x86_feature_detected!("ssse3") && is_x86_feature_detected!("popcnt") {
        // SAFETY: the CPU has both features that the function enables.
        return unsafe { x86::try_append(out, bytes) };
    }
    let _ = (out, bytes);
    false
}

#[cfg(target_arch = "x86_64")]
mod x86 {
    use std::arch::x86_64::*;

    use crate::output::has_high_controls;

    const WORD: usize = 8;
    const BLOCK: usize = 2 * WORD;

    /// For each set of a word's bytes that need a backslash, where each byte of output comes from.
    /// The backslash itself is just past the word.
    static SHUFFLES: [[u8; BLOCK]; 256] = {
        let mut shuffles = [[WORD as u8; BLOCK]; 256];
        let mut index = 0;
        while index < 256 * WORD {
            let (set, byte) = (index / WORD, index % WORD);
            let backslashes = (set & ((2 << byte) - 1)).count_ones() as usize;
            shuffles[set][byte + backslashes] = byte as u8;
            index += 1;
        }
        shuffles
    };

    // By their low four bits: the bytes that take a backslash, and what turns each into its letter.
    // The fillers have other low bits than their places, and so match nothing.
    const ESCAPED: &[u8; BLOCK] = b"~~\"~~~~~~\t\n~\\\r  ";
    const TO_LETTER: [u8; BLOCK] = {
        let mut steps = [0; BLOCK];
        (steps[9], steps[10], steps[13]) = (b't' - b'\t', b'n' - b'\n', b'r' - b'\r');
        steps
    };

    #[inline]
    #[target_feature(enable = "ssse3")]
    fn load(block: &[u8; BLOCK]) -> __m128i {
        // SAFETY: the block is exactly the 16 bytes that are loaded, which need no alignment.
        unsafe { _mm_loadu_si128(block.as_ptr().cast()) }
    }

    /// What follows the last whole block, filled up with spaces. A copy in memory would stall the load.
    #[inline(always)]
    fn padded_tail(bytes: &[u8]) -> u128 {
        let bits = 8 * (bytes.len() % BLOCK);
        let word = |word: &[u8; WORD]| u128::from(u64::from_le_bytes(*word));
        let tail = if let Some(block) = bytes.last_chunk() {
            u128::from_le_bytes(*block) >> 8 >> (120 - bits)
        } else if let Some((first, last)) = bytes.first_chunk().zip(bytes.last_chunk()) {
            word(first) | word(last) << (bits - 64)
        } else {
            (bytes.iter().rev())
                .fold(0, |tail, &byte| tail << 8 | u64::from(byte))
                .into()
        };
        tail | u128::from_le_bytes([b' '; BLOCK]) << bits
    }

    #[target_feature(enable = "ssse3,popcnt")]
    pub fn try_append(out: &mut Vec<u8>, bytes: &[u8]) -> bool {
        let (start, (blocks, tail)) = (out.len(), bytes.as_chunks::<BLOCK>());
        let last = padded_tail(bytes);
        out.reserve(2 * (bytes.len() + BLOCK) + 1);
        let (room, mut end) = (out.spare_capacity_mut(), 1);
        room[0].write(b'"');
        let mut unusual = _mm_setzero_si128();
        // It says whether to go on.
        let mut append = |block: __m128i| {
            let escaped = _mm_cmpeq_epi8(block, _mm_shuffle_epi8(load(ESCAPED), block));
            let steps = _mm_and_si128(escaped, _mm_shuffle_epi8(load(&TO_LETTER), block));
            let block = _mm_add_epi8(block, steps);
            // The top bit marks DEL and every byte above it.
            let from_del = _mm_adds_epu8(block, _mm_set1_epi8(1));
            unusual = _mm_or_si128(unusual, from_del);
            let backslashes = _mm_set1_epi8(b'\\' as i8);
            let words = [
                _mm_unpacklo_epi64(block, backslashes),
                _mm_unpackhi_epi64(block, backslashes),
            ];
            let sets = (_mm_movemask_epi8(escaped) as u16).to_le_bytes();
            for (word, set) in words.into_iter().zip(sets) {
                let written = _mm_shuffle_epi8(word, load(&SHUFFLES[usize::from(set)]));
                // SAFETY: the slice is exactly the 16 bytes that are stored, which need no alignment.
                unsafe { _mm_storeu_si128(room[end..end + BLOCK].as_mut_ptr().cast(), written) };
                end += WORD + set.count_ones() as usize;
            }
            // The top bit marks every byte from the space on.
            _mm_movemask_epi8(_mm_adds_epu8(block, _mm_set1_epi8(0x60))) == 0xffff
        };
        let is_taken = blocks.iter().all(|block| append(load(block)))
            && append(_mm_set_epi64x((last >> 64) as i64, last as i64))
            && (_mm_movemask_epi8(unusual) == 0
                || simdutf8::basic::from_utf8(bytes).is_ok_and(|text| !has_high_controls(text)));
        if is_taken {
            let closing = end - (BLOCK - tail.len());
            room[closing].write(b'"');
            // SAFETY: `room` is written up to `end`, since each word's store covers what it adds to that.
            unsafe { out.set_len(start + closing + 1) };
        }
        is_taken
    }
}

#[cfg(all(test, target_arch = "x86_64"))]
mod tests {
    use proptest::prelude::*;

    fn check(bytes: &[u8]) {
        let is_ordinary = |letter: char| !letter.is_control() || "\t\n\r".contains(letter);
        let expected = str::from_utf8(bytes)
            .ok()
            .filter(|text| text.chars().all(is_ordinary))
            .map(|text| serde_json::to_string(text).unwrap());
        let mut out = b"x".to_vec();
        assert_eq!(
            super::try_append(&mut out, bytes),
            expected.is_some(),
            "{bytes:?}"
        );
        assert_eq!(
            String::from_utf8(out).unwrap(),
            format!("x{}", expected.unwrap_or_default())
        );
    }

    #[test]
    fn every_byte_in_every_place() {
        for (byte, at) in (0..=u8::MAX).flat_map(|byte| (0..35).map(move |at| (byte, at))) {
            for before in [b'"', 0xc2] {
                check(&[&vec![b'a'; at][..], &[before, byte], b"z"].concat());
            }
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig::with_cases(2000))]

        #[test]
        fn it_agrees_with_serde_json_or_declines(text in r#"["\\ a~\t\n\r£日]{0,60}[\x00\x1f\x7f\u{9f}é"a]?["\\a]{0,19}"#) {
            check(text.as_bytes());
        }
    }
}
