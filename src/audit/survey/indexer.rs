//! The index entries that a broker's recovery gives a segment.

use crate::{BatchHeader, OffsetEntry, TimeEntry};

/// Kafka's default `index.interval.bytes`.
pub(crate) const DEFAULT_INTERVAL: u32 = 4096;

/// The interval is a topic setting, but entries closer than the default show that it was lowered.
pub(crate) fn assumed_interval(least_index_gap: Option<u64>) -> u32 {
    let lowered = least_index_gap.and_then(|gap| u32::try_from(gap.saturating_sub(1)).ok());
    lowered.map_or(DEFAULT_INTERVAL, |interval| interval.min(DEFAULT_INTERVAL))
}

pub(crate) struct Indexer {
    /// The largest timestamp so far, and where it was reached.
    pub(crate) largest: TimeEntry,
    last_offset_entry: Option<OffsetEntry>,
    last_time_entry: Option<TimeEntry>,
    /// Whether an offset has fallen, at which a broker gives the segment up.
    pub(crate) has_fallen: bool,
}

impl Indexer {
    pub(crate) fn new(base_offset: i64) -> Self {
        Self {
            largest: TimeEntry {
                timestamp: -1,
                offset: base_offset,
            },
            last_offset_entry: None,
            last_time_entry: None,
            has_fallen: false,
        }
    }

    /// Takes in the batch at `position`, and gives the entries that are then due.
    pub(crate) fn add(
        &mut self,
        header: &BatchHeader,
        position: u64,
        interval: u32,
    ) -> Option<(OffsetEntry, Option<TimeEntry>)> {
        let (timestamp, offset) = (header.max_timestamp, header.last_offset());
        if timestamp > self.largest.timestamp {
            self.largest = TimeEntry { timestamp, offset };
        }
        let previous = self.last_offset_entry;
        if position - previous.map_or(0, |entry| entry.position) <= interval.into() {
            return None;
        }
        self.has_fallen |= previous.is_some_and(|entry| entry.offset >= offset);
        let entry = *self
            .last_offset_entry
            .insert(OffsetEntry { offset, position });
        Some((entry, self.time_entry()))
    }

    /// The entry for the largest timestamp, unless it has one. A segment is closed with this.
    pub(crate) fn time_entry(&mut self) -> Option<TimeEntry> {
        let previous = self.last_time_entry;
        self.has_fallen |= previous.is_some_and(|entry| entry.offset > self.largest.offset);
        let is_new = self.largest.timestamp > previous.map_or(-1, |entry| entry.timestamp);
        is_new.then(|| *self.last_time_entry.insert(self.largest))
    }
}
