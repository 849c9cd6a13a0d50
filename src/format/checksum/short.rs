//! CRC-32C of short inputs on x86-64.
//!
//! A general routine spends longer on set-up and on mispredicted length branches than on the 100
//! or so bytes of a one-record batch.
#![allow(unsafe_code)]

use std::arch::x86_64::*;

use super::times_x;

const POLYNOMIAL: u32 = 0x82f6_3b78;
const BLOCK: usize = 64;
/// Blocks that are always processed, so that the commonest lengths take no branch.
const BRANCH_FREE_BLOCKS: usize = 4;
const MOST_BLOCKS: usize = 16;
const LONGEST_WIDE: usize = MOST_BLOCKS * BLOCK;
const LONGEST_NARROW: usize = 384;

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
            && is_x86_feature_detected!("bmi2")
        {
            Instructions::Avx512
        } else {
            Instructions::Sse42
        })
    }

    /// `None` if the general routine is the better choice.
    #[inline(always)]
    pub(super) fn checksum(self, bytes: &[u8]) -> Option<u32> {
        match self.0 {
            // SAFETY: `detect` saw every feature that `wide` enables; AVX-512BW implies AVX-512F.
            Instructions::Avx512 if bytes.len() <= LONGEST_WIDE => Some(unsafe { wide(bytes) }),
            // SAFETY: `detect` saw SSE 4.2.
            Instructions::Sse42 if bytes.len() <= LONGEST_NARROW => Some(unsafe { narrow(bytes) }),
            _ => None,
        }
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
#[target_feature(enable = "sse4.2,bmi2,avx512f,avx512bw,vpclmulqdq")]
fn wide(bytes: &[u8]) -> u32 {
    let of_zeros = CHECKSUM_OF_ZEROS[bytes.len()];
    let add_block = |sum: __m512i, block: usize| {
        let reach = (block + 1) * BLOCK;
        let outside = reach.saturating_sub(bytes.len()).min(BLOCK);
        let mask = !_bzhi_u64(u64::MAX, outside as u32);
        let start = bytes.as_ptr_range().end.wrapping_sub(reach);
        // SAFETY: the block ends inside `bytes` or before it, and the mask leaves out every byte
        // before its start. Bytes that are masked out are not accessed.
        let words = unsafe { _mm512_maskz_loadu_epi8(mask, start.cast()) };
        // SAFETY: a row of multipliers is exactly 64 bytes.
        let powers = unsafe { _mm512_loadu_si512(MULTIPLIERS.0[block].as_ptr().cast()) };
        let even = _mm512_clmulepi64_epi128::<0x00>(words, powers);
        let odd = _mm512_clmulepi64_epi128::<0x11>(words, powers);
        _mm512_xor_si512(sum, _mm512_xor_si512(even, odd))
    };
    let mut sum = _mm512_setzero_si512();
    for block in 0..BRANCH_FREE_BLOCKS {
        sum = add_block(sum, block);
    }
    for block in BRANCH_FREE_BLOCKS..bytes.len().div_ceil(BLOCK) {
        sum = add_block(sum, block);
    }
    let half = _mm256_xor_si256(
        _mm512_castsi512_si256(sum),
        _mm512_extracti64x4_epi64::<1>(sum),
    );
    let lane = _mm_xor_si128(
        _mm256_castsi256_si128(half),
        _mm256_extracti128_si256::<1>(half),
    );
    let state = _mm_crc32_u64(0, _mm_cvtsi128_si64(lane) as u64);
    _mm_crc32_u64(state, _mm_extract_epi64::<1>(lane) as u64) as u32 ^ of_zeros
}

#[repr(align(64))]
struct Multipliers([[u64; BLOCK / 8]; MOST_BLOCKS]);

/// For a word that ends `d` bytes before the end: x^(8d - 33). The 33 undoes the shift that a
/// 95-bit product gets from being read as 128 reflected bits.
static MULTIPLIERS: Multipliers = {
    let mut power: u32 = 1 << 31;
    let mut divisions = 0;
    while divisions < 33 {
        power = if power >> 31 == 1 {
            (power ^ POLYNOMIAL) << 1 | 1
        } else {
            power << 1
        };
        divisions += 1;
    }
    let mut rows = [[0; BLOCK / 8]; MOST_BLOCKS];
    let mut word = 0;
    while word < LONGEST_WIDE / 8 {
        rows[word / 8][7 - word % 8] = power as u64;
        power = times_x(power, 64, POLYNOMIAL);
        word += 1;
    }
    Multipliers(rows)
};

/// What the initial and final inversions add, by input length.
static CHECKSUM_OF_ZEROS: [u32; LONGEST_WIDE + 1] = {
    let mut table = [0; LONGEST_WIDE + 1];
    let mut length = 1;
    while length < table.len() {
        table[length] = !times_x(!table[length - 1], 8, POLYNOMIAL);
        length += 1;
    }
    table
};

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig {
            cases: 16, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default()
        })]

        #[test]
        fn every_kernel_agrees_with_crc32c_at_every_length(
            bytes in prop::collection::vec(any::<u8>(), LONGEST_WIDE + 70),
            start in 0..64usize,
        ) {
            let mut kernels = vec![Kernel::detect()];
            if is_x86_feature_detected!("sse4.2") {
                kernels.push(Kernel(Instructions::Sse42));
            }
            for end in start..bytes.len() {
                let input = &bytes[start..end];
                for checksum in kernels.iter().filter_map(|kernel| kernel.checksum(input)) {
                    prop_assert_eq!(checksum, crc32c::crc32c(input));
                }
            }
        }
    }
}
