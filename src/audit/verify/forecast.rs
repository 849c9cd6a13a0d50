//! What a starting broker makes of a partition, and so of each finding.

use std::path::PathBuf;

use super::loader::{Loaded, Loader};
use super::report::{Action, Code, Found};
use crate::audit::survey::indexer::assumed_interval;

use crate::{CheckpointKind, FileKind, FileName, OffsetEntry, Partition, PartitionState};
use crate::{FileState, SegmentFile, TimeEntry};

/// A partition after the broker's next start.
#[derive(Clone, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
#[non_exhaustive]
pub struct Forecast {
    /// The partition's directory.
    #[cfg_attr(
        feature = "serde",
        serde(serialize_with = "crate::audit::finding::serialize_path")
    )]
    pub path: PathBuf,
    /// The offset after the last sound batch, to compare with.
    pub sound_end_offset: i64,
    /// The `index.interval.bytes` that was given or assumed. Only damaged offsets make it matter.
    pub index_interval_bytes: u32,
    /// After a clean shutdown, when the broker reads no batch to check it.
    pub clean_start: Restart,
    /// After a crash, when it recovers from the checkpointed recovery point on.
    pub unclean_start: Restart,
}

/// How a start ends for one partition.
#[derive(Clone, Debug, PartialEq, Eq)]
#[cfg_attr(
    feature = "serde",
    derive(serde::Serialize),
    serde(tag = "outcome", rename_all = "kebab-case")
)]
#[non_exhaustive]
pub enum Restart {
    /// The log is loaded.
    #[non_exhaustive]
    Loads {
        /// The offset that the next record gets.
        log_end_offset: i64,
        /// What is left of the log.
        segments: Vec<LoadedSegment>,
    },
    /// A segment ends in an offset that its index cannot hold. The broker splits it and starts
    /// over, and what follows is not foreseen.
    #[non_exhaustive]
    Splits {
        /// The segment.
        base_offset: i64,
    },
    /// The broker stops, or takes the log directory offline.
    #[non_exhaustive]
    Fails {
        /// Why, in words.
        reason: String,
    },
}

/// A segment as a broker has loaded it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
#[non_exhaustive]
pub struct LoadedSegment {
    /// The offset in its name.
    pub base_offset: i64,
    /// The bytes of its log.
    pub size: u64,
    /// The largest timestamp as the broker believes it, which retention goes by.
    pub max_timestamp: Option<i64>,
}

/// What verification has learnt of a segment.
pub(super) struct SegmentFacts {
    pub(super) file: SegmentFile,
    pub(super) length: u64,
    pub(super) invalid_from: Option<u64>,
    /// Whether all its batches are sound and fit its name.
    pub(super) is_orderly: bool,
    pub(super) ends_in_loss: bool,
    pub(super) next_offset: Option<i64>,
    pub(super) max_timestamp: i64,
    pub(super) is_rebuilt_on_load: bool,
    pub(super) last_offset_slot: Option<OffsetEntry>,
    pub(super) last_time_slot: Option<TimeEntry>,
    pub(super) least_index_gap: Option<u64>,
}

/// Foresees both kinds of start, and notes in each finding what they do about it.
///
/// `None` for a directory that no broker loads as a log.
pub(super) fn foresee(
    partition: &Partition,
    facts: &[SegmentFacts],
    index_interval: Option<u32>,
    findings: &mut [Found],
) -> Option<Forecast> {
    let name = partition.name();
    if name.is_some_and(|name| matches!(name.state, PartitionState::Delete | PartitionState::Stray))
    {
        return None;
    }
    let checkpointed = |kind| partition.checkpointed(kind).ok().flatten().unwrap_or(0);
    // A misplaced batch shows in the segment's own index best.
    let gaps = |all: bool| {
        let segments = facts.iter().filter(|segment| all || !segment.is_orderly);
        segments.filter_map(|segment| segment.least_index_gap).min()
    };
    let snapshots = (partition.listing).of(FileKind::ProducerSnapshot, FileState::Live);
    let loader = Loader {
        facts,
        index_interval: index_interval.unwrap_or(assumed_interval(gaps(false).or(gaps(true)))),
        log_start: checkpointed(CheckpointKind::LogStart),
        snapshots: snapshots.map(|name| name.offset).collect(),
        first_unstable: partition
            .newest_snapshot(..)
            .and_then(|(_, open)| open.first_offset()),
        bad_checkpoint: findings
            .iter()
            .any(|found| found.detail.code == Code::BadCheckpoint),
    };
    let unclean = loader.load(Some(checkpointed(CheckpointKind::RecoveryPoint)));
    // KRaft recovers its own log at every start.
    let clean = match name.is_some_and(|name| name.is_metadata_log()) {
        true => unclean.clone(),
        false => loader.load(None),
    };
    for found in findings {
        found.detail.clean_start = action(found, &clean, facts);
        found.detail.unclean_start = action(found, &unclean, facts);
    }
    let last = facts
        .last()
        .map(|last| last.next_offset.unwrap_or(last.file.base_offset()));
    Some(Forecast {
        path: partition.path().to_owned(),
        sound_end_offset: last.unwrap_or(loader.log_start),
        index_interval_bytes: loader.index_interval,
        clean_start: clean.restart,
        unclean_start: unclean.restart,
    })
}

fn action(found: &Found, loaded: &Loaded, facts: &[SegmentFacts]) -> Option<Action> {
    use Code::{Changed, Gone, LeftoverFile, MissingIndex, OrphanIndex, Unreadable};
    let name = FileName::of_path(&found.path);
    let (segments, log_end) = match &loaded.restart {
        _ if matches!(
            found.detail.code,
            Unreadable | Gone | Changed | LeftoverFile
        ) =>
        {
            return None;
        }
        Restart::Fails { .. } => return Some(Action::Fails),
        Restart::Splits { base_offset } => {
            return (name?.offset == *base_offset).then_some(Action::Splits);
        }
        Restart::Loads {
            segments,
            log_end_offset,
        } => (segments, *log_end_offset),
    };
    let name = name?;
    let slot = segments.binary_search_by_key(&name.offset, |segment| segment.base_offset);
    let segment = slot.ok().map(|slot| segments[slot]);
    let is_recovered = |base| loaded.recovered.binary_search(&base).is_ok();
    Some(match (name.kind, segment) {
        (FileKind::MetadataSnapshot { .. }, _) => return None,
        // The broker drops a snapshot that it fails to load, and writes one where it needs one.
        (FileKind::ProducerSnapshot, _) if name.offset == log_end || is_recovered(name.offset) => {
            Action::Rebuilds
        }
        _ if found.detail.code == OrphanIndex => Action::Deletes,
        (_, None) => Action::Deletes,
        (FileKind::Log, Some(segment)) => {
            let before = facts.binary_search_by_key(&name.offset, |it| it.file.base_offset());
            let is_cut = before.is_ok_and(|slot| segment.size < facts[slot].length);
            let reaches = (found.detail.bytes.as_ref()).is_some_and(|at| at.end > segment.size);
            if is_cut && reaches {
                Action::Truncates
            } else {
                Action::Keeps
            }
        }
        _ if is_recovered(name.offset) => Action::Rebuilds,
        (FileKind::OffsetIndex, _) if found.detail.code == MissingIndex => Action::Rebuilds,
        _ => Action::Keeps,
    })
}
