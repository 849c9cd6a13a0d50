//! Finding an offset or a time in one segment.
//!
//! Indexes only save time. One that is missing, unreadable or wrong leads to a scan of the headers.

use super::cursor::Cursor;
use crate::{BatchHeader, Batches, OffsetEntry, OffsetIndex, Result, Segment, Summary, TimeEntry};

/// Entries to try before the index is given up. Old brokers indexed a wrapper by its first offset,
/// which its header does not show, so the entry before can be needed.
const MOST_TRIES: usize = 3;

/// The record that a lookup by time found.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct TimeMatch {
    /// The record's offset.
    pub offset: i64,
    /// Its timestamp, which is at or after the one asked for.
    pub timestamp: i64,
}

impl Segment {
    /// The batches from the first one that reaches `offset`. It may start with earlier records.
    pub fn batches_from(&self, offset: i64) -> Result<Batches<'_>> {
        Ok(Batches::resume(self, self.cursor_from(offset)?))
    }

    /// The first record whose timestamp is at or after `timestamp`, as Kafka's lookup finds it.
    pub fn find_time(&self, timestamp: i64) -> Result<Option<TimeMatch>> {
        self.find_time_from(timestamp, i64::MIN)
    }

    /// The true entries of the `.index`: those in order that do not point past the log.
    pub fn offset_entries(&self) -> Result<Vec<OffsetEntry>> {
        let mut entries = self
            .offset_index()?
            .map(|index| index.entries())
            .transpose()?
            .unwrap_or_default();
        let Summary {
            size, next_offset, ..
        } = self.summary()?;
        entries.retain(|entry| entry.position < size && Some(entry.offset) < next_offset);
        drop_stale(&mut entries, |entry| self.holds(entry));
        Ok(entries)
    }

    /// The true entries of the `.timeindex`: those in order that do not point past the log.
    pub fn time_entries(&self) -> Result<Vec<TimeEntry>> {
        let Some(index) = self.time_index()? else {
            return Ok(Vec::new());
        };
        let mut entries = index.entries()?;
        if let (true, true, Some(offset)) = (
            entries.is_empty(),
            index.slot_count() > 0,
            self.base_offset(),
        ) {
            // A first entry for timestamp 0 looks like an unused slot. It is written along with
            // the first offset entry, so that and the log tell the two apart.
            if index.slots().next().transpose()?
                == Some(TimeEntry {
                    timestamp: 0,
                    offset,
                })
                && !self.offset_entries()?.is_empty()
            {
                entries.push(TimeEntry {
                    timestamp: 0,
                    offset,
                });
            }
        }
        let (offsets, next_offset) = (self.usable_offset_index(), self.summary()?.next_offset);
        entries.retain(|entry| Some(entry.offset) < next_offset);
        drop_stale(&mut entries, |entry| {
            self.cursor_at_entry(offsets.as_ref(), entry).is_some()
        });
        Ok(entries)
    }

    pub(crate) fn find_time_from(
        &self,
        target: i64,
        least_offset: i64,
    ) -> Result<Option<TimeMatch>> {
        let entry = self
            .time_index()
            .ok()
            .flatten()
            .and_then(|index| index.floor(target).ok()?);
        let offsets = entry.and_then(|_| self.usable_offset_index());
        let checked = entry.and_then(|entry| self.cursor_at_entry(offsets.as_ref(), entry));
        let mut cursor = checked.unwrap_or_else(|| Cursor::new(self, 0));
        let mut scratch = self.options().scratch();
        while let Some(header) = cursor.peek_header()? {
            if header.max_timestamp < target || header.last_offset() < least_offset {
                cursor.skip(&header);
                continue;
            }
            let Some(range) = cursor.next_range()? else {
                break;
            };
            for record in cursor.lend(range).records(&mut scratch)? {
                let record = record?;
                match record.timestamp() {
                    Some(timestamp) if timestamp >= target && record.offset() >= least_offset => {
                        return Ok(Some(TimeMatch {
                            offset: record.offset(),
                            timestamp,
                        }));
                    }
                    _ => {}
                }
            }
        }
        Ok(None)
    }

    /// A cursor before the first batch that reaches `offset`.
    pub(crate) fn cursor_from(&self, offset: i64) -> Result<Cursor> {
        let index = self
            .base_offset()
            .filter(|base| offset > *base)
            .and_then(|_| self.usable_offset_index());
        self.seek_with(index.as_ref(), offset)
    }

    pub(crate) fn usable_offset_index(&self) -> Option<OffsetIndex> {
        self.offset_index().ok().flatten()
    }

    fn seek_with(&self, index: Option<&OffsetIndex>, offset: i64) -> Result<Cursor> {
        let entry = |key: i64| index?.floor(key).ok()?;
        let mut cursor =
            std::iter::successors(entry(offset), |last| entry(last.offset.saturating_sub(1)))
                .take(MOST_TRIES)
                .find_map(|entry| {
                    self.cursor_at(entry)
                        .filter(|(_, header)| header.offset <= offset)
                })
                .map_or_else(|| Cursor::new(self, 0), |(cursor, _)| cursor);
        while let Some(header) = cursor
            .peek_header()?
            .filter(|header| header.last_offset() < offset)
        {
            cursor.skip(&header);
        }
        Ok(cursor)
    }

    /// A cursor before the batch of a time entry, if that batch has the entry's timestamp.
    pub(crate) fn cursor_at_entry(
        &self,
        offsets: Option<&OffsetIndex>,
        entry: TimeEntry,
    ) -> Option<Cursor> {
        let mut cursor = self.seek_with(offsets, entry.offset).ok()?;
        let header = cursor.peek_header().ok()??;
        entry.is_of(&header).then_some(cursor)
    }

    pub(crate) fn holds(&self, entry: OffsetEntry) -> bool {
        self.cursor_at(entry).is_some()
    }

    /// A cursor at an offset entry's position, if a batch that fits the entry starts there.
    pub(crate) fn cursor_at(&self, entry: OffsetEntry) -> Option<(Cursor, BatchHeader)> {
        let (cursor, header) = Cursor::probe(self, entry.position)?;
        let base = self.base_offset().unwrap_or(i64::MIN);
        let in_range = base <= header.offset
            && header
                .base_offset()
                .is_none_or(|first| first <= entry.offset);
        // Most entries name their batch's last offset, which stray bytes would not match.
        let names_it = header.last_offset() == entry.offset && entry.offset > base;
        let is_intact = || matches!(self.checksum_in_pieces(entry.position), Ok(Some(checksum)) if checksum.is_valid());
        (in_range && (names_it || is_intact())).then_some((cursor, header))
    }
}

/// A log that has regrown can reach past the first few stale entries, but then overwrites them.
fn drop_stale<E: Copy>(entries: &mut Vec<E>, fits: impl Fn(E) -> bool) {
    for _ in 0..MOST_TRIES {
        if entries.pop_if(|entry| !fits(*entry)).is_none() {
            return;
        }
    }
    // So many misfits are another log's. Bisection keeps the checks few, since each may be a scan.
    entries.truncate(entries.partition_point(|entry| fits(*entry)));
}
