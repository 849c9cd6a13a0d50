//! `.index` and `.timeindex` against the batches of their log.

use std::path::Path;

use super::report::{Code, Found, Offsets};
use crate::audit::survey::index_file::IndexFile;
use crate::audit::survey::scan::Run;
use crate::audit::survey::{Loss, Witnesses};
use crate::{IndexEntry, OffsetEntry, TimeEntry};

/// A slot, and what is wrong with it.
pub(super) type Mismatch = (usize, String);

/// Checks entries as the walk passes them. One that points into a loss is not judged.
pub(super) struct IndexCheck<'a> {
    offsets: &'a [OffsetEntry],
    times: &'a [TimeEntry],
    /// The next slot of each to be checked.
    slots: (usize, usize),
    length: u64,
    pub(super) max_timestamp: i64,
    last_offset: Option<i64>,
    ends_in_loss: bool,
    offset_mismatch: Option<Mismatch>,
    time_mismatch: Option<Mismatch>,
}

impl<'a> IndexCheck<'a> {
    pub(super) fn new(witnesses: &Witnesses<'a>, length: u64) -> Self {
        Self {
            offsets: witnesses.offsets,
            times: witnesses.times,
            slots: (0, 0),
            length,
            max_timestamp: -1,
            last_offset: None,
            ends_in_loss: false,
            offset_mismatch: None,
            time_mismatch: None,
        }
    }

    #[inline]
    pub(super) fn sound(&mut self, run: &Run) {
        while let Some(entry) = (self.offsets.get(self.slots.0)).filter(|at| at.position < run.end)
        {
            // An entry may name a later batch of the same append, but none that the next one covers.
            let previous = self.slots.0.checked_sub(1).map(|slot| self.offsets[slot]);
            if entry.position != run.start {
                self.bad_offset(self.slots.0, "no batch starts there");
            } else if entry.offset < run.first {
                self.bad_offset(self.slots.0, "the batch there has higher offsets");
            } else if previous.is_some_and(|previous| previous.offset >= run.first) {
                self.bad_offset(self.slots.0 - 1, "that offset comes after the next entry");
            }
            self.slots.0 += 1;
        }
        while let Some(entry) = (self.times.get(self.slots.1)).filter(|at| at.offset <= run.last) {
            if !(run.first..=run.head.offset).contains(&entry.offset) {
                self.bad_time("no batch holds that offset");
            } else if entry.timestamp != run.head.timestamp {
                self.bad_time(&format!("the batch there has {}", run.head.timestamp));
            } else if entry.timestamp < self.max_timestamp {
                self.bad_time(&format!("an earlier batch has {}", self.max_timestamp));
            }
            self.slots.1 += 1;
        }
        self.max_timestamp = self.max_timestamp.max(run.max_timestamp);
        self.last_offset = Some(run.last);
    }

    pub(super) fn lost(&mut self, loss: &Loss) {
        self.ends_in_loss = loss.bytes.end >= self.length;
        let offsets = &self.offsets[self.slots.0..];
        self.slots.0 += offsets.partition_point(|entry| entry.position < loss.bytes.end);
        let times = self.times[self.slots.1..].iter();
        let is_lost = |offset| loss.offsets.is_some_and(|lost| lost.contains(offset));
        self.slots.1 += times.take_while(|entry| is_lost(entry.offset)).count();
    }

    /// The first mismatch of each index. A closed time index must end with the largest timestamp.
    pub(super) fn finish(mut self, is_closed: bool) -> [Option<Mismatch>; 2] {
        const PAST: &str = "the log ends before that: it was cut short, or this is not its index";
        if !self.ends_in_loss {
            let last = self.offsets.last().map(|entry| entry.offset);
            if self.slots.0 < self.offsets.len() {
                self.bad_offset(self.slots.0, PAST);
            } else if last > self.last_offset {
                self.bad_offset(self.slots.0 - 1, PAST);
            }
            if self.slots.1 < self.times.len() {
                self.bad_time(PAST);
            }
        }
        let indexed = self.times.last().map_or(-1, |entry| entry.timestamp);
        if is_closed && indexed < self.max_timestamp {
            let reason = format!("it lacks the largest timestamp, {}", self.max_timestamp);
            self.time_mismatch.get_or_insert((self.times.len(), reason));
        }
        [self.offset_mismatch, self.time_mismatch]
    }

    #[cold]
    fn bad_offset(&mut self, slot: usize, reason: &str) {
        let OffsetEntry { offset, position } = self.offsets[slot];
        self.offset_mismatch.get_or_insert_with(|| {
            let entry = format!("an entry puts offset {offset} at byte {position}");
            (slot, format!("{entry}, but {reason}"))
        });
    }

    #[cold]
    fn bad_time(&mut self, reason: &str) {
        let TimeEntry { timestamp, offset } = self.times[self.slots.1];
        self.time_mismatch.get_or_insert_with(|| {
            let entry = format!("an entry puts timestamp {timestamp} at offset {offset}");
            (self.slots.1, format!("{entry}, but {reason}"))
        });
    }
}

/// What is known of the segment that an index belongs to.
#[derive(Clone, Copy)]
pub(super) struct Standing {
    /// Whether a broker has left it open, and so preallocated.
    pub(super) is_active: bool,
    /// Whether the log has no damage.
    pub(super) is_intact: bool,
    pub(super) offsets: Option<Offsets>,
}

/// The one finding about an index, if there is any. `padding` says what its zeros lead to.
pub(super) fn judge<E: IndexEntry>(
    (path, index): (&Path, &IndexFile<E>),
    mismatch: Option<Mismatch>,
    standing: Standing,
    padding: &str,
) -> Option<Found> {
    let at = |slot: usize| (slot * E::SIZE) as u64;
    let end = index.entries.len();
    let disorder =
        (index.rest.is_disordered).then(|| (end, "an entry is out of order or cut short".into()));
    let only_zeros = index.rest.is_padded && !index.rest.is_disordered;
    let mismatch = mismatch.filter(|(slot, _)| *slot < end || !only_zeros);
    let found = match mismatch
        .filter(|(slot, _)| *slot < end || disorder.is_none())
        .or(disorder)
    {
        // Truncation leaves old entries in a preallocated index, where the broker does not look.
        Some((slot, reason)) if standing.is_active && index.rest.is_padded => Code::StaleIndex
            .found(path, reason)
            .at(at(slot)..at(slot + 1)),
        Some((slot, reason)) => {
            let bytes = at(slot)..at(slot + 1).min(index.length);
            (Code::IndexMismatch.found(path, reason + remedy(standing))).at(bytes)
        }
        None if index.rest.is_padded && !standing.is_active => {
            let message = format!("the index ends in zeros, {padding}{}", remedy(standing));
            (Code::PaddedIndex.found(path, message)).at(at(end)..index.length)
        }
        None => return None,
    };
    Some(found.affecting(standing.offsets))
}

pub(super) fn remedy(standing: Standing) -> &'static str {
    match standing.is_intact {
        true => {
            "; the records are intact, and the index can be rebuilt: \
             remove this segment's .index while the broker is stopped"
        }
        false => "",
    }
}
