//! The last record of each key in `__consumer_offsets`, kept as bytes.

use foldhash::HashMap;

use super::held::Held;
use super::row::{Address, Key, Passing};
use super::table::Table;
use crate::state::Replay;
use crate::state::layout::coordinator::read_value;
use crate::state::layout::groups::{Commit, GroupRecord};
use crate::state::layout::{Parsed, Reader};
use crate::state::replay::{Machine, Origin};
use crate::{BatchHeader, ControlType, Record};

const COMMIT: i16 = 1;

#[derive(Default)]
pub(super) struct Latest {
    pub table: Table,
    /// Whether the coordinator is known to be that of Kafka 4.
    pub new_coordinator: bool,
    open: Open,
}

/// The rows in each producer's open transaction. A stale index does no harm.
#[derive(Default)]
struct Open {
    rows: HashMap<i64, Vec<usize>>,
    spare_lists: Vec<Vec<usize>>,
    /// Passed from row to row, so that they stay in the CPU's cache.
    #[expect(clippy::vec_box, reason = "the rows take the boxes")]
    spare_held: Vec<Box<Held>>,
}

impl Open {
    fn add(&mut self, producer: i64, row: usize) {
        self.rows
            .entry(producer)
            .or_insert_with(|| self.spare_lists.pop().unwrap_or_default())
            .push(row);
    }
}

impl Machine for Latest {
    fn is_large(&self) -> bool {
        self.table.is_large()
    }

    #[inline]
    fn announce(&mut self, key: &[u8], count: usize) {
        self.table.announce(key, count);
    }

    #[inline]
    fn apply(&mut self, record: &Record<'_>, origin: &Origin<'_>, replay: &mut Replay) {
        let result = match (record.key(), record.value()) {
            (Some(key @ [0, 1, ..]), Some(value)) => {
                self.commit(key, value, record.offset(), origin, replay)
            }
            (key, value) => self.apply_rare(key, value, record.offset(), origin, replay),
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
        let (address @ Address { column, .. }, size) = (Address::of(key), origin.size);
        let (index, row) = self.table.write(address, size)?;
        let record = Passing {
            offset,
            size,
            value,
        };
        let Some(producer) = origin.transaction else {
            row.latest.set(column, record);
            return Ok(());
        };
        let spare = || self.open.spare_held.pop().unwrap_or_default();
        let held = row.held.get_or_insert_with(spare);
        if held.hold(column, producer, record) {
            self.open.add(producer, index);
        }
        Ok(())
    }

    #[inline(never)]
    fn apply_rare(
        &mut self,
        key: Option<&[u8]>,
        value: Option<&[u8]>,
        offset: i64,
        origin: &Origin<'_>,
        replay: &mut Replay,
    ) -> Parsed<()> {
        let mut name = Key::from_slice(key.unwrap_or_default());
        // Types 0 and 1 name the same commit.
        if let [0, low @ 0, ..] = &mut name[..] {
            *low = 1;
        }
        match (&name[..], value) {
            ([0, 1, ..], Some(value)) => return self.commit(&name, value, offset, origin, replay),
            (_, Some(value)) => replay.read(value, |value| GroupRecord::read(key, Some(value)))?,
            (_, None) => GroupRecord::read(key, None)?,
        };
        self.new_coordinator |= matches!(name[..], [0, 3..=u8::MAX, ..]);
        let (address, size) = (Address::of(&name), origin.size);
        if let Some(value) = value {
            let (_, row) = self.table.write(address, size)?;
            row.latest.set(
                address.column,
                Passing {
                    offset,
                    size,
                    value,
                },
            );
            return Ok(());
        }
        let (index, row) = self.table.delete(address, size)?;
        // Before Kafka 4 a pending commit outlived the tombstone of its key.
        if self.new_coordinator {
            row.release(false, |held| held.column == address.column);
        }
        self.remove_if_empty(index);
        Ok(())
    }

    fn end_transaction(&mut self, producer: i64, committed: bool) {
        let Some(mut indexes) = self.open.rows.remove(&producer) else {
            return;
        };
        // Removal moves the last row, so the highest index goes first.
        indexes.sort_unstable();
        while let Some(index) = indexes.pop() {
            if let Some(row) = self.table.get_mut(index) {
                let spare = row.release(committed, |held| held.producer == producer);
                self.open.spare_held.extend(spare);
                self.remove_if_empty(index);
            }
        }
        self.open.spare_lists.push(indexes);
    }

    fn remove_if_empty(&mut self, index: usize) {
        if let Some(moved) = self.table.remove_if_empty(index) {
            (moved.pending().iter()).for_each(|held| self.open.add(held.producer, index));
        }
    }
}
