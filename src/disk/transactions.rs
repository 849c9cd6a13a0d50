//! Which transactions of a partition were aborted, and which are still open.
//!
//! Both come from the log's own markers, so a `.txnindex` that is missing or wrong changes nothing.

use std::collections::HashMap;
use std::ops::{ControlFlow, Range, RangeBounds};
use std::path::Path;

use super::names::{FileKind, FileState};
use crate::files::ProducerSnapshot;
use crate::{BatchHeader, ControlType, Partition, Result};

/// A transaction that has records in a partition and no marker yet.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct OpenTransaction {
    /// Whose transaction it is.
    pub producer_id: i64,
    /// That producer's epoch.
    pub producer_epoch: i16,
    /// Its first record. Committed-only consumers get nothing from here on.
    pub first_offset: i64,
    /// The timestamp of its first batch. `None` if that has none, or is no longer on disk.
    pub first_timestamp: Option<i64>,
    /// The timestamp of its latest batch.
    pub last_timestamp: Option<i64>,
}

impl OpenTransaction {
    /// The milliseconds from its earliest known timestamp to `now`. Producers choose timestamps.
    pub fn age(&self, now: i64) -> Option<i64> {
        self.first_timestamp
            .or(self.last_timestamp)
            .map(|start| now.saturating_sub(start))
    }
}

/// The transactions that are open at some point of a walk along a log.
#[derive(Debug, Default)]
pub(crate) struct OpenTransactions(HashMap<i64, OpenTransaction>);

impl OpenTransactions {
    /// Those in the producer snapshot at `path`, if it is intact.
    pub(crate) fn in_snapshot(path: &Path) -> Option<Self> {
        let snapshot = ProducerSnapshot::read(path).ok()?;
        let open = snapshot.producers.iter().filter_map(|producer| {
            let transaction = OpenTransaction {
                producer_id: producer.producer_id,
                producer_epoch: producer.producer_epoch,
                first_offset: producer.transaction_first_offset?,
                first_timestamp: None,
                last_timestamp: crate::format::present(producer.timestamp),
            };
            Some((producer.producer_id, transaction))
        });
        Some(Self(open.collect()))
    }

    /// Takes in the next batch. A marker gives the transaction that it ends, unless that was empty.
    pub(crate) fn observe(&mut self, header: &BatchHeader) -> Option<OpenTransaction> {
        let producer_id = header.producer_id().filter(|_| header.is_transactional())?;
        if header.is_control() {
            return self.0.remove(&producer_id);
        }
        let transaction = self.0.entry(producer_id).or_insert(OpenTransaction {
            producer_id,
            producer_epoch: header.producer_epoch().unwrap_or(-1),
            first_offset: header.offset,
            first_timestamp: header.max_timestamp(),
            last_timestamp: None,
        });
        transaction.last_timestamp = header.max_timestamp();
        None
    }

    /// Where each producer's transaction starts.
    pub(crate) fn first_offsets(&self) -> HashMap<i64, i64> {
        self.0
            .iter()
            .map(|(producer, open)| (*producer, open.first_offset))
            .collect()
    }

    pub(crate) fn first_offset(&self) -> Option<i64> {
        self.0
            .values()
            .map(|transaction| transaction.first_offset)
            .min()
    }
}

/// For each producer, the offset ranges of its aborted transactions, in order.
#[derive(Debug, Default)]
pub(crate) struct Aborted(HashMap<i64, Vec<Range<i64>>>);

impl Aborted {
    pub(crate) fn covers(&self, header: &BatchHeader) -> bool {
        let ranges = header
            .producer_id()
            .filter(|_| header.is_transactional())
            .and_then(|id| self.0.get(&id));
        ranges.is_some_and(|ranges| {
            let next = ranges.partition_point(|range| range.end <= header.offset);
            ranges
                .get(next)
                .is_some_and(|range| range.contains(&header.offset))
        })
    }
}

impl Partition {
    /// The transactions that are open at the log end, oldest first.
    ///
    /// It reads the newest intact producer snapshot and the batch headers after it.
    pub fn open_transactions(&self) -> Result<Vec<OpenTransaction>> {
        let mut open: Vec<OpenTransaction> = self
            .open_before(self.log_end_offset()?)?
            .0
            .into_values()
            .collect();
        open.sort_unstable_by_key(|transaction| transaction.first_offset);
        for transaction in open
            .iter_mut()
            .filter(|transaction| transaction.first_timestamp.is_none())
        {
            let mut walk = self.batches_from(transaction.first_offset);
            let first = walk
                .next_header(|_| false)
                .transpose()?
                .map(|(header, _)| header);
            transaction.first_timestamp = first
                .filter(|header| header.offset == transaction.first_offset)
                .and_then(|header| header.max_timestamp());
        }
        Ok(open)
    }

