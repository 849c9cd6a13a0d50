//! The last record of each key in `__consumer_offsets`, kept as bytes.
//!
//! A commit that repeats a key is checked and copied over its predecessor, with no allocation.

use std::hash::BuildHasher;

use foldhash::HashMap;
use foldhash::fast::RandomState;
use indexmap::IndexMap;
use indexmap::map::RawEntryApiV1;
use smallvec::SmallVec;

use crate::format::prefetch;
use crate::state::Replay;
use crate::state::layout::coordinator::read_value;
use crate::state::layout::groups::{Commit, GroupRecord};
use crate::state::layout::{Parsed, Reader, Text, Wire};
use crate::state::replay::{Machine, Origin};
use crate::{Batch, BatchHeader, ControlType, Record};

const COMMIT: i16 = 1;
/// About what stays in a core's cache beside the log that streams through it.
const CACHED_SLOTS: usize = 16_000;
const MOST_PREFETCHED: usize = 16;

// Most commits fit these, and then lie in their slot. With many keys each pointer is a cache miss.
type Key = SmallVec<[u8; 64]>;
type Value = SmallVec<[u8; 48]>;

#[derive(Default)]
pub(super) struct Stored {
    pub offset: i64,
    pub size: u64,
    /// Empty if there is no record: a value has at least a version.
    pub value: Value,
}

impl Stored {
    #[inline]
    fn set(&mut self, offset: i64, size: u64, value: &[u8]) {
        (self.offset, self.size) = (offset, size);
        if self.value.len() == value.len() {
            self.value.copy_from_slice(value);
        } else {
            self.value = value.into();
        }
    }
}

#[derive(Clone, Copy, Default)]
pub(super) struct Written {
    pub records: u64,
    pub bytes: u64,
}

impl Written {
    #[inline]
    pub fn add(&mut self, other: Self) {
        self.records += other.records;
        self.bytes += other.bytes;
    }
}

#[derive(Default)]
pub(super) struct Slot {
    pub latest: Stored,
    pub written: Written,
    /// Commits in open transactions, by producer. An entry with no producer is a buffer to reuse.
    pub pending: Vec<(Option<i64>, Stored)>,
}

impl Slot {
    fn producers(&self) -> impl Iterator<Item = i64> {
        self.pending.iter().filter_map(|(producer, _)| *producer)
    }

    fn is_dead(&self) -> bool {
        self.latest.value.is_empty() && self.producers().next().is_none()
    }
}

#[derive(Default)]
pub(super) struct Owner {
    live_keys: usize,
    /// What the group wrote to keys that have been deleted since.
    pub retired: Written,
}

#[derive(Default)]
pub(super) struct Latest {
    pub slots: IndexMap<Key, Slot, RandomState>,
    /// The groups that have a slot.
    pub owners: HashMap<Box<[u8]>, Owner>,
    /// Whether the coordinator is known to be that of Kafka 4.
    pub new_coordinator: bool,
    /// The slots in each producer's open transaction. A stale index does no harm.
    open: HashMap<i64, Vec<usize>>,
    spare_lists: Vec<Vec<usize>>,
    /// The slot after that of the batch's previous record.
    guess: Option<usize>,
}

impl Machine for Latest {
    fn is_large(&self) -> bool {
        self.slots.len() > CACHED_SLOTS
    }

    #[inline]
    fn prefetch(&self, key: &[u8], count: usize) {
        // Comparing the keys would wait for the memory that is being asked for.
        let hash = self.slots.hasher().hash_one(key);
        if let Some(first) = self.slots.raw_entry_v1().index_from_hash(hash, |_| true) {
            let slots = self.slots.as_slice()[first..].iter();
            for (key, slot) in slots.take(count.min(MOST_PREFETCHED)) {
                prefetch::value(key);
                prefetch::value(slot);
            }
        }
    }

    fn begin(&mut self, _: &Batch<'_>, _: &mut Replay) {
        self.guess = None;
    }

    #[inline]
    fn apply(&mut self, record: &Record<'_>, origin: &Origin<'_>, replay: &mut Replay) {
        let result = match (record.key(), record.value()) {
            (Some(key @ [0, 1, ..]), Some(value)) => {
                self.commit(key, value, record.offset(), origin, replay)
            }
            _ => self.apply_rare(record, origin, replay),
        };
        if let Err(fault) = result {
            replay.skip(&fault, origin.batch, record.offset());
        }
    }

    fn control(&mut self, kind: ControlType, _: &Record<'_>, header: &BatchHeader) {
        if let (ControlType::Commit | ControlType::Abort, Some(producer)) =
            (kind, header.producer_id())
        {
            self.end_transaction(producer, kind == ControlType::Commit);
        }
    }
}

impl Latest {
    pub fn new(new_coordinator: bool) -> Self {
        Self {
            new_coordinator,
            ..Self::default()
        }
    }

