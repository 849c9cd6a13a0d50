//! CRC-32C for magic 2 and snapshots, CRC-32 for magic 0 and 1.

#[cfg(target_arch = "x86_64")]
mod short;

use super::prefetch;

/// About what stays in a core's cache.
const CACHE_SIZE: usize = 2 << 20;
/// Up to this size, as many bytes can be asked for at once without a wait.
const SHORT_BATCH: usize = 4 << 10;

/// A stored checksum beside the one that the bytes really have.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Checksum {
    /// The checksum in the file.
    pub stored: u32,
    /// The checksum of the bytes in the file.
    pub computed: u32,
}

impl Checksum {
    /// Whether the two agree.
    #[inline]
    pub fn is_valid(&self) -> bool {
        self.stored == self.computed
    }
}

impl From<Checksum> for crate::ErrorKind {
    fn from(Checksum { stored, computed }: Checksum) -> Self {
        Self::ChecksumMismatch { stored, computed }
    }
}

/// Both CRCs, with the choice of kernel made once so that short batches do not pay for it.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Crc {
    #[cfg(target_arch = "x86_64")]
    short: short::Kernel,
    /// Whether the bytes come from main memory, rather than from a buffer that was just filled.
    uncached: bool,
}

impl Crc {
    #[inline]
    pub(crate) fn detect() -> Self {
        Self {
            #[cfg(target_arch = "x86_64")]
            short: short::Kernel::detect(),
            uncached: false,
        }
    }

    /// For a walk over `length` bytes of a mapping or a slice.
    pub(crate) fn over_memory(self, length: usize) -> Self {
        Self {
            uncached: length > CACHE_SIZE,
            ..self
        }
    }

    /// Asks for what lies a few pages past a short batch, whether or not its records will be read.
    #[inline(always)]
    pub(crate) fn prefetch_past(self, batch: &[u8]) {
        if self.uncached && batch.len() <= SHORT_BATCH {
            prefetch::all_ahead(batch);
        }
    }

    /// As [`Self::crc32c`], for what the checksum of a batch with `count` records covers.
    #[inline(always)]
    pub(crate) fn crc32c_of_records(self, bytes: &[u8], count: u32) -> u32 {
        let are_large = bytes.len() > SHORT_BATCH && prefetch::are_large(bytes.len(), count);
        #[cfg(feature = "simd-crc")]
        if are_large && self.uncached {
            // Whole rounds of crc-fast's loops, so that a piece leaves no bytes for its slow one.
            #[cfg(target_arch = "x86_64")]
            if self.short.has_avx512() {
                return crc32c_prefetching::<{ 3 * 384 }>(bytes);
            }
            // The narrower loops take longer to start and to end.
            return crc32c_prefetching::<{ 64 * 136 + 8 }>(bytes);
        }
        #[cfg(not(feature = "simd-crc"))]
        let _ = (are_large, self.uncached);
        self.crc32c(bytes)
    }

    #[inline(always)]
    pub(crate) fn crc32c(self, bytes: &[u8]) -> u32 {
        #[cfg(target_arch = "x86_64")]
        if let Some(checksum) = self.short.crc32c(bytes) {
            return checksum;
        }
        #[cfg(feature = "simd-crc")]
        return crc_fast::crc32_iscsi(bytes);
        #[cfg(not(feature = "simd-crc"))]
        crc32c::crc32c(bytes)
    }

    #[inline(always)]
    pub(crate) fn crc32(self, bytes: &[u8]) -> u32 {
        #[cfg(target_arch = "x86_64")]
        if let Some(checksum) = self.short.crc32(bytes) {
            return checksum;
        }
        #[cfg(feature = "simd-crc")]
        return crc_fast::crc32_iso_hdlc(bytes);
        #[cfg(not(feature = "simd-crc"))]
        crc32_append(0, bytes)
    }
}

/// Takes the bytes in pieces, and between them asks for those further on.
#[cfg(feature = "simd-crc")]
#[inline(never)]
fn crc32c_prefetching<const PIECE: usize>(bytes: &[u8]) -> u32 {
    static START: std::sync::LazyLock<crc_fast::Digest> =
        std::sync::LazyLock::new(|| crc_fast::Digest::new(crc_fast::CrcAlgorithm::Crc32Iscsi));
    let mut digest = *START;
    let to_next_line = bytes.as_ptr().addr().wrapping_neg() % prefetch::LINE;
    let (first, rest) = bytes.split_at(bytes.len().min(PIECE + to_next_line));
    for piece in std::iter::once(first).chain(rest.chunks(PIECE)) {
        prefetch::all_ahead(piece);
        digest.update(piece);
    }
    digest.finalize() as u32
}

/// Continues a CRC-32C over more bytes. A new one starts at 0.
pub(crate) fn crc32c_append(checksum: u32, bytes: &[u8]) -> u32 {
    crc32c::crc32c_append(checksum, bytes)
}

/// Continues a CRC-32 over more bytes. A new one starts at 0.
#[cfg(feature = "simd-crc")]
pub(crate) fn crc32_append(checksum: u32, bytes: &[u8]) -> u32 {
    let mut digest = crc_fast::Digest::new_with_init_state(
        crc_fast::CrcAlgorithm::Crc32IsoHdlc,
        (!checksum).into(),
    );
    digest.update(bytes);
    digest.finalize() as u32
}

/// Continues a CRC-32 over more bytes. A new one starts at 0.
#[cfg(not(feature = "simd-crc"))]
pub(crate) fn crc32_append(checksum: u32, bytes: &[u8]) -> u32 {
    static TABLE: [u32; 256] = {
        let mut table = [0; 256];
        let mut byte = 0;
        while byte < table.len() {
            table[byte] = times_x(byte as u32, 8, IEEE);
            byte += 1;
        }
        table
    };
    !bytes.iter().fold(!checksum, |state, &byte| {
        TABLE[usize::from(state as u8 ^ byte)] ^ state >> 8
    })
}

/// The bit-reflected polynomials of CRC-32 and CRC-32C.
pub(crate) const IEEE: u32 = 0xedb8_8320;
pub(crate) const CASTAGNOLI: u32 = 0x82f6_3b78;

/// Multiplies a bit-reflected remainder by x to the given power.
pub(crate) const fn times_x(mut value: u32, mut power: usize, polynomial: u32) -> u32 {
    while power > 0 {
        value = value >> 1 ^ if value & 1 == 1 { polynomial } else { 0 };
        power -= 1;
    }
    value
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn prefetching_changes_no_checksum() {
        let bytes: Vec<u8> = (0..30_000_u32)
            .map(|index| (index * index / 7) as u8)
            .collect();
        let uncached = Crc::detect().over_memory(usize::MAX);
        for (start, end) in (0..70).zip((4000..30_000).step_by(367)) {
            assert_eq!(
                uncached.crc32c_of_records(&bytes[start..end], 1),
                crc32c::crc32c(&bytes[start..end])
            );
        }
    }

    #[test]
    fn gives_the_published_check_values() {
        assert_eq!(Crc::detect().crc32c(b"123456789"), 0xe306_9283);
        assert_eq!(
            crc32c_append(crc32c_append(0, b"1234"), b"56789"),
            0xe306_9283
        );
        assert_eq!(Crc::detect().crc32(b"123456789"), 0xcbf4_3926);
        assert_eq!(
            crc32_append(crc32_append(0, b"1234"), b"56789"),
            0xcbf4_3926
        );
    }
}
