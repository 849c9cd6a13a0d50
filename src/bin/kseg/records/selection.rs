//! Which records `kseg records` prints.

use super::printer::Stop;
use kafka_segment::{Batch, BatchHeader, Record, Result, Scratch, TimeMatch};

use crate::args::time;

#[derive(Clone, Copy, clap::Args)]
#[command(next_help_heading = "Selection (bounds are inclusive)")]
pub struct Selection {
    /// Start at this offset
    #[arg(long, value_name = "OFFSET")]
    from_offset: Option<i64>,

    /// End at this offset
    #[arg(long, value_name = "OFFSET")]
    to_offset: Option<i64>,

    /// Only records of this time or later, in epoch milliseconds or RFC 3339
    #[arg(long, value_name = "TIME", value_parser = time, allow_negative_numbers = true)]
    from_time: Option<i64>,

    /// Only records of this time or earlier. Timestamps can go back, so it reads on to the end
    #[arg(long, value_name = "TIME", value_parser = time, allow_negative_numbers = true)]
    to_time: Option<i64>,

    /// Stop after this many records
    #[arg(long, value_name = "COUNT")]
    pub limit: Option<u64>,

    /// Only what a read_committed consumer gets: from the log start to the last stable offset, less aborted records
    #[arg(long)]
    pub read_committed: bool,
}

impl Selection {
    pub fn within(self, first: i64, last: Option<i64>) -> Self {
        let to_offset = self.to_offset.into_iter().chain(last).min();
        Self {
            from_offset: self.from_offset.max(Some(first)),
            to_offset,
            ..self
        }
    }

    pub fn first_offset(&self) -> i64 {
        self.from_offset.unwrap_or(i64::MIN)
    }

    pub fn end_offset(&self) -> i64 {
        self.to_offset
            .map_or(i64::MAX, |last| last.saturating_add(1))
    }

    /// The offset to seek to. `None` if no record is late enough.
    pub fn start(&self, find_time: impl FnOnce(i64) -> Result<Option<TimeMatch>>) -> Option<i64> {
        match self.from_time.map(find_time) {
            Some(Ok(found)) => found.map(|found| found.offset.max(self.first_offset())),
            // The walk will meet what the lookup met, report it and go on.
            None | Some(Err(_)) => Some(self.first_offset()),
        }
    }

    #[inline]
    pub fn may_match(&self, header: &BatchHeader) -> bool {
        !header.is_control()
            && header
                .base_offset()
                .is_none_or(|base| !self.is_past_end(base))
            && self
                .from_time
                .is_none_or(|from| header.max_timestamp().unwrap_or(-1) >= from)
    }

    /// Calls `visit` with each of the batch's records that is selected.
    #[inline(always)]
    pub fn visit(
        &self,
        batch: &Batch<'_>,
        scratch: &mut Scratch,
        mut visit: impl FnMut(&Record<'_>) -> Result<(), Stop>,
    ) -> Result<(), Stop> {
        for record in batch.records(scratch)? {
            let record = record?;
            if self.matches(&record) {
                visit(&record)?;
            }
        }
        Ok(())
    }

    #[inline]
    fn matches(&self, record: &Record<'_>) -> bool {
        let within = |value: Option<i64>, from: Option<i64>, to: Option<i64>| {
            value >= from && to.is_none_or(|to| value.is_some_and(|value| value <= to))
        };
        within(Some(record.offset()), self.from_offset, self.to_offset)
            && within(record.timestamp(), self.from_time, self.to_time)
    }

    #[inline]
    pub fn is_past_end(&self, offset: i64) -> bool {
        self.to_offset.is_some_and(|to| offset > to)
    }

    #[inline]
    pub fn ends_exactly_at(&self, offset: i64) -> bool {
        self.to_offset == Some(offset)
    }
}
