//! CRCs of short inputs on x86-64.
//!
//! A general routine spends longer on set-up and on mispredicted length branches than on the bytes
//! of a batch with one record or a few.
#![allow(unsafe_code)]

use std::arch::x86_64::*;

use super::{CASTAGNOLI, IEEE, times_x};

const BLOCK: usize = 64;
/// Blocks that are always processed, so that the commonest lengths take no branch.
const MASKED_BLOCKS: usize = 4;
const MOST_BLOCKS: usize = 64;
const LONGEST_WIDE: usize = MOST_BLOCKS * BLOCK - 1;
const LONGEST_NARROW: usize = 384;

static CRC32C: Tables = Tables::new(CASTAGNOLI);
static CRC32: Tables = Tables::new(IEEE);

/// Only [`Kernel::detect`] makes one, so holding it proves that the CPU can run it.
#[derive(Clone, Copy, Debug)]
pub(super) struct Kernel(Instructions);

#[derive(Clone, Copy, Debug)]
enum Instructions {
    Avx512,
    Sse42,
    Neither,
}

impl Kernel {
    pub(super) fn detect() -> Self {
        Self(if !is_x86_feature_detected!("sse4.2") {
            Instructions::Neither
        } else if cfg!(feature = "simd-crc")
            && is_x86_feature_detected!("avx512bw")
            && is_x86_feature_detected!("vpclmulqdq")
        {
            Instructions::Avx512
        } else {
            Instructions::Sse42
        })
    }

    /// `None` if the general routine is the better choice.
    #[inline(always)]
    pub(super) fn crc32c(self, bytes: &[u8]) -> Option<u32> {
        match self.0 {
            // SAFETY: `detect` saw SSE 4.2.
            Instructions::Sse42 if bytes.len() <= LONGEST_NARROW => Some(unsafe { narrow(bytes) }),
            _ => self.wide(&CRC32C, bytes),
        }
    }

    /// `None` if the general routine is the better choice.
    #[inline(always)]
    pub(super) fn crc32(self, bytes: &[u8]) -> Option<u32> {
        self.wide(&CRC32, bytes)
    }

    #[inline(always)]
    pub(super) fn has_avx512(self) -> bool {
        matches!(self.0, Instructions::Avx512)
    }

    #[inline(always)]
    fn wide(self, tables: &Tables, bytes: &[u8]) -> Option<u32> {
        let suits = self.has_avx512() && bytes.len() <= LONGEST_WIDE;
        // SAFETY: `detect` saw every feature that `wide` enables; AVX-512BW implies AVX-512F.
        suits.then(|| unsafe { wide(tables, bytes) })
    }
}

#[target_feature(enable = "sse4.2")]
fn narrow(bytes: &[u8]) -> u32 {
    let (words, tail) = bytes.as_chunks();
    let mut state = u64::from(u32::MAX);
    for word in words {
        state = _mm_crc32_u64(state, u64::from_le_bytes(*word));
    }
    !tail
        .iter()
        .fold(state as u32, |state, &byte| _mm_crc32_u8(state, byte))
}

/// A CRC is linear: each 8-byte word is multiplied by the power of x for its distance from the
/// end, and the products are summed. Zeros in front change nothing, so the input is cut into
/// blocks from its end and masked loads supply the zeros.
#[target_feature(enable = "avx512f,avx512bw,vpclmulqdq")]
fn wide(tables: &Tables, mut bytes: &[u8]) -> u32 {
    let of_zeros = tables.of_zeros[bytes.len()];
    let mut rows = tables.multipliers.iter();
    let mut sum = _mm512_setzero_si512();
    let mut add = |words: __m512i| {
        let powers = rows.next().map_or(_mm512_setzero_si512(), |row| load(row));
        let even = _mm512_clmulepi64_epi128::<0x00>(words, powers);
        let odd = _mm512_clmulepi64_epi128::<0x11>(words, powers);
        sum = _mm512_xor_si512(sum, _mm512_xor_si512(even, odd));
    };
    while let Some((rest, block)) = bytes
        .split_last_chunk()
        .filter(|_| bytes.len() >= MASKED_BLOCKS * BLOCK)
    {
        add(load(block));
        bytes = rest;
    }
    let length = _mm512_set1_epi8(bytes.len() as i8);
    for (block, distances) in DISTANCES_FROM_END.iter().enumerate() {
        let inside = _mm512_cmplt_epu8_mask(load(distances), length);
        let start = bytes.as_ptr_range().end.wrapping_sub((block + 1) * BLOCK);
        // SAFETY: the mask keeps only bytes that are less than `bytes.len()` from its end, and
        // bytes that are masked out are not accessed.
        add(unsafe { _mm512_maskz_loadu_epi8(inside, start.cast()) });
    }
    let half = _mm256_xor_si256(
        _mm512_castsi512_si256(sum),
        _mm512_extracti64x4_epi64::<1>(sum),
    );
    let lane = _mm_xor_si128(
        _mm256_castsi256_si128(half),
        _mm256_extracti128_si256::<1>(half),
    );
    // Barrett reduction of the 96-bit sum.
    let constants = _mm_set_epi64x(tables.polynomial as i64, tables.inverse as i64);
    let multiple =
        _mm_clmulepi64_si128::<0x10>(_mm_clmulepi64_si128::<0x00>(lane, constants), constants);
    _mm_extract_epi32::<2>(_mm_xor_si128(lane, multiple)) as u32 ^ of_zeros
}

