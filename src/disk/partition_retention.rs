//! Gathers from a partition's files what the broker's deletion rule needs.

use super::names::{FileKind, PartitionState};
use crate::retention::{self, LogFacts, Policy, SegmentFacts, Verdict};
use crate::{Error, LargestTimestamp, Partition, Result, SegmentFile, TimeEntry, TimestampSource};

/// What the broker's next retention check does to one partition.
#[derive(Debug)]
#[non_exhaustive]
pub struct RetentionReport {
    /// What was found on disk. [`retention::evaluate`] tries other policies and times on it.
    pub facts: LogFacts,
    /// A verdict for each of the segments in `facts`.
    pub verdicts: Vec<Verdict>,
    /// Whether the log end stands in for a high watermark that no checkpoint gives.
    pub high_watermark_assumed: bool,
    /// Damage that was met, and segments that vanished and so are left out.
    pub problems: Vec<Error>,
}

impl RetentionReport {
    /// Each segment beside its verdict, oldest first.
    pub fn segments(&self) -> impl DoubleEndedIterator<Item = (&SegmentFacts, &Verdict)> + Clone {
        self.facts.segments.iter().zip(&self.verdicts)
    }
}

impl Partition {
    /// What the broker deletes if it checks this partition under `policy` at `now`, in epoch
    /// milliseconds, and why it keeps the rest.
    ///
    /// The broker stops at the first segment that it keeps, so a segment that passes its own age
    /// test, [`Segment::retention_eligible`](crate::Segment::retention_eligible), may still stay.
    ///
    /// ```
    /// use kafka_segment::Partition;
    /// use kafka_segment::retention::Policy;
    ///
    /// # let path = "testdata/incident/data/__cluster_metadata-0";
    /// let week = Policy::delete().with_retention_ms(7 * 24 * 3_600_000);
    /// let report = Partition::open(path)?.retention_eligible(&week, 1_800_000_000_000)?;
    /// for (segment, verdict) in report.segments() {
    ///     println!("{}: {:?}", segment.base_offset, verdict.fate);
    /// }
    /// # Ok::<(), kafka_segment::Error>(())
    /// ```
    pub fn retention_eligible(&self, policy: &Policy, now: i64) -> Result<RetentionReport> {
        let (mut segments, mut problems) = (Vec::with_capacity(self.segments().len()), Vec::new());
        let mut log_end_offset = 0;
        for file in self.segments() {
            match self.segment_facts(file, &mut problems) {
                Ok((facts, next_offset)) => {
                    segments.push(facts);
                    log_end_offset = next_offset;
                }
                Err(error) if error.is_race() => problems.push(error),
                Err(error) => return Err(error),
            }
        }
        let first_base = segments.first().map_or(0, |first| first.base_offset);
        let log_start_offset = self.log_start_from(first_base)?;
        let high_watermark = self.high_watermark_within(log_start_offset, log_end_offset)?;
        let mut facts = LogFacts::new(
            segments,
            log_start_offset,
            high_watermark.unwrap_or(log_end_offset),
            log_end_offset,
        );
        facts.exempt = self
            .name()
            .is_some_and(|name| name.state != PartitionState::Live || name.is_metadata_log());
        Ok(RetentionReport {
            verdicts: retention::evaluate(&facts, policy, now),
            high_watermark_assumed: high_watermark.is_none() && !facts.exempt,
            facts,
            problems,
        })
    }

    /// One segment's facts, and the offset after it.
    fn segment_facts(
        &self,
        file: &SegmentFile,
        problems: &mut Vec<Error>,
    ) -> Result<(SegmentFacts, i64)> {
        let segment = self.peek_segment(file)?;
        let has = |kind: FileKind| self.listing.contains(file.name.with_kind(kind));
        let times = if has(FileKind::TimeIndex) {
            segment.time_index()?
        } else {
            None
        };
        let last_slot = times
            .as_ref()
            .map(|index| index.last_slot())
            .transpose()?
            .flatten();
        let unused = TimeEntry {
            timestamp: 0,
            offset: file.base_offset(),
        };
        let summary = segment.summary_with(|| match last_slot? {
            slot if slot == unused => times.as_ref()?.last_written().ok()?,
            slot => Some(slot),
        })?;

        let mut largest = summary.largest_timestamp;
        let indexed = last_slot
            .map(|slot| slot.timestamp)
            .filter(|timestamp| *timestamp >= 0);
        if let Some(timestamp) =
            indexed.filter(|_| summary.damage.is_some() && indexed > summary.max_timestamp)
        {
            // The headers behind the damage cannot be reached, but the broker once saw them.
            largest = LargestTimestamp {
                timestamp,
                source: TimestampSource::Index,
            };
        }
        let mut facts = SegmentFacts::new(file.base_offset(), summary.size, largest.timestamp);
        (facts.timestamp_source, facts.modified) = (largest.source, segment.modified());

        // A start rebuilds the indexes of a segment that has no `.index`. Those of the active
        // segment are completed by a clean shutdown, or else rebuilt.
        let is_active = self
            .segments()
            .last()
            .is_some_and(|last| last.name == file.name);
        if has(FileKind::OffsetIndex) && (!is_active || self.log_dir().has_clean_shutdown_marker())
        {
            let believed = indexed.unwrap_or(segment.stat().modified);
            let differs = believed != largest.timestamp && summary.size > 0;
            // An index read a moment after its log may be that of the log's replacement.
            facts.timestamp_after_restart = (differs && segment.is_settled()).then_some(believed);
        }
        problems.extend(summary.damage);
        Ok((facts, summary.next_offset.unwrap_or(file.base_offset())))
    }
}