    #[inline(always)]
    fn commit(
        &mut self,
        key: &[u8],
        value: &[u8],
        offset: i64,
        origin: &Origin<'_>,
        replay: &mut Replay,
    ) -> Parsed<()> {
        // Not through `Replay::read`, whose closure the compiler declines to inline.
        let mut reader = Reader::new(value);
        read_value::<Commit<'_>>(&mut reader, COMMIT)?;
        replay.unknown_tags += reader.unknown_tags;
        self.new_coordinator |= reader.version >= 4;
        let index = self.slot_for(key)?;
        let slot = &mut self.slots[index];
        slot.written.add(Written {
            records: 1,
            bytes: origin.size,
        });
        match origin.transaction {
            None => slot.latest.set(offset, origin.size, value),
            Some(producer) => self
                .pending(index, producer)
                .set(offset, origin.size, value),
        }
        Ok(())
    }

    #[inline(never)]
    fn apply_rare(
        &mut self,
        record: &Record<'_>,
        origin: &Origin<'_>,
        replay: &mut Replay,
    ) -> Parsed<()> {
        let mut key = record.key().unwrap_or_default().to_vec();
        // Types 0 and 1 name the same commit.
        if let [0, low @ 0, ..] = &mut key[..] {
            *low = 1;
        }
        match (&key[..], record.value()) {
            ([0, 1, ..], Some(value)) => {
                return self.commit(&key, value, record.offset(), origin, replay);
            }
            (_, Some(value)) => {
                replay.read(value, |value| GroupRecord::read(record.key(), Some(value)))?
            }
            (_, None) => GroupRecord::read(record.key(), None)?,
        };
        self.new_coordinator |= matches!(key[..], [0, 3..=u8::MAX, ..]);
        let index = self.slot_for(&key)?;
        let slot = &mut self.slots[index];
        slot.written.add(Written {
            records: 1,
            bytes: origin.size,
        });
        slot.latest.set(
            record.offset(),
            origin.size,
            record.value().unwrap_or_default(),
        );
        // Before Kafka 4 a pending commit outlived the tombstone of its key.
        if self.new_coordinator {
            slot.pending.clear();
        }
        self.remove_if_dead(index);
        Ok(())
    }

    #[inline(always)]
    fn slot_for(&mut self, key: &[u8]) -> Parsed<usize> {
        // A consumer commits its partitions in the same order each time, so the next slot is a good guess.
        let is_right = |guess: &usize| {
            self.slots
                .get_index(*guess)
                .is_some_and(|(held, _)| **held == *key)
        };
        let index = match self
            .guess
            .filter(is_right)
            .or_else(|| self.slots.get_index_of(key))
        {
            Some(index) => index,
            None => self.add_slot(key)?,
        };
        self.guess = Some(index + 1);
        Ok(index)
    }

    #[inline(never)]
    fn add_slot(&mut self, key: &[u8]) -> Parsed<usize> {
        GroupRecord::read(Some(key), None)?;
        self.owners
            .entry(group_of(key).0.into())
            .or_default()
            .live_keys += 1;
        Ok(self.slots.insert_full(key.into(), Slot::default()).0)
    }

    fn pending(&mut self, index: usize, producer: i64) -> &mut Stored {
        let pending = &mut self.slots[index].pending;
        let position = |wanted| pending.iter().position(|(producer, _)| *producer == wanted);
        if let Some(at) = position(Some(producer)) {
            return &mut pending[at].1;
        }
        let at = position(None).unwrap_or(pending.len());
        pending.resize_with(pending.len().max(at + 1), Default::default);
        self.open
            .entry(producer)
            .or_insert_with(|| self.spare_lists.pop().unwrap_or_default())
            .push(index);
        pending[at].0 = Some(producer);
        &mut pending[at].1
    }

    fn end_transaction(&mut self, producer: i64, committed: bool) {
        let Some(mut indexes) = self.open.remove(&producer) else {
            return;
        };
        for &index in &indexes {
            let Some((_, slot)) = self.slots.get_index_mut(index) else {
                continue;
            };
            for (owner, commit) in slot
                .pending
                .iter_mut()
                .filter(|(owner, _)| *owner == Some(producer))
            {
                *owner = None;
                // The record's place in the log decides, not the marker's.
                if committed && (slot.latest.value.is_empty() || commit.offset > slot.latest.offset)
                {
                    std::mem::swap(&mut slot.latest, commit);
                }
            }
        }
        // Removal moves the last slot, so the highest index goes first.
        indexes.sort_unstable();
        while let Some(index) = indexes.pop() {
            self.remove_if_dead(index);
        }
        self.spare_lists.push(indexes);
    }

    fn remove_if_dead(&mut self, index: usize) {
        let is_dead = self
            .slots
            .get_index(index)
            .is_some_and(|(_, slot)| slot.is_dead());
        let Some((key, slot)) = is_dead
            .then(|| self.slots.swap_remove_index(index))
            .flatten()
        else {
            return;
        };
        for producer in self
            .slots
            .get_index(index)
            .into_iter()
            .flat_map(|(_, moved)| moved.producers())
        {
            self.open.entry(producer).or_default().push(index);
        }
        let group = group_of(&key).0;
        if let Some(owner) = self.owners.get_mut(group) {
            owner.retired.add(slot.written);
            owner.live_keys -= 1;
            if owner.live_keys == 0 {
                self.owners.remove(group);
            }
        }
    }
}

/// Every key has the group's id after its type.
pub(super) fn group_of(key: &[u8]) -> Text<'_> {
    Text::read(&mut Reader::new(key.get(2..).unwrap_or_default()), "").unwrap_or_default()
}
