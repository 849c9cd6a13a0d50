//! A fast way to make a JSON string of printable ASCII.
//!
//! Most Kafka values are JSON themselves, with a quote every few bytes. The escaping libraries take
//! a branch for each quote, which made them two thirds of this command's time.
#![allow(unsafe_code)]

/// Appends `bytes` as a JSON string. If that is for the general routine to do, it appends nothing.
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

    const WORD: usize = 8;

    /// For each set of a word's bytes that need a backslash, where each byte of output comes from.
    /// The backslash itself is just past the word.
    static SHUFFLES: [[u8; 2 * WORD]; 256] = {
        let mut shuffles = [[WORD as u8; 2 * WORD]; 256];
        let mut index = 0;
        while index < 256 * WORD {
            let (set, byte) = (index / WORD, index % WORD);
            let backslashes = (set & ((2 << byte) - 1)).count_ones() as usize;
            shuffles[set][byte + backslashes] = byte as u8;
            index += 1;
        }
        shuffles
    };

    #[target_feature(enable = "ssse3,popcnt")]
    pub fn try_append(out: &mut Vec<u8>, bytes: &[u8]) -> bool {
        let (start, (words, tail)) = (out.len(), bytes.as_chunks::<WORD>());
        let last = std::array::from_fn(|index| tail.get(index).copied().unwrap_or(b' '));
        out.resize(start + 2 * (bytes.len() + WORD) + 1, b'"');
        let (room, mut end) = (&mut out[..], start + 1);
        let mut unprintable = _mm_setzero_si128();
        let mut append = |word: &[u8; WORD]| {
            let word = _mm_set_epi64x(b'\\'.into(), i64::from_le_bytes(*word));
            let equal = |byte: u8| _mm_cmpeq_epi8(word, _mm_set1_epi8(byte as i8));
            // The comparison is signed, so it takes in every byte above ASCII too.
            let control = _mm_or_si128(_mm_cmplt_epi8(word, _mm_set1_epi8(0x20)), equal(0x7f));
            unprintable = _mm_or_si128(unprintable, control);
            let set = _mm_movemask_epi8(_mm_or_si128(equal(b'"'), equal(b'\\'))) as u8;
            let (shuffle, target) = (&SHUFFLES[usize::from(set)], &mut room[end..end + 2 * WORD]);
            // SAFETY: `shuffle` and `target` are 16 bytes each, and neither needs alignment.
            unsafe {
                let escaped = _mm_shuffle_epi8(word, _mm_loadu_si128(shuffle.as_ptr().cast()));
                _mm_storeu_si128(target.as_mut_ptr().cast(), escaped);
            }
            end += WORD + set.count_ones() as usize;
        };
        for word in words {
            append(word);
        }
        append(&last);
        let is_printable = _mm_movemask_epi8(unprintable) as u8 == 0;
        let closing = end - (WORD - tail.len());
        out[closing] = b'"';
        out.truncate(if is_printable { closing + 1 } else { start });
        is_printable
    }
}

#[cfg(all(test, target_arch = "x86_64"))]
mod tests {
    use proptest::prelude::*;

    proptest! {
        #![proptest_config(ProptestConfig::with_cases(2000))]

        #[test]
        fn it_agrees_with_serde_json_or_declines(text in r#"["\\ a~]{0,40}[\x00\x1f\x7fé"a]?["\\a]{0,9}"#) {
            let mut out = b"x".to_vec();
            let printable = text.bytes().all(|byte| (b' '..=b'~').contains(&byte));
            prop_assert_eq!(super::try_append(&mut out, text.as_bytes()), printable);
            let expected = if printable { serde_json::to_string(&text).unwrap() } else { String::new() };
            prop_assert_eq!(String::from_utf8(out).unwrap(), format!("x{expected}"));
        }
    }
}
