//! What the given paths hold, as pieces of work.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use super::report::{Code, Report};
use super::settle::Stamps;
use super::{file, named};
use crate::disk::names::BOOTSTRAP_SNAPSHOT;
use crate::disk::surroundings::directory_of;
use crate::{CheckpointKind, EntryKind, Error, FileName, LogDir, Target};

pub(super) enum Job {
    Done(Report),
    File(PathBuf),
    /// Files of one directory.
    Named(PathBuf, named::Files),
    /// With the log directory that listed it, whose checkpoints have been read.
    Partition(PathBuf, Option<LogDir>),
}

impl Job {
    pub(super) fn size(&self) -> u64 {
        let size = |path: &PathBuf| path.metadata().map_or(0, |file| file.len());
        match self {
            Self::Done(_) => 0,
            Self::File(path) => size(path),
            Self::Named(_, files) => files.keys().map(size).sum(),
            Self::Partition(path, _) => Stamps::take(path).log_bytes(),
        }
    }
}

pub(super) fn failure(error: &Error, path: &Path) -> Report {
    Report::of([Code::Unreadable.of_error(error, path)])
}

pub(super) fn plan(paths: impl IntoIterator<Item = impl AsRef<Path>>) -> Vec<Job> {
    let (mut jobs, mut by_directory) = (Vec::new(), HashMap::new());
    for given in paths {
        for target in Target::discover(&given) {
            match target {
                Err(error) => jobs.push(Job::Done(failure(&error, given.as_ref()))),
                Ok(Target::File(path)) => plan_file(path, &mut jobs, &mut by_directory),
                Ok(Target::Partition(found)) => {
                    jobs.push(Job::Partition(found.path().into(), None))
                }
                Ok(Target::LogDir(directory)) => plan_log_dir(&directory, &mut jobs),
            }
        }
    }
    jobs
}

/// `by_directory` holds the place of each [`Job::Named`].
fn plan_file(path: PathBuf, jobs: &mut Vec<Job>, by_directory: &mut HashMap<PathBuf, usize>) {
    let Some(name) = FileName::of_path(&path) else {
        return jobs.push(Job::File(path));
    };
    let place = by_directory
        .entry(directory_of(&path).to_owned())
        .or_insert_with_key(|directory| {
            jobs.push(Job::Named(directory.clone(), named::Files::new()));
            jobs.len() - 1
        });
    if let Job::Named(_, files) = &mut jobs[*place] {
        files.insert(path, name);
    }
}

fn plan_log_dir(directory: &LogDir, jobs: &mut Vec<Job>) {
    let checkpoints = CheckpointKind::ALL.into_iter();
    let errors = checkpoints.filter_map(|kind| directory.checkpoint(kind).err());
    let findings = errors.map(|error| file::bad_checkpoint(&error, directory.path()));
    jobs.push(Job::Done(Report::of(findings)));
    let entries = directory.entries();
    let entries =
        entries.inspect_err(|error| jobs.push(Job::Done(failure(error, directory.path()))));
    for entry in entries.unwrap_or_default() {
        if matches!(entry.kind, EntryKind::Partition(_)) {
            jobs.push(Job::Partition(entry.path, Some(directory.clone())));
        } else if entry.path.ends_with(BOOTSTRAP_SNAPSHOT) {
            jobs.push(Job::File(entry.path));
        }
    }
}
