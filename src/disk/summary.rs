//! A segment's size, end and largest timestamp.

use super::cursor::Cursor;
use crate::retention::{self, Policy, TimestampSource};
use crate::{BatchHeader, Error, Result, Segment, TimeEntry};

/// Up to this size one read of the log is cheaper than opening the indexes.
const SCANNED_OUTRIGHT: u64 = 8 << 10;

/// The timestamp that retention judges a segment by.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct LargestTimestamp {
    /// Epoch milliseconds.
    pub timestamp: i64,
    /// Where it came from.
    pub source: TimestampSource,
}

/// What a segment's batch headers add up to.
#[derive(Debug)]
#[non_exhaustive]
pub struct Summary {
    /// The size as Kafka counts it, which leaves out padding.
    pub size: u64,
    /// The offset after the last batch. `None` if there is no batch.
    pub next_offset: Option<i64>,
    /// The largest timestamp of any batch. `None` if none is 0 or more.
    pub max_timestamp: Option<i64>,
    /// What retention goes by: that timestamp, or else the modification time.
    pub largest_timestamp: LargestTimestamp,
    /// Damage that cut the walk short. The other fields then tell of what lies before it.
    pub damage: Option<Error>,
}

impl Segment {
    /// The timestamp that retention judges this segment by, as its records have it.
    ///
    /// It usually takes constant time; see [`Self::summary`]. Damage on the way is an error.
    pub fn largest_timestamp(&self) -> Result<LargestTimestamp> {
        let summary = self.summary()?;
        summary.damage.map_or(Ok(summary.largest_timestamp), Err)
    }

    /// Whether this segment is old enough for `policy` at `now`, in epoch milliseconds.
    ///
    /// That is this segment's own age test, not what the broker deletes: the broker stops at the
    /// first segment that it keeps, and has other rules too. For that, see
    /// [`Partition::retention_eligible`](crate::Partition::retention_eligible).
    pub fn retention_eligible(&self, policy: &Policy, now: i64) -> Result<bool> {
        let timestamp = self.largest_timestamp()?.timestamp;
        Ok(policy
            .time_limit()
            .is_some_and(|limit| retention::has_expired(timestamp, limit, now)))
    }

    /// Takes the last time entry, checked against its batch, and the headers after the last offset
    /// entry. If an entry is absent or fails, all headers are scanned.
    ///
    /// A time index that is consistent but was cut short shows only in [`Self::scan_summary`].
    pub fn summary(&self) -> Result<Summary> {
        self.summary_with(|| self.time_index().ok()??.last_written().ok()?)
    }

    /// As [`Self::summary`], but from every batch header and from no index.
    pub fn scan_summary(&self) -> Result<Summary> {
        self.summarise(Cursor::new(self, 0), None, |_| ())
    }

    pub(crate) fn summary_with(
        &self,
        last_time_entry: impl FnOnce() -> Option<TimeEntry>,
    ) -> Result<Summary> {
        let shortcut = || {
            let entry = last_time_entry()?;
            let offsets = self.usable_offset_index()?;
            let last = offsets.last_written().ok()??;
            // As a rule the entry's batch is in the last stretch, and the walk checks it in passing.
            let mut confirmed = false;
            let tail = self.cursor_at(last)?.0;
            let summary = self
                .summarise(tail, Some(entry.timestamp), |header| {
                    confirmed |= entry.is_of(header)
                })
                .ok()?;
            (confirmed || self.cursor_at_entry(Some(&offsets), entry).is_some()).then_some(summary)
        };
        match (self.file_size() > SCANNED_OUTRIGHT)
            .then(shortcut)
            .flatten()
        {
            Some(summary) => Ok(summary),
            None => self.scan_summary(),
        }
    }

    /// `indexed` is the largest timestamp before the cursor.
    fn summarise(
        &self,
        mut cursor: Cursor,
        indexed: Option<i64>,
        mut visit: impl FnMut(&BatchHeader),
    ) -> Result<Summary> {
        let (mut largest, mut next_offset) = (-1, None);
        let damage = loop {
            match cursor.next_header() {
                Ok(Some(header)) => {
                    visit(&header);
                    largest = largest.max(header.max_timestamp);
                    next_offset = Some(header.next_offset());
                }
                Ok(None) => break None,
                Err(error) if error.is_damage() => break Some(error),
                Err(error) => return Err(error),
            }
        };
        let (timestamp, source) = match indexed {
            Some(indexed) if indexed >= largest.max(0) => (indexed, TimestampSource::Index),
            _ if largest >= 0 => (largest, TimestampSource::Headers),
            _ => (self.stat().modified, TimestampSource::Mtime),
        };
        Ok(Summary {
            size: if damage.is_some() {
                self.file_size()
            } else {
                cursor.position()
            },
            next_offset,
            max_timestamp: (source != TimestampSource::Mtime).then_some(timestamp),
            largest_timestamp: LargestTimestamp { timestamp, source },
            damage,
        })
    }
}
