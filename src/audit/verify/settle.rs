//! Tells damage from what a broker's own work looks like for a moment.
//!
//! A finding stands at once if its files, and all older ones of the partition, lay still during the
//! pass. Any other must come up again in each of several passes, each with a fresh listing.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::ffi::OsString;
use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use super::report::{Code, Found, Report};
use crate::audit::Severity;
use crate::disk::stat::Stat;
use crate::disk::surroundings;
use crate::{FileKind, FileName, FileState};

/// Before the second and the third pass.
const PAUSES: [Duration; 2] = [Duration::from_millis(25), Duration::from_millis(100)];

#[derive(Debug, PartialEq, Eq)]
struct Stamp {
    inode: u64,
    stat: Stat,
    /// Two writes can fall in one millisecond.
    nanoseconds: i64,
}

/// The files of a directory at one moment.
#[derive(Debug)]
pub(super) struct Stamps<'a> {
    directory: PathBuf,
    only: Option<&'a BTreeSet<i64>>,
    files: BTreeMap<OsString, Stamp>,
    /// The oldest of the files that had just been written.
    recent_from: Option<i64>,
}

fn offset_of(name: impl AsRef<Path>) -> Option<i64> {
    FileName::of_path(name.as_ref()).map(|name| name.offset)
}

impl<'a> Stamps<'a> {
    /// A directory that cannot be listed has no files here. The pass will say why.
    pub(super) fn take(directory: &Path) -> Self {
        Self::of(directory, None)
    }

    /// Only the files that are named after one of `only`, if it is given.
    pub(super) fn of(directory: &Path, only: Option<&'a BTreeSet<i64>>) -> Self {
        let entries = fs::read_dir(directory).into_iter().flatten().flatten();
        let entries = entries.filter(|entry| {
            only.is_none_or(|only| {
                offset_of(entry.file_name()).is_some_and(|offset| only.contains(&offset))
            })
        });
        let stamps = entries.filter_map(|entry| {
            let file = entry.metadata().ok()?;
            let stamp = Stamp {
                inode: file.ino(),
                stat: Stat::from(&file),
                nanoseconds: file.mtime_nsec(),
            };
            Some((entry.file_name(), stamp))
        });
        let files: BTreeMap<OsString, Stamp> = stamps.collect();
        let recent = files.iter().filter(|(_, stamp)| stamp.stat.is_recent());
        Self {
            directory: directory.to_owned(),
            only,
            recent_from: recent.filter_map(|(name, _)| offset_of(name)).min(),
            files,
        }
    }

    /// The bytes in the files that hold batches.
    pub(super) fn log_bytes(&self) -> u64 {
        let has_batches = |name: FileName| name.state == FileState::Live && name.kind.has_batches();
        let is_log = |name: &OsString| FileName::of_path(name.as_ref()).is_some_and(has_batches);
        let logs = self.files.iter().filter(|(name, _)| is_log(name));
        logs.map(|(_, stamp)| stamp.stat.length).sum()
    }

    /// The least offset in the name of a file that may have changed between this and `later`.
    fn restless_from(&self, later: &Self) -> Option<i64> {
        let names = self.files.keys().chain(later.files.keys());
        let changed = names.filter(|name| self.files.get(*name) != later.files.get(*name));
        let in_transit = (self.files.keys()).filter(|name| {
            FileName::of_path(name.as_ref()).is_some_and(|name| name.state == FileState::Swap)
        });
        let offsets = changed.chain(in_transit).filter_map(offset_of);
        let least = offsets.chain(self.recent_from).min();
        // A running broker writes its indexes through a mapping, which leaves no trace in a stamp.
        let is_running = surroundings::broker_is_running(&self.directory);
        let active = self.last_base().filter(|_| is_running);
        least.into_iter().chain(active).min()
    }

    fn last_base(&self) -> Option<i64> {
        let names = self
            .files
            .keys()
            .filter_map(|name| FileName::of_path(name.as_ref()));
        let logs = names.filter(|name| name.kind == FileKind::Log);
        logs.map(|name| name.offset).max()
    }
}

/// The same damage has the same key in each pass, even while the log grows.
fn key(found: &Found) -> (Code, PathBuf, Option<u64>, Option<i64>) {
    let start = found.detail.bytes.as_ref().map(|bytes| bytes.start);
    let first = found.detail.offsets.map(|offsets| offsets.first);
    (found.detail.code, found.path.clone(), start, first)
}

/// Runs `pass` until its findings are sure. It is told whether it is the first.
pub(super) fn settled(mut before: Stamps<'_>, pass: impl Fn(bool) -> Report) -> Report {
    let mut suspects: Option<HashSet<_>> = None;
    let mut pauses = PAUSES.into_iter();
    loop {
        let mut report = pass(suspects.is_none());
        if report.is_sound() {
            return report;
        }
        let restless = before.restless_from(&Stamps::of(&before.directory, before.only));
        let is_sure = |found: &Found| {
            let is_calm = |from| offset_of(&found.path).is_some_and(|offset| offset < from);
            found.severity == Severity::Info || restless.is_none_or(is_calm)
        };
        let is_suspect = |found: &Found| {
            suspects
                .as_ref()
                .is_none_or(|all| all.contains(&key(found)))
        };
        let unsure = report.findings.iter().filter(|found| !is_sure(found));
        let repeated: HashSet<_> = unsure.filter(|found| is_suspect(found)).map(key).collect();
        if let Some(pause) = pauses.next().filter(|_| !repeated.is_empty()) {
            std::thread::sleep(pause);
            (suspects, before) = (Some(repeated), Stamps::of(&before.directory, before.only));
            continue;
        }
        let count = report.findings.len();
        (report.findings).retain(|found| is_sure(found) || repeated.contains(&key(found)));
        if report.findings.len() < count {
            let message = "files changed while they were read, so a part could not be verified";
            (report.findings).push(Code::Changed.found(&before.directory, message));
        }
        if report.is_sound() {
            report.forecasts.clear();
        }
        return report;
    }
}
