//! What a path given by a person holds.

use std::path::{Path, PathBuf};

use super::listing::Listing;
use super::log_dir::EntryKind;
use super::names::PartitionName;
use crate::{Error, LogDir, Partition, Result};

/// Enough to get from a data volume or an unpacked backup down to its log directories.
const DEEPEST: usize = 4;

/// A file, a partition or a log directory.
#[derive(Clone, Debug)]
pub enum Target {
    /// A single file, of any kind.
    File(PathBuf),
    /// A directory of segments.
    Partition(Box<Partition>),
    /// A directory of partitions.
    LogDir(LogDir),
}

impl Target {
    /// What `path` is or, for any other directory, the log directories up to four levels below it.
    ///
    /// A directory below that cannot be listed gives an error among the rest. So does finding nothing.
    pub fn discover(path: impl AsRef<Path>) -> Vec<Result<Self>> {
        let path = path.as_ref();
        let mut found = Vec::new();
        match path.metadata() {
            Ok(metadata) if metadata.is_dir() => search(path, 0, &mut found),
            Ok(_) => found.push(Ok(Self::File(path.to_owned()))),
            Err(error) => found.push(Err(Error::io(error, path))),
        }
        if found.is_empty() {
            found.push(Err(Error::invalid_input(
                "no Kafka segment, partition or log directory is here",
            )
            .in_file(path)));
        }
        found
    }

    /// Its path.
    pub fn path(&self) -> &Path {
        match self {
            Self::File(path) => path,
            Self::Partition(partition) => partition.path(),
            Self::LogDir(directory) => directory.path(),
        }
    }
}

fn search(path: &Path, depth: usize, found: &mut Vec<Result<Target>>) {
    let directory = LogDir::at(path.to_owned());
    let entries = match directory.entries() {
        Ok(entries) => entries,
        Err(error) => return found.push(Err(error)),
    };
    let has = |test: &dyn Fn(&crate::LogDirEntry) -> bool| entries.iter().any(test);
    let is_partition = |kind: &EntryKind| matches!(kind, EntryKind::Partition(_));
    // Log directories are often named like partitions, such as `kafka-logs-2`, so look inside.
    let is_log_dir = has(&|entry| entry.kind == EntryKind::Kafka)
        || has(&|entry| is_partition(&entry.kind) && holds_segments(&entry.path));
    let named_as_partition = || {
        path.file_name()
            .and_then(|name| PartitionName::parse(name.to_str()?))
            .is_some()
    };
    let has_directories =
        has(&|entry| is_partition(&entry.kind) || entry.kind == EntryKind::ForeignDirectory);
    if is_log_dir {
        found.push(Ok(Target::LogDir(directory)));
    } else if has(&|entry| crate::FileName::of_path(&entry.path).is_some())
        || (depth == 0 && !has_directories && named_as_partition())
    {
        found.push(Partition::open(path).map(|partition| Target::Partition(Box::new(partition))));
    } else if depth < DEEPEST {
        for entry in entries
            .iter()
            .filter(|entry| entry.kind != EntryKind::ForeignFile)
        {
            if !entry.path.is_symlink() && !entry.path.ends_with("lost+found") {
                search(&entry.path, depth + 1, found);
            }
        }
    }
}

fn holds_segments(directory: &Path) -> bool {
    Listing::read(directory).map_or(true, |listing| !listing.named.is_empty())
}
