//! Compacted logs that the cleaner has stopped working on.

use std::cmp::Reverse;

use crate::audit::Severity;
use crate::audit::doctor::dating::{self, Reading};
use crate::audit::doctor::examine::Chart;
use crate::audit::doctor::patient::{Patient, size_of};
use crate::audit::doctor::{Cause, Finding, GroupWrites, HOUR, Remedy};
use crate::display::{Safe, Size, Span, Time};
use crate::retention::SegmentFacts;
use crate::{CheckpointKind, OpenTransaction, Result};

const MOST_GROUPS: usize = 3;

pub fn check(
    patient: &Patient<'_>,
    open: Option<OpenTransaction>,
    chart: &mut Chart,
) -> Result<()> {
    if !patient.policy.cleanup.compacts() || patient.closed_segments().is_empty() {
        return Ok(());
    }
    if (patient.ward.log_dir.checkpoint(CheckpointKind::Cleaner)?).is_none() {
        chart.compaction_unjudged = true;
        return Ok(());
    }
    let facts = &patient.report.facts;
    let checkpoint = patient.partition.checkpointed(CheckpointKind::Cleaner)?;
    let offset = checkpoint
        .filter(|offset| (facts.log_start_offset..=facts.log_end_offset).contains(offset))
        .unwrap_or(facts.log_start_offset);
    let closed = patient.closed_segments();
    let cleaned = (0..closed.len()).take_while(|index| facts.upper_bound(*index) <= offset);
    let (clean, dirty) = closed.split_at(cleaned.count());
    let overdue = overdue_by(patient, size_of(clean), clean.len());
    let stalled = overdue.and_then(|overdue| finding(patient, offset, dirty, overdue, open));
    chart.findings.extend(stalled);
    Ok(())
}

/// How long the cleaner has had reason to run, if that is much longer than it should take.
fn overdue_by(patient: &Patient<'_>, clean_bytes: u64, first_dirty: usize) -> Option<i64> {
    let ratio = patient.settings.get("min.cleanable.dirty.ratio")?;
    let ratio: f64 = ratio.value.parse().ok()?;
    let (segments, mut dirty_bytes) = (patient.segments().get(first_dirty..)?, 0.0);
    let tipping = segments.windows(2).find(|pair| {
        dirty_bytes += pair[0].size as f64;
        dirty_bytes / (dirty_bytes + clean_bytes as f64) > ratio
    })?;
    // A segment was closed no later than its successor was last written.
    let due = last_written(patient, tipping.get(1)?)?;
    // A stopped broker is not at fault for the time since.
    let until = match patient.ward.running {
        true => patient.now,
        false => (patient.segments().iter().rev())
            .find_map(|segment| last_written(patient, segment))?
            .min(patient.now),
    };
    let waited = until.saturating_sub(due);
    let allowed = patient.number("min.compaction.lag.ms").saturating_add(HOUR);
    (waited > allowed).then_some(waited)
}

/// Only the broker's own timestamps are sure not to be backdated.
fn last_written(patient: &Patient<'_>, segment: &SegmentFacts) -> Option<i64> {
    let stamped =
        dating::stamped(segment).and_then(|time| Reading::of(time, patient.now).plausible());
    match patient.is_internal() {
        true => stamped,
        false => stamped.max(segment.modified),
    }
}

fn finding(
    patient: &Patient<'_>,
    offset: i64,
    dirty: &[SegmentFacts],
    overdue: i64,
    open: Option<OpenTransaction>,
) -> Option<Finding> {
    let first_batch = patient.first_header(dirty.first()?);
    let stopped_at =
        first_batch.and_then(|it| Reading::of(it.max_timestamp()?, patient.now).time());
    let dirty_bytes = size_of(dirty);
    let (compacted_bytes, groups) = writers(patient);
    let message = format!(
        "Compaction stopped at offset {offset}{}. {} is dirty, and has been due for {}.",
        stopped_at
            .map(|time| format!(", about {}", Time(time)))
            .unwrap_or_default(),
        Size(dirty_bytes),
        Span(overdue)
    );
    let size = patient.report.facts.size();
    let after = compacted_bytes.map(|bytes| {
        format!(
            "Compacted, the partition's {} would be about {}.",
            Size(size),
            Size(bytes)
        )
    });
    let top = groups.iter().map(|group| {
        format!(
            "\"{}\" {} ({} records)",
            Safe(&group.group),
            Size(group.bytes),
            group.records
        )
    });
    let top = top.collect::<Vec<_>>().join(", ");
    let top = (!groups.is_empty()).then(|| format!("The groups that write most: {top}."));
    let reclaimable = compacted_bytes.map_or(0, |kept| size.saturating_sub(kept).min(dirty_bytes));
    let (why, remedy) = reason(patient, dirty, open);
    let cause = Cause::StalledCompaction {
        offset,
        stopped_at,
        dirty_bytes,
        compacted_bytes,
        groups,
    };
    let finding = Finding::of(cause, Severity::Warning, patient.path(), message)
        .stake(dirty_bytes, reclaimable)
        .evidence([why])
        .evidence(after.into_iter().chain(top))
        .stays("The partition grows until the cleaner takes it up again.")
        .remedies([Remedy::advice(remedy)]);
    Some(finding)
}

/// For `__consumer_offsets`: the size after compaction, and the groups that write most.
fn writers(patient: &Patient<'_>) -> (Option<u64>, Vec<GroupWrites>) {
    let all = patient.site.groups;
    let Some(replayed) = all.partitions.iter().find(|it| it.path == patient.path()) else {
        return (None, Vec::new());
    };
    let here = all
        .groups
        .iter()
        .filter(|it| it.partition == replayed.partition);
    let mut here: Vec<_> = here.collect();
    here.sort_by_key(|group| Reverse(group.bytes));
    let top = here.into_iter().take(MOST_GROUPS).map(|group| GroupWrites {
        group: group.id.clone(),
        records: group.records,
        bytes: group.bytes,
    });
    (Some(replayed.live_bytes), top.collect())
}

/// The likeliest cause, and its cure.
fn reason(
    patient: &Patient<'_>,
    dirty: &[SegmentFacts],
    open: Option<OpenTransaction>,
) -> (String, &'static str) {
    let facts = &patient.report.facts;
    let active = facts.segments.last().map_or(0, |active| active.base_offset);
    let lags = patient.number("min.compaction.lag.ms") > 0;
    let future = dirty
        .iter()
        .find(|segment| lags && patient.is_future(segment));
    if !patient.policy.cleaner_enabled {
        (
            "log.cleaner.enable is false.".to_owned(),
            "Set it to true, and restart the broker.",
        )
    } else if let Some(open) = open.filter(|open| open.first_offset < active) {
        let (producer, offset) = (open.producer_id, open.first_offset);
        (
            format!(
                "The cleaner cannot pass the open transaction of producer {producer} at offset {offset}."
            ),
            "End that transaction: see the open-transaction finding for this partition.",
        )
    } else if let Some(segment) = future {
        (
            format!(
                "Segment {} has a future timestamp, so min.compaction.lag.ms never passes.",
                segment.base_offset
            ),
            "Set the topic's min.compaction.lag.ms to 0, if its consumers do not rely on it.",
        )
    } else if facts.high_watermark < active {
        (
            format!(
                "The cleaner cannot pass the high watermark at {}.",
                facts.high_watermark
            ),
            "Bring back the partition's leader or its missing replicas.",
        )
    } else {
        (
            "The files show no cause. The cleaner may have died, or given this partition up after an error.".to_owned(),
            "Look for errors in log-cleaner.log, and run kseg verify on the partition. Then restart the broker.",
        )
    }
}
