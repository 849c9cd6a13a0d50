//! The last records of keys that differ only in their lowest bits.
//!
//! Those are one group's commits for neighbouring partitions of a topic. With many keys a replay
//! waits on memory, so they share one copy of the key, and lie side by side.

use smallvec::SmallVec;

use super::held::{Held, Pending};
use crate::format::{prefetch, rarely};

const COLUMN_MASK: u8 = u32::BITS as u8 - 1;

// Most commits fit these. With many keys each pointer is a cache miss.
pub(super) type Key = SmallVec<[u8; 64]>;
type Value = SmallVec<[u8; 48]>;

/// A key taken apart into its row and its column.
#[derive(Clone, Copy)]
pub(super) struct Address<'a> {
    front: &'a [u8],
    /// The last byte, without the column.
    last: u8,
    pub column: u8,
}

impl<'a> Address<'a> {
    /// Any key but a commit's may end in the group's id, and so has a row to itself.
    #[inline(always)]
    pub fn of(key: &'a [u8]) -> Self {
        let (&last, front) = key.split_last().unwrap_or((&0, key));
        let column = if matches!(front, [0, 1, ..]) {
            last & COLUMN_MASK
        } else {
            0
        };
        Self {
            front,
            last: last ^ column,
            column,
        }
    }

    #[inline(always)]
    pub fn row(self) -> (&'a [u8], u8) {
        (self.front, self.last)
    }

    /// Whether `first` is the key of column 0 in its row.
    #[inline(always)]
    pub fn is_in(self, first: &[u8]) -> bool {
        first.split_last() == Some((&self.last, self.front))
    }

    /// The key of a column in its row.
    pub fn key_at(self, column: u8) -> Key {
        let mut key = Key::from_slice(self.front);
        key.push(self.last | column);
        key
    }
}

/// A record as it passes.
#[derive(Clone, Copy)]
pub(super) struct Passing<'a> {
    pub offset: i64,
    pub size: u64,
    pub value: &'a [u8],
}

#[derive(Default)]
pub(super) struct Stored {
    pub offset: i64,
    pub size: u64,
    pub value: Value,
}

impl Stored {
    /// In place, because moving bytes that were just written stalls the CPU.
    #[inline(always)]
    pub fn overwrite(&mut self, record: Passing<'_>) {
        (self.offset, self.size) = (record.offset, record.size);
        if self.value.len() == record.value.len() {
            self.value.copy_from_slice(record.value);
        } else {
            self.value.clear();
            self.value.extend_from_slice(record.value);
        }
    }

    #[inline(always)]
    fn passing(&self) -> Passing<'_> {
        Passing {
            offset: self.offset,
            size: self.size,
            value: &self.value,
        }
    }
}

#[derive(Clone, Copy, Default)]
pub(super) struct Written {
    pub records: u64,
    pub bytes: u64,
}

impl Written {
    #[inline(always)]
    pub fn add(&mut self, other: Self) {
        self.records += other.records;
        self.bytes += other.bytes;
    }
}

/// The last record of each column that has one.
#[derive(Default)]
pub(super) struct Columns {
    /// A bit for each of `records`.
    present: u32,
    records: SmallVec<[Stored; 1]>,
}

impl Columns {
    #[inline(always)]
    pub fn has(&self, column: u8) -> bool {
        self.present >> column & 1 == 1
    }

    /// Whether no later column has a record.
    #[inline(always)]
    pub fn ends_by(&self, column: u8) -> bool {
        self.present >> column <= 1
    }

    /// Where in `records` the column is, or would go.
    #[inline(always)]
    fn find(&self, column: u8) -> Result<usize, usize> {
        let absent_before = !self.present & ((1 << column) - 1);
        // Most rows have no gap, and x86-64's baseline has no instruction that counts bits.
        let at = match absent_before {
            0 => usize::from(column),
            gaps => {
                rarely();
                usize::from(column) - gaps.count_ones() as usize
            }
        };
        if self.has(column) { Ok(at) } else { Err(at) }
    }

    #[inline(always)]
    pub fn set(&mut self, column: u8, record: Passing<'_>) {
        let at = self.find(column).unwrap_or_else(|at| self.add(column, at));
        self.records.as_mut_slice()[at].overwrite(record);
    }

    #[inline(never)]
    fn add(&mut self, column: u8, at: usize) -> usize {
        self.records.insert(at, Stored::default());
        self.present |= 1 << column;
        at
    }

    /// Applies a commit whose transaction has ended. Its place in the log decides, not the marker's.
    #[inline(always)]
    pub fn set_if_later(&mut self, column: u8, commit: &Stored) {
        let is_older = |at: usize| self.records[at].offset < commit.offset;
        if self.find(column).ok().is_none_or(is_older) {
            self.set(column, commit.passing());
        }
    }

    pub fn remove(&mut self, column: u8) {
        if let Ok(at) = self.find(column) {
            self.records.remove(at);
            self.present ^= 1 << column;
        }
    }

    pub fn iter(&self) -> impl Iterator<Item = (u8, &Stored)> {
        let columns = (0..=COLUMN_MASK).filter(|column| self.has(*column));
        (self.records.iter().zip(columns)).map(|(stored, column)| (column, stored))
    }

    /// Asks for up to `most` records from `column` on, and says how many there are.
    #[inline(always)]
    pub fn prefetch(&self, column: u8, most: usize) -> usize {
        let records = &self.records.as_slice()[self.find(column).unwrap_or(0)..];
        let records = &records[..records.len().min(most)];
        prefetch::value(records);
        records.len()
    }
}

#[derive(Default)]
pub(super) struct Row {
    pub latest: Columns,
    /// Never empty.
    pub held: Option<Box<Held>>,
    pub written: Written,
}

impl Row {
    pub fn is_empty(&self) -> bool {
        self.latest.present == 0 && self.held.is_none()
    }

    pub fn pending(&self) -> &[Pending] {
        self.held.as_deref().map_or(&[], Held::all)
    }

    /// Takes out the pending commits that `ends` picks and, if they `commit`, applies them.
    /// Gives their storage if no other is left in it.
    #[inline(always)]
    pub fn release(&mut self, commit: bool, ends: impl Fn(&Pending) -> bool) -> Option<Box<Held>> {
        self.held.as_mut()?.retain(|held| {
            if commit && ends(held) {
                self.latest.set_if_later(held.column, &held.commit);
            }
            !ends(held)
        });
        self.held.take_if(|held| held.all().is_empty())
    }
}
