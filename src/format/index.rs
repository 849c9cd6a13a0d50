//! The entries of `.index` and `.timeindex` files.

use nom::number::complete::{be_i32, be_i64, be_u32};
use nom::sequence::Tuple;

use super::Parsed;
use super::frame::all_zero;
use crate::BatchHeader;

/// An entry of a `.index` file: a batch starts at `position`, and all before it are below `offset`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct OffsetEntry {
    /// An offset in that batch, or in a later batch of the same append.
    pub offset: i64,
    /// A byte position in the log.
    pub position: u64,
}

/// An entry of a `.timeindex` file: the segment's largest timestamp so far was reached at `offset`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct TimeEntry {
    /// Epoch milliseconds.
    pub timestamp: i64,
    /// An offset in the first batch that has this timestamp.
    pub offset: i64,
}

impl TimeEntry {
    /// Whether the batch holds this entry's offset and has its timestamp.
    pub(crate) fn is_of(&self, header: &BatchHeader) -> bool {
        header.max_timestamp == self.timestamp
            && self.offset <= header.last_offset()
            && header.base_offset().is_none_or(|base| base <= self.offset)
    }
}

/// [`OffsetEntry`] or [`TimeEntry`].
pub trait IndexEntry: Copy + sealed::Slot {}
impl IndexEntry for OffsetEntry {}
impl IndexEntry for TimeEntry {}

/// The entry at the front of `slots`, unless that slot is unused.
///
/// Timestamp 0 at the base offset is all zeros. It is real if it stands alone or is followed.
pub(crate) fn written<E: IndexEntry>(slots: &[u8], is_first: bool, base_offset: i64) -> Option<E> {
    let (slot, rest) = slots.split_at_checked(E::SIZE)?;
    let next = &rest[..rest.len().min(E::SIZE)];
    let is_real_zero =
        || E::MAY_START_WITH_ZERO && is_first && (next.is_empty() || !all_zero(next));
    (!all_zero(slot) || is_real_zero()).then(|| E::parse(slot, base_offset))
}

pub(crate) mod sealed {
    /// How one kind of index lays out and orders its entries.
    pub trait Slot: Sized {
        const SIZE: usize;
        /// Whether an all-zero first slot can be a real entry.
        const MAY_START_WITH_ZERO: bool;
        /// `slot` is `SIZE` bytes.
        fn parse(slot: &[u8], base_offset: i64) -> Self;
        fn can_be_first(&self, base_offset: i64) -> bool;
        fn follows(&self, previous: &Self) -> bool;
        /// What lookups go by.
        fn key(&self) -> i64;
    }
}

impl sealed::Slot for OffsetEntry {
    const SIZE: usize = 8;
    const MAY_START_WITH_ZERO: bool = false;

    fn parse(slot: &[u8], base_offset: i64) -> Self {
        let fields: Parsed<'_, _> = (be_i32, be_u32).parse(slot);
        let (_, (relative, position)) = fields.unwrap_or_default();
        Self {
            offset: base_offset.wrapping_add(relative.into()),
            position: position.into(),
        }
    }

    fn can_be_first(&self, base_offset: i64) -> bool {
        self.offset >= base_offset && self.position > 0
    }

    fn follows(&self, previous: &Self) -> bool {
        self.offset > previous.offset && self.position > previous.position
    }

    fn key(&self) -> i64 {
        self.offset
    }
}

impl sealed::Slot for TimeEntry {
    const SIZE: usize = 12;
    const MAY_START_WITH_ZERO: bool = true;

    fn parse(slot: &[u8], base_offset: i64) -> Self {
        let fields: Parsed<'_, _> = (be_i64, be_i32).parse(slot);
        let (_, (timestamp, relative)) = fields.unwrap_or_default();
        Self {
            timestamp,
            offset: base_offset.wrapping_add(relative.into()),
        }
    }

    fn can_be_first(&self, base_offset: i64) -> bool {
        self.offset >= base_offset && self.timestamp >= 0
    }

    fn follows(&self, previous: &Self) -> bool {
        self.timestamp > previous.timestamp && self.offset >= previous.offset
    }

    fn key(&self) -> i64 {
        self.timestamp
    }
}
