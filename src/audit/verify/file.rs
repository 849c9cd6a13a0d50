//! A single file of any kind.

use std::path::Path;

use super::report::{Action, Code, Found, Report};
use super::settle::{Stamps, settled};
use super::{Shared, log, partition};
use crate::audit::survey::index_file::IndexFile;
use crate::disk::names;
use crate::disk::surroundings::{self, directory_of};
use crate::files::{LeaderEpochCheckpoint, OffsetCheckpoint, PartitionMetadata, TransactionIndex};
use crate::{CheckpointKind, FileKind, FileName, FileState, OffsetEntry, Partition, TimeEntry};
use crate::{Error, Result};

/// Kafka's files that hold neither a checksum nor anything to compare with a log.
const UNCHECKED: [&str; 4] = [
    names::META_PROPERTIES,
    names::LOCK_FILE,
    names::CLEAN_SHUTDOWN,
    names::QUORUM_STATE,
];

pub(super) fn verify(path: &Path, run: &Shared<'_>) -> Report {
    let text = path
        .file_name()
        .and_then(|name| name.to_str())
        .unwrap_or_default();
    let is_checkpoint = CheckpointKind::ALL
        .iter()
        .any(|kind| kind.file_name() == text);
    let parsed = match (text, FileName::parse(text)) {
        (_, Some(name)) => return verify_named(path, name, run),
        (names::LEADER_EPOCHS, _) => LeaderEpochCheckpoint::read(path).map(drop),
        (names::PARTITION_METADATA, _) => PartitionMetadata::read(path).map(drop),
        _ if is_checkpoint => OffsetCheckpoint::read(path).map(drop),
        _ if UNCHECKED.contains(&text) => {
            return Report::of([Code::NotChecked.found(path, "this file has nothing to verify")]);
        }
        _ => return verify_unnamed(path, text, run),
    };
    Report::of(parsed.err().map(|error| bad_checkpoint(&error, path)))
}

/// A broker that cannot parse a checkpoint takes its log directory offline.
pub(super) fn bad_checkpoint(error: &Error, path: &Path) -> Found {
    let mut found = Code::BadCheckpoint.of_error(error, path);
    let action = error.is_damage().then_some(Action::Fails);
    (found.detail.clean_start, found.detail.unclean_start) = (action, action);
    found
}

fn verify_unnamed(path: &Path, name: &str, run: &Shared<'_>) -> Report {
    let is_snapshot = name.ends_with(".checkpoint");
    let report = log::verify_alone(path, is_snapshot, &run.means(true, true));
    let is_kafkas = report.totals.batches > 0 || is_snapshot || name.ends_with(".log");
    if is_kafkas || !report.is_complete() {
        return report;
    }
    let message = "the name is not one of Kafka's, and the file holds no batch";
    Report::of([Code::Unreadable.found(path, message)])
}

fn verify_named(path: &Path, name: FileName, run: &Shared<'_>) -> Report {
    let directory = directory_of(path);
    settled(Stamps::of(directory, Some(name.offset)), |is_first| {
        let means = run.means(true, is_first);
        let partition = Partition::containing(path).ok().map(|(found, _)| found);
        match (name.kind, partition) {
            (FileKind::ProducerSnapshot, _) => {
                let is_running = surroundings::broker_is_running(directory);
                Report::of(partition::verify_snapshot(path, is_running))
            }
            (FileKind::MetadataSnapshot { .. }, _) => {
                log::verify_alone(path, name.state != FileState::Partial, &means)
            }
            (kind, Some(partition)) => {
                let only = Some(name.offset);
                let mut report = partition::verify(&partition, only, &means, run.index_interval);
                // A log is verified with its indexes. An index needs its log only to be readable.
                report.findings.retain(|found| {
                    kind == FileKind::Log
                        || found.path.file_name() == path.file_name()
                        || matches!(found.detail.code, Code::Unreadable | Code::Gone)
                });
                report
            }
            (FileKind::Log, None) => log::verify_alone(path, false, &means),
            (_, None) => Report::of([verify_lone_index(path, name)]),
        }
    })
}

fn verify_lone_index(path: &Path, name: FileName) -> Found {
    let is_disordered: Result<Option<bool>> = match name.kind {
        FileKind::OffsetIndex => IndexFile::<OffsetEntry>::read(path, name.offset)
            .map(|index| index.map(|index| index.rest.is_disordered)),
        FileKind::TimeIndex => IndexFile::<TimeEntry>::read(path, name.offset)
            .map(|index| index.map(|index| index.rest.is_disordered)),
        _ => TransactionIndex::read(path).map(|index| Some(index.trailing_bytes > 0)),
    };
    match is_disordered {
        Err(error) => Code::IndexMismatch.of_error(&error.listed(), path),
        Ok(Some(true)) => Code::IndexMismatch.found(path, "an entry is out of order or cut short"),
        Ok(_) if name.state == FileState::Live => partition::orphan(path),
        Ok(_) => Code::NotChecked.found(path, "its entries are in order; it is no part of the log"),
    }
}
