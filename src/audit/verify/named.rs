//! Chosen files of one directory that are named after offsets. However many, they take one pass.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use super::report::{Code, Found, Report};
use super::settle::{Stamps, settled};
use super::{Shared, log, partition};
use crate::audit::survey::Means;
use crate::audit::survey::index_file::IndexFile;
use crate::disk::surroundings;
use crate::files::TransactionIndex;
use crate::{FileKind, FileName, FileState, OffsetEntry, Partition, Result, TimeEntry};

pub(super) type Files = BTreeMap<PathBuf, FileName>;

pub(super) fn verify(directory: &Path, files: &Files, run: &Shared<'_>) -> Report {
    let names: BTreeSet<FileName> = files.values().copied().collect();
    let offsets: BTreeSet<i64> = names.iter().map(|name| name.offset).collect();
    // A log is verified with its indexes. An index needs its log only to be readable.
    let is_wanted = |found: &Found| {
        let is_named = |name: FileName| {
            names.contains(&name) || names.contains(&name.with_kind(FileKind::Log))
        };
        FileName::of_path(&found.path).is_none_or(is_named)
            || matches!(found.detail.code, Code::Unreadable | Code::Gone)
    };
    settled(Stamps::of(directory, Some(&offsets)), |is_first| {
        let (means, partition) = (run.means(true, is_first), Partition::open(directory).ok());
        let is_running = surroundings::broker_is_running(directory);
        let (mut report, mut bases) = (Report::default(), BTreeSet::new());
        for (path, &name) in files {
            let is_snapshot = matches!(
                name.kind,
                FileKind::ProducerSnapshot | FileKind::MetadataSnapshot { .. }
            );
            if !is_snapshot
                && partition
                    .as_ref()
                    .is_some_and(|partition| partition.position_of(path).is_ok())
            {
                bases.insert(name.offset);
            } else {
                report.append(verify_alone(path, name, is_running, &means));
            }
        }
        if let Some(partition) = partition.filter(|_| !bases.is_empty()) {
            let mut segments =
                partition::verify(&partition, Some(&bases), &means, run.index_interval);
            segments.findings.retain(is_wanted);
            report.append(segments);
        }
        report.sort();
        report
    })
}

fn verify_alone(path: &Path, name: FileName, is_running: bool, means: &Means<'_>) -> Report {
    match name.kind {
        FileKind::ProducerSnapshot => Report::of(partition::verify_snapshot(path, is_running)),
        FileKind::MetadataSnapshot { .. } => {
            log::verify_alone(path, name.state != FileState::Partial, means)
        }
        FileKind::Log => log::verify_alone(path, false, means),
        _ => Report::of([verify_lone_index(path, name)]),
    }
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