#[inline]
#[target_feature(enable = "avx512f")]
fn load(block: &[u8; BLOCK]) -> __m512i {
    // SAFETY: the block is exactly the 64 bytes that are loaded.
    unsafe { _mm512_loadu_si512(block.as_ptr().cast()) }
}

const DISTANCES_FROM_END: [[u8; BLOCK]; MASKED_BLOCKS] = {
    let mut blocks = [[0; BLOCK]; MASKED_BLOCKS];
    let mut distance = 0;
    while distance < MASKED_BLOCKS * BLOCK {
        blocks[distance / BLOCK][BLOCK - 1 - distance % BLOCK] = distance as u8;
        distance += 1;
    }
    blocks
};

/// The constants of one CRC, all bit-reflected.
#[repr(C, align(64))]
struct Tables {
    /// For each word that ends `d` bytes before the input does, x^(8d + 32) in 33 bits.
    multipliers: [[u8; BLOCK]; MOST_BLOCKS],
    /// What the initial and final inversions add, by input length.
    of_zeros: [u32; LONGEST_WIDE + 1],
    /// In 33 bits.
    polynomial: u64,
    /// What gives 1 in the low 64 bits when multiplied by the polynomial.
    inverse: u64,
}

impl Tables {
    const fn new(reflected: u32) -> Self {
        let mut tables = Self {
            multipliers: [[0; BLOCK]; MOST_BLOCKS],
            of_zeros: [0; LONGEST_WIDE + 1],
            polynomial: (reflected as u64) << 1 | 1,
            inverse: 0,
        };
        let (mut distance, mut power) = (0, reflected);
        while distance <= LONGEST_WIDE {
            let word = ((power as u64) << 1).to_be_bytes();
            tables.multipliers[distance / BLOCK][BLOCK - 1 - distance % BLOCK] = word[distance % 8];
            if distance % 8 == 7 {
                power = times_x(power, 64, reflected);
            }
            if distance > 0 {
                tables.of_zeros[distance] = !times_x(!tables.of_zeros[distance - 1], 8, reflected);
            }
            distance += 1;
        }
        let (mut bit, mut remainder) = (0, 1);
        while bit < 64 {
            if remainder >> bit & 1 == 1 {
                tables.inverse |= 1 << bit;
                remainder ^= tables.polynomial << bit;
            }
            bit += 1;
        }
        tables
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig::with_cases(2))]

        #[test]
        fn every_kernel_agrees_with_the_libraries_at_every_length(
            bytes in prop::collection::vec(any::<u8>(), LONGEST_WIDE + 70),
            start in 0..64usize,
        ) {
            let mut kernels = vec![Kernel::detect()];
            if is_x86_feature_detected!("sse4.2") {
                kernels.push(Kernel(Instructions::Sse42));
            }
            for end in start..bytes.len() {
                let input = &bytes[start..end];
                for checksum in kernels.iter().filter_map(|kernel| kernel.crc32c(input)) {
                    prop_assert_eq!(checksum, crc32c::crc32c(input));
                }
                for checksum in kernels.iter().filter_map(|kernel| kernel.crc32(input)) {
                    prop_assert_eq!(checksum, super::super::crc32_append(0, input));
                }
            }
        }
    }
}
