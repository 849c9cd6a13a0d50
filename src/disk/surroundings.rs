//! What the files around a segment say about who may be writing to it.

use std::path::{Path, PathBuf};

use rustix::process::{Flock, FlockType};

use super::content;
use super::listing::Listing;
use super::names::{FileName, LOCK_FILE, META_PROPERTIES};
use crate::{FileKind, Index, OffsetEntry, TimeEntry};

/// The directory that holds `path`, which is `.` for a bare name.
pub(crate) fn directory_of(path: &Path) -> &Path {
    path.parent()
        .filter(|parent| !parent.as_os_str().is_empty())
        .unwrap_or(Path::new("."))
}

/// Where a partition's log directory may be: they differ if the partition is a link.
fn log_directories(partition: &Path) -> [PathBuf; 2] {
    [directory_of(partition).to_owned(), partition.join("..")]
}

pub(crate) fn has_broker_files(log_directory: &Path) -> bool {
    [META_PROPERTIES, LOCK_FILE]
        .iter()
        .any(|name| log_directory.join(name).try_exists().unwrap_or(true))
}

/// Whether a broker runs on this partition or could start on it. In doubt, it could.
pub(crate) fn broker_could_own(
    partition: &Path,
    listing: impl FnOnce() -> Option<Listing>,
) -> bool {
    log_directories(partition)
        .iter()
        .any(|directory| has_broker_files(directory))
        || listing().is_none_or(|listing| {
            listing
                .logs()
                .next_back()
                .is_some_and(|last| has_preallocated_index(partition, last))
        })
}

/// Asks who holds the lock, and never takes it: a starting broker would fail.
pub(crate) fn lock_is_held(log_directory: &Path) -> bool {
    content::open(&log_directory.join(LOCK_FILE)).is_ok_and(|(file, _)| {
        matches!(
            rustix::process::fcntl_getlk(&file, &Flock::from(FlockType::WriteLock)),
            Ok(Some(_))
        )
    })
}

pub(crate) fn broker_is_running(partition: &Path) -> bool {
    log_directories(partition)
        .iter()
        .any(|directory| lock_is_held(directory))
}

pub(crate) fn has_preallocated_index(partition: &Path, log: FileName) -> bool {
    let path = |kind: FileKind| partition.join(log.with_kind(kind).to_string());
    let offsets = Index::<OffsetEntry>::open_with(path(FileKind::OffsetIndex), log.offset, None);
    offsets
        .and_then(|index| index.is_preallocated())
        .unwrap_or(false)
        || Index::<TimeEntry>::open_with(path(FileKind::TimeIndex), log.offset, None)
            .and_then(|index| index.is_preallocated())
            .unwrap_or(false)
}

/// Whether a later segment exists, so that no broker appends to this one.
pub(crate) fn has_successor(partition: &Path, log: FileName) -> bool {
    Listing::read(partition)
        .is_ok_and(|listing| listing.logs().any(|other| other.offset > log.offset))
}
