//! One pass over a partition's directory.

use std::collections::BTreeSet;
use std::ops::Range;
use std::path::Path;

use super::epochs::EpochCheck;
use super::forecast::{self, SegmentFacts};
use super::log;
use super::report::{Code, Found, Offsets, Report};
use super::segment::SegmentWalk;
use crate::audit::survey::{Means, attested_ends, is_orphan};
use crate::files::ProducerSnapshot;
use crate::{CheckpointKind, Error, FileKind, FileName, FileState, Partition};

/// Verifies a whole partition, or only the segments with these base offsets.
pub(super) fn verify(
    partition: &Partition,
    only: Option<&BTreeSet<i64>>,
    means: &Means<'_>,
    index_interval: Option<u32>,
) -> Report {
    let is_running = partition.log_dir().is_broker_running();
    let epochs = partition.leader_epochs();
    let checkpoint = epochs.as_ref().ok().and_then(Option::as_ref);
    let mut walk = SegmentWalk {
        partition,
        means,
        is_running,
        ends: attested_ends(partition, is_running),
        epochs: EpochCheck::new(checkpoint.map_or(&[], |file| &file.epochs), is_running),
        producers: Default::default(),
        floor: 0,
        report: Report::default(),
    };
    let segments = partition.segments();
    let wanted =
        |index: &usize| only.is_none_or(|bases| bases.contains(&segments[*index].base_offset()));
    let indexes = (0..segments.len()).filter(wanted);
    let facts: Vec<SegmentFacts> = indexes.filter_map(|index| walk.verify(index)).collect();
    let mut report = walk.report;
    let is_whole = facts.len() == segments.len();
    if let Some(last) = facts.last().filter(|last| is_last(partition, last)) {
        let start = partition
            .checkpointed(CheckpointKind::LogStart)
            .ok()
            .flatten();
        let attested = walk
            .ends
            .iter()
            .copied()
            .max()
            .max(start.filter(|_| !is_running));
        report.findings.extend(missing_records(last, attested));
    }
    if only.is_none() {
        report.totals.partitions = 1;
        let errors = [epochs.err(), partition.topic_id().err()]
            .into_iter()
            .flatten();
        let errors = errors.map(|error| Code::BadCheckpoint.of_error(&error, partition.path()));
        report.findings.extend(errors);
        for &name in &partition.listing.named {
            report.append(verify_other_file(partition, name, is_running, means));
        }
        if is_whole && !is_running {
            report.findings.extend(gaps(partition, &facts));
        }
    }
    report.sort();
    // What a broker makes of bytes that could not be read here would be a guess.
    if !report.is_sound() && report.is_complete() && (is_whole || only.is_some()) {
        let forecast = forecast::foresee(partition, &facts, index_interval, &mut report.findings);
        report.forecasts.extend(forecast.filter(|_| is_whole));
    }
    report
}

fn is_last(partition: &Partition, segment: &SegmentFacts) -> bool {
    (partition.segments().last()).is_some_and(|last| last.name == segment.file.name)
}

fn missing_records(last: &SegmentFacts, attested: Option<i64>) -> Option<Found> {
    let end = last.next_offset.unwrap_or(last.file.base_offset());
    let attested = attested.filter(|at| *at > end && !last.ends_in_loss)?;
    let message = format!(
        "the log ends before offset {end}, but a producer snapshot or a checkpoint \
         shows that it once reached {attested}"
    );
    let found = Code::MissingRecords.found(last.file.path(), message);
    let position = last
        .invalid_from
        .filter(|_| last.is_orderly)
        .unwrap_or(last.length);
    Some((found.at(position..position)).affecting(Offsets::new(end, attested - 1)))
}

/// Followers of a compacted topic have gaps too, so these are never more than information.
fn gaps(partition: &Partition, facts: &[SegmentFacts]) -> Vec<Found> {
    let cleaner = CheckpointKind::Cleaner;
    let is_uncleaned = matches!(partition.log_dir().checkpoint(cleaner), Ok(Some(_)))
        && matches!(partition.checkpointed(cleaner), Ok(None));
    let pairs = facts.iter().zip(facts.iter().skip(1));
    let gap = |(before, after): (&SegmentFacts, &SegmentFacts)| {
        let missing: Range<i64> = before.next_offset?..after.file.base_offset();
        (is_uncleaned && !missing.is_empty() && !before.ends_in_loss).then(|| {
            let message =
                "offsets are missing before the next segment: a file may have been removed";
            let found = Code::OffsetGap.found(before.file.path(), message);
            found.affecting(Offsets::new(missing.start, missing.end - 1))
        })
    };
    pairs.filter_map(gap).collect()
}

/// A file that is named after an offset, unless the walk along the segments has covered it.
fn verify_other_file(
    partition: &Partition,
    name: FileName,
    is_running: bool,
    means: &Means<'_>,
) -> Report {
    let path = || partition.path_of(name);
    let found = match (name.state, name.kind) {
        (FileState::Live, FileKind::MetadataSnapshot { .. }) => {
            return log::verify_alone(&path(), true, means);
        }
        (FileState::Live, FileKind::ProducerSnapshot) => verify_snapshot(&path(), is_running),
        _ if is_running => None,
        (FileState::Swap | FileState::Cleaned, FileKind::Log) => {
            let message =
                "an interrupted compaction left this; the next start finishes or drops it";
            Some(Code::LeftoverFile.found(&path(), message))
        }
        _ => is_orphan(partition, name).then(|| orphan(&path())),
    };
    Report::of(found)
}

pub(super) fn orphan(path: &Path) -> Found {
    Code::OrphanIndex.found(path, "the index has no log beside it")
}

pub(super) fn verify_snapshot(path: &Path, is_running: bool) -> Option<Found> {
    let error = Error::listed(ProducerSnapshot::read(path).err()?);
    // A broker creates a snapshot under its final name, and then fills it in one write.
    let is_unwritten = is_running && path.metadata().is_ok_and(|file| file.len() == 0);
    (!is_unwritten).then(|| Code::BadSnapshot.of_error(&error, path))
}
