//! The rows of one partition of `__consumer_offsets`, by key.

use std::hash::BuildHasher;

use foldhash::HashMap;
use foldhash::fast::RandomState;
use indexmap::IndexMap;
use indexmap::map::raw_entry_v1::RawEntryMut;
use indexmap::map::{RawEntryApiV1, Slice};

use super::hints::Hints;
use super::row::{Address, Key, Row, Written};
use crate::format::prefetch;
use crate::state::layout::groups::GroupRecord;
use crate::state::layout::{Parsed, Reader, Text, Wire};

/// About what stays in a core's cache beside the log that streams through it.
const CACHED_KEYS: usize = 16_000;
const MOST_PREFETCHED: usize = 16;

#[derive(Default)]
struct Owner {
    rows: usize,
    /// What the group wrote to rows that have been removed since.
    retired: Written,
}

/// Where a coming batch probably starts, and how many records it has.
#[derive(Clone, Copy, Default)]
struct Announced {
    hash: u64,
    row: usize,
    column: u8,
    count: usize,
}

#[derive(Default)]
pub(super) struct Table {
    /// By the key of column 0, but hashed by [`Self::hash`].
    rows: IndexMap<Key, Row, RandomState>,
    /// The groups that have a row.
    owners: HashMap<Box<[u8]>, Owner>,
    likeliest: usize,
    /// About how many keys the rows have. What transactions add is counted before they end.
    keys: usize,
    hints: Hints,
    announced: [Announced; 3],
}

impl Table {
    pub fn is_large(&self) -> bool {
        self.keys > CACHED_KEYS
    }

    /// Hears of a coming batch. Its hint is asked for now, its rows at the next call and their records
    /// at the one after, so that none is waited for. After one more call it is the batch's turn.
    #[inline]
    pub fn announce(&mut self, key: &[u8], count: usize) {
        let [next, second, mut third] = self.announced;
        self.likeliest = next.row;
        let width = (self.keys / self.rows.len().max(1)).max(1);
        // A lone record lies in its row.
        if width > 1 {
            self.prefetch_records(second);
        }
        third.row = self.hints.guess(third.hash);
        prefetch::value(self.rows_from(third.row, third.count.div_ceil(width)));
        let address = Address::of(key);
        let fourth = Announced {
            hash: self.hash(address),
            row: 0,
            column: address.column,
            count: count.min(MOST_PREFETCHED),
        };
        self.hints.prefetch(fourth.hash);
        self.announced = [second, third, fourth];
    }

    #[inline(always)]
    fn prefetch_records(&self, batch: Announced) {
        let (mut column, mut left) = (batch.column, batch.count);
        for row in self.rows_from(batch.row, batch.count).values() {
            left -= row.latest.prefetch(std::mem::take(&mut column), left);
            if left == 0 {
                break;
            }
        }
    }

    #[inline(always)]
    fn rows_from(&self, index: usize, most: usize) -> &Slice<Key, Row> {
        let end = self.rows.len().min(index + most);
        self.rows.get_range(index..end).unwrap_or_default()
    }

    #[inline(always)]
    fn hash(&self, address: Address<'_>) -> u64 {
        self.rows.hasher().hash_one(address.row())
    }

    /// Counts a record of `size` bytes, and gives its row, which may be new, and that row's index.
    #[inline(always)]
    pub fn write(&mut self, address: Address<'_>, size: u64) -> Parsed<(usize, &mut Row)> {
        let index = match self.rows.get_index(self.likeliest) {
            Some((first, _)) if address.is_in(first) => self.likeliest,
            _ => self.look_up(address)?,
        };
        let row = &mut self.rows[index];
        // A consumer commits its partitions in the same order each time.
        self.likeliest = index + usize::from(row.latest.ends_by(address.column));
        self.keys += usize::from(!row.latest.has(address.column));
        row.written.add(Written {
            records: 1,
            bytes: size,
        });
        Ok((index, row))
    }

    #[inline(never)]
    fn look_up(&mut self, address: Address<'_>) -> Parsed<usize> {
        let (hash, rows) = (self.hash(address), self.rows.raw_entry_mut_v1());
        let entry = rows.from_hash(hash, |first| address.is_in(first));
        let index = entry.index();
        if let RawEntryMut::Vacant(vacant) = entry {
            // The column has no bearing on whether a key can be read.
            let first = address.key_at(0);
            GroupRecord::read(Some(&first), None)?;
            self.owners.entry(group_of(&first).into()).or_default().rows += 1;
            vacant.insert_hashed_nocheck(hash, first, Row::default());
        }
        if self.is_large() {
            self.hints.note(hash, index, self.rows.len());
        }
        Ok(index)
    }

    /// Counts a tombstone of `size` bytes and applies it. Otherwise as [`Self::write`].
    pub fn delete(&mut self, address: Address<'_>, size: u64) -> Parsed<(usize, &mut Row)> {
        let (index, row) = self.write(address, size)?;
        row.latest.remove(address.column);
        self.keys = self.keys.saturating_sub(1);
        Ok((index, &mut self.rows[index]))
    }

    pub fn get_mut(&mut self, index: usize) -> Option<&mut Row> {
        Some(self.rows.get_index_mut(index)?.1)
    }

    /// Gives the row that has taken its index, which was the last.
    pub fn remove_if_empty(&mut self, index: usize) -> Option<&mut Row> {
        self.get_mut(index).filter(|row| row.is_empty())?;
        let (key, row) = self.rows.swap_remove_index(index)?;
        if let Some(owner) = self.owners.get_mut(group_of(&key)) {
            owner.retired.add(row.written);
            owner.rows -= 1;
            if owner.rows == 0 {
                self.owners.remove(group_of(&key));
            }
        }
        self.get_mut(index)
    }

    pub fn rows(&self) -> impl Iterator<Item = &Row> {
        self.rows.values()
    }

    /// Each group's id, its rows, and all that it wrote.
    pub fn groups(&self) -> impl Iterator<Item = (&[u8], Vec<(&Key, &Row)>, Written)> {
        let mut groups = IndexMap::<&[u8], Vec<(&Key, &Row)>, RandomState>::default();
        for (key, row) in &self.rows {
            groups.entry(group_of(key)).or_default().push((key, row));
        }

        groups.into_iter().map(|(id, rows)| {
            let mut written = self.owners[id].retired;
            rows.iter().for_each(|(_, row)| written.add(row.written));
            (id, rows, written)
        })
    }
}

/// Every key has the group's id after its type.
fn group_of(key: &[u8]) -> &[u8] {
    let id = Text::read(&mut Reader::new(key.get(2..).unwrap_or_default()), "");
    id.unwrap_or_default().0
}
