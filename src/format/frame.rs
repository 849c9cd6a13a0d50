//! The framing that all three formats share: where a batch ends, and whether it is intact.

use super::Parsed;
use super::checksum::{self, Checksum, Crc};
use super::field::{be_i8, be_i32, be_u32};
use crate::ErrorKind;

/// The offset and length fields, which the length does not count.
pub(crate) const OVERHEAD: usize = 12;
/// The bytes up to and including the magic.
pub(crate) const PREFIX: usize = 17;
/// The header of a magic 2 batch, which is the longest.
pub(crate) const HEADER: usize = 61;
/// The smallest batch of each magic.
const LEAST_SIZE: [usize; 3] = [26, 34, HEADER];

/// Why the bytes at a position are not a whole, intact batch.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Fault {
    Short { needed: usize },
    Length(i32),
    Magic(i8),
    Checksum(Checksum),
}

impl Fault {
    /// The fault as an error, given that `available` bytes are all that is left.
    pub(crate) fn kind(self, available: u64) -> ErrorKind {
        match self {
            Self::Short { needed } => ErrorKind::TornTail {
                needed: needed as u64,
                available,
            },
            Self::Length(length) => ErrorKind::InvalidLength(length),
            Self::Magic(magic) => ErrorKind::UnknownMagic(magic),
            Self::Checksum(checksum) => checksum.into(),
        }
    }
}

/// The size and magic that a batch claims.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Frame {
    pub(crate) size: usize,
    pub(crate) magic: u8,
}

impl Frame {
    /// Reads the first [`PREFIX`] bytes.
    #[inline(always)]
    pub(crate) fn measure(bytes: &[u8]) -> Result<Self, Fault> {
        let short = Fault::Short { needed: PREFIX };
        let prefix = bytes.first_chunk::<PREFIX>().ok_or(short)?;
        let (_, length) = be_i32(&prefix[8..]).map_err(|_| short)?;
        let (_, magic) = be_i8(&prefix[16..]).map_err(|_| short)?;
        let size = OVERHEAD + usize::try_from(length).map_err(|_| Fault::Length(length))?;
        let least = match magic {
            2 => HEADER,
            0 | 1 => LEAST_SIZE[magic as usize],
            _ => return Err(Fault::Magic(magic)),
        };
        if size < least {
            return Err(Fault::Length(length));
        }
        Ok(Self {
            size,
            magic: magic as u8,
        })
    }

    /// The first byte that the checksum covers. The checksum itself lies just before.
    #[inline(always)]
    pub(crate) fn covered_from(self) -> usize {
        if self.magic == 2 { 21 } else { 16 }
    }

    /// The checksum in `head`, which holds at least the smallest batch of this magic.
    #[inline(always)]
    pub(crate) fn stored_checksum(self, head: &[u8]) -> u32 {
        let field: Parsed<'_, _> = be_u32(&head[self.covered_from() - 4..]);
        field.map_or(0, |(_, checksum)| checksum)
    }

    /// Continues this format's checksum over more covered bytes.
    pub(crate) fn append_checksum(self, checksum: u32, bytes: &[u8]) -> u32 {
        match self.magic {
            2 => checksum::crc32c_append(checksum, bytes),
            _ => checksum::crc32_append(checksum, bytes),
        }
    }

    /// Both checksums of `batch`, which is the whole batch.
    #[inline(always)]
    pub(crate) fn checksum(self, batch: &[u8], crc: Crc) -> Checksum {
        let covered = &batch[self.covered_from()..];
        let computed = if self.magic == 2 {
            let count = be_u32(&batch[HEADER - 4..]).map_or(0, |(_, count)| count);
            crc.crc32c_of_records(covered, count)
        } else {
            crc.crc32(covered)
        };
        Checksum {
            stored: self.stored_checksum(batch),
            computed,
        }
    }
}

/// The batch at the front of `bytes`. Its checksum is verified unless `crc` is `None`.
#[inline(always)]
pub(crate) fn split(bytes: &[u8], crc: Option<Crc>) -> Result<&[u8], Fault> {
    let frame = Frame::measure(bytes)?;
    let batch = bytes
        .get(..frame.size)
        .ok_or(Fault::Short { needed: frame.size })?;
    if let Some(crc) = crc {
        crc.prefetch_past(batch);
        let checksum = frame.checksum(batch, crc);
        if !checksum.is_valid() {
            return Err(Fault::Checksum(checksum));
        }
    }
    Ok(batch)
}

/// Whether every byte is zero. Whole blocks are tested at once, so that the loop vectorises.
pub(crate) fn all_zero(bytes: &[u8]) -> bool {
    bytes
        .chunks(256)
        .all(|block| block.iter().fold(0, |any, byte| any | byte) == 0)
}