    /// Where committed-only consumers stop: the high watermark, or the first transaction open there.
    ///
    /// Without a checkpointed high watermark the log end stands in for it.
    pub fn last_stable_offset(&self) -> Result<i64> {
        Ok(self.stable_range()?.0.end)
    }

    /// The log start up to the last stable offset, and the high watermark.
    pub(crate) fn stable_range(&self) -> Result<(Range<i64>, i64)> {
        let (start, end) = (self.log_start_offset()?, self.log_end_offset()?);
        let high_watermark = self.high_watermark_within(start, end)?.unwrap_or(end);
        let first_open = match self.first_open.get() {
            Some(&(known_at, first_open)) if known_at == high_watermark => first_open,
            _ => self.open_before(high_watermark)?.first_offset(),
        };
        self.first_open.get_or_init(|| (high_watermark, first_open));
        Ok((
            start..first_open.map_or(high_watermark, |offset| offset.max(start)),
            high_watermark,
        ))
    }

    /// The offset of the newest intact producer snapshot among `offsets`, and what is open in it.
    ///
    /// Like the broker, it passes over a snapshot that cannot be read: the log says the same.
    pub(crate) fn newest_snapshot(
        &self,
        offsets: impl RangeBounds<i64>,
    ) -> Option<(i64, OpenTransactions)> {
        let names = self.listing.of(FileKind::ProducerSnapshot, FileState::Live);
        names
            .rev()
            .filter(|name| offsets.contains(&name.offset))
            .find_map(|name| {
                Some((
                    name.offset,
                    OpenTransactions::in_snapshot(&self.path_of(name))?,
                ))
            })
    }

    /// The transactions that are open when the log is replayed up to `end`.
    fn open_before(&self, end: i64) -> Result<OpenTransactions> {
        let first_base = self
            .segments()
            .first()
            .map_or(0, |first| first.base_offset());
        let (from, mut open) = self
            .newest_snapshot(first_base..=end)
            .unwrap_or((i64::MIN, OpenTransactions::default()));
        self.walk_headers(
            from..end,
            |_| false,
            |header, _| {
                open.observe(header);
                Ok(ControlFlow::Continue(()))
            },
        )?;
        Ok(open)
    }

    /// The transactions with records in `offsets` that a marker below `high_watermark` aborts.
    pub(crate) fn aborted_within(
        &self,
        offsets: Range<i64>,
        high_watermark: i64,
    ) -> Result<Aborted> {
        let (mut open, mut aborted) = (OpenTransactions::default(), Aborted::default());
        let mut scratch = self.options.scratch();
        self.walk_headers(
            offsets.start..high_watermark,
            BatchHeader::is_control,
            |header, batch| {
                if (header.offset < offsets.end || header.is_control())
                    && let (Some(ended), Some(marker)) = (open.observe(header), batch)
                    && marker
                        .control(&mut scratch)?
                        .is_some_and(|control| control.kind == ControlType::Abort)
                {
                    aborted
                        .0
                        .entry(ended.producer_id)
                        .or_default()
                        .push(ended.first_offset..header.offset);
                }
                Ok(
                    match header.next_offset() >= offsets.end && open.0.is_empty() {
                        true => ControlFlow::Break(()),
                        false => ControlFlow::Continue(()),
                    },
                )
            },
        )?;
        Ok(aborted)
    }

    fn walk_headers(
        &self,
        mut offsets: Range<i64>,
        wanted: impl Fn(&BatchHeader) -> bool,
        mut visit: impl FnMut(&BatchHeader, Option<crate::Batch<'_>>) -> Result<ControlFlow<()>>,
    ) -> Result<()> {
        if offsets.is_empty() {
            return Ok(());
        }
        let mut walk = self.batches_from(offsets.start);
        let mut previous: Option<BatchHeader> = None;
        // It goes one batch past the end, or a damaged offset could pass for the end.
        loop {
            let is_past_end =
                previous.is_some_and(|previous| previous.next_offset() >= offsets.end);
            let (header, batch) = match walk.next_header(&wanted) {
                Some(Ok(next)) => next,
                Some(Err(error)) if !is_past_end => return Err(error),
                _ => return Ok(()),
            };
            if header.last_offset() < offsets.end && visit(&header, batch)?.is_break() {
                offsets.end = header.next_offset();
            }
            if let Some(previous) = previous.replace(header) {
                walk.check_order(&previous, &header)?;
            }
            if is_past_end {
                return Ok(());
            }
        }
    }
}
