//! The whole of a diagnosis: where the bytes are, and the findings.

use std::fmt;
use std::path::{Path, PathBuf};

use serde::Serialize;

use super::Finding;
use crate::audit::finding::serialize_path;

/// What the doctor makes of some directories.
#[derive(Clone, Debug, Default, Serialize)]
#[non_exhaustive]
pub struct Diagnosis {
    /// The time that it was judged as of, in epoch milliseconds.
    pub now: i64,
    /// Errors and warnings by the bytes at stake, and then what is merely worth knowing.
    pub findings: Vec<Finding>,
    /// What the given files cannot show, and what would show it.
    pub blind_spots: Vec<String>,
    /// Where the bytes are.
    pub log_dirs: Vec<LogDirReport>,
}

impl Diagnosis {
    /// The directories of every log directory.
    pub fn directories(&self) -> impl Iterator<Item = &Directory> {
        self.log_dirs
            .iter()
            .flat_map(|log_dir| &log_dir.directories)
    }
}

/// One log directory.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct LogDirReport {
    /// Its path.
    #[serde(serialize_with = "serialize_path")]
    pub path: PathBuf,
    /// The node id in its `meta.properties`.
    pub node_id: Option<i32>,
    /// Whether a broker holds its lock.
    pub broker_running: bool,
    /// Whether the last broker shut down cleanly.
    pub clean_shutdown: bool,
    /// The file system that it lies on, if that could be asked.
    pub volume: Option<Volume>,
    /// The directories in it that were examined.
    pub directories: Vec<Directory>,
}

/// A file system.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Volume {
    /// Its size.
    pub total_bytes: u64,
    /// The bytes that an unprivileged process may still write.
    pub free_bytes: u64,
    /// Whether no more files can be created.
    pub out_of_inodes: bool,
    /// Whether it is mounted read-only.
    pub read_only: bool,
}

impl Volume {
    /// A writable volume.
    pub fn new(total_bytes: u64, free_bytes: u64) -> Self {
        Self {
            total_bytes,
            free_bytes,
            out_of_inodes: false,
            read_only: false,
        }
    }

    pub(super) fn of(path: &Path) -> Option<Self> {
        let stat = rustix::fs::statvfs(path).ok()?;
        Some(Self {
            total_bytes: stat.f_blocks.saturating_mul(stat.f_frsize),
            free_bytes: stat.f_bavail.saturating_mul(stat.f_frsize),
            out_of_inodes: stat.f_files > 0 && stat.f_favail == 0,
            read_only: stat.f_flag.contains(rustix::fs::StatVfsMountFlags::RDONLY),
        })
    }

    /// Less than a hundredth is free, and less than one segment of the default size.
    /// A read-only image has no free space either, and is not meant.
    pub(super) fn is_full(&self) -> bool {
        !self.read_only
            && (self.out_of_inodes || self.free_bytes < (self.total_bytes / 100).min(1 << 30))
    }
}

/// One directory in a log directory.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Directory {
    /// Its path.
    #[serde(serialize_with = "serialize_path")]
    pub path: PathBuf,
    /// The topic in its name.
    pub topic: Option<String>,
    /// What it is to the cluster.
    pub standing: Standing,
    /// Its size. A live partition's indexes and producer snapshots are left out.
    pub bytes: u64,
    /// The bytes that are past retention and that the next check will keep.
    pub held_bytes: u64,
    /// The real date of the newest record in its oldest segment, in epoch milliseconds.
    pub oldest_segment_at: Option<i64>,
    /// The real date of its newest record.
    pub newest_record_at: Option<i64>,
    /// Its segments, oldest first, if retention is in trouble there.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub timeline: Vec<Stretch>,
}

impl Directory {
    pub(super) fn new(path: &Path, topic: Option<&str>, standing: Standing, bytes: u64) -> Self {
        Self {
            path: path.to_owned(),
            topic: topic.map(str::to_owned),
            standing,
            bytes,
            held_bytes: 0,
            oldest_segment_at: None,
            newest_record_at: None,
            timeline: Vec::new(),
        }
    }
}

/// What a directory is to the cluster.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Standing {
    /// A partition in use, as far as anything shows.
    Live,
    /// It is to be removed.
    BeingDeleted,
    /// The broker has set it aside for good.
    Stray,
    /// A move between log directories is filling it.
    Future,
    /// The cluster has no use for it.
    Orphaned,
    /// The metadata does not account for it, but may be old or partial.
    Unconfirmed,
    /// It is not Kafka's.
    Foreign,
}

impl fmt::Display for Standing {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::BeingDeleted => f.pad("being deleted"),
            other => f.pad(&format!("{other:?}").to_lowercase()),
        }
    }
}

/// Neighbouring segments with the same [`Mark`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Stretch {
    /// What they have in common.
    pub mark: Mark,
    /// The first one's base offset.
    pub base_offset: i64,
    /// How many they are.
    pub segments: usize,
    /// Their size.
    pub bytes: u64,
}

/// Where a segment stands with retention.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Mark {
    /// The next check deletes it, and rightly.
    Expired,
    /// It holds a date in the future, or the high watermark.
    Blocking,
    /// It is past retention and stays.
    Held,
    /// It is inside retention, and a wrong date will have it deleted early.
    AtRisk,
    /// It is inside retention.
    Within,
}
