//! The last records of keys that differ only in their lowest bits.
//!
//! Those are one group's commits for neighbouring partitions of a topic. With many keys a replay
//! waits on memory, so they share one copy of the key, and lie side by side.

use smallvec::SmallVec;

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

pub(super) struct Stored {
    pub offset: i64,
    pub size: u64,
    pub value: Value,
}

impl From<Passing<'_>> for Stored {
    fn from(record: Passing<'_>) -> Self {
        Self {
            offset: record.offset,
            size: record.size,
            value: Value::from_slice(record.value),
        }
    }
}

impl Stored {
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

/// A commit in an open transaction.
pub(super) struct Pending {
    pub column: u8,
    pub producer: i64,
    pub commit: Stored,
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

    /// A repeated commit is copied over its predecessor, with no allocation.
    #[inline(always)]
    pub fn set(&mut self, column: u8, record: Passing<'_>) {
        match self
            .find(column)
            .map(|at| &mut self.records.as_mut_slice()[at])
        {
            Ok(stored) if stored.value.len() == record.value.len() => {
                (stored.offset, stored.size) = (record.offset, record.size);
                stored.value.copy_from_slice(record.value);
            }
            _ => self.replace(column, record),
        }
    }

    #[inline(never)]
    fn replace(&mut self, column: u8, record: Passing<'_>) {
        match self.find(column) {
            Ok(at) => self.records[at] = record.into(),
            Err(at) => self.records.insert(at, record.into()),
        }
        self.present |= 1 << column;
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
    pub pending: Vec<Pending>,
    pub written: Written,
}

impl Row {
    pub fn is_empty(&self) -> bool {
        self.latest.present == 0 && self.pending.is_empty()
    }

    /// Keeps a commit until its transaction ends, and says whether it is the producer's first here.
    pub fn hold(&mut self, column: u8, producer: i64, record: Passing<'_>) -> bool {
        let (commit, mut is_first) = (record.into(), true);
        for held in self
            .pending
            .iter_mut()
            .filter(|held| held.producer == producer)
        {
            if held.column == column {
                held.commit = commit;
                return false;
            }
            is_first = false;
        }
        self.pending.push(Pending {
            column,
            producer,
            commit,
        });
        is_first
    }

    pub fn end_transaction(&mut self, producer: i64, committed: bool) {
        let latest = &mut self.latest;
        self.pending.retain(|held| {
            // The record's place in the log decides, not the marker's.
            let is_older = |at: usize| latest.records[at].offset < held.commit.offset;
            if held.producer == producer
                && committed
                && latest.find(held.column).ok().is_none_or(is_older)
            {
                latest.set(held.column, held.commit.passing());
            }
            held.producer != producer
        });
    }
}
