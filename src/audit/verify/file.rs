//! A single file that is not named after an offset.

use std::path::Path;

use super::report::{Action, Code, Found, Report};
use super::{Shared, log};
use crate::disk::names;
use crate::files::{LeaderEpochCheckpoint, OffsetCheckpoint, PartitionMetadata};
use crate::{CheckpointKind, Error};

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
    let parsed = match text {
        names::LEADER_EPOCHS => LeaderEpochCheckpoint::read(path).map(drop),
        names::PARTITION_METADATA => PartitionMetadata::read(path).map(drop),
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
