//! One of a broker's `log.dirs`.

use std::ffi::OsString;
use std::fmt;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use super::names::{BOOTSTRAP_SNAPSHOT, CLEAN_SHUTDOWN, LOCK_FILE, META_PROPERTIES, PartitionName};
use super::surroundings;
use crate::error::optional;
use crate::files::OffsetCheckpoint;
use crate::{Error, Partition, Result};

/// Kafka's own names in a log directory, besides partitions and checkpoints.
const KAFKA_NAMES: [&str; 5] = [
    LOCK_FILE,
    META_PROPERTIES,
    CLEAN_SHUTDOWN,
    BOOTSTRAP_SNAPSHOT,
    "remote-log-index-cache",
];

/// The files in which a log directory keeps an offset for each partition.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum CheckpointKind {
    /// The high watermark, written every 5 seconds.
    HighWatermark,
    /// The log start, listed only where it lies above the first segment's base.
    LogStart,
    /// The offset below which all data is flushed.
    RecoveryPoint,
    /// The first offset that has not been compacted.
    Cleaner,
}

impl CheckpointKind {
    /// Every kind.
    pub const ALL: [Self; 4] = [
        Self::HighWatermark,
        Self::LogStart,
        Self::RecoveryPoint,
        Self::Cleaner,
    ];

    /// The file's name.
    pub fn file_name(self) -> &'static str {
        match self {
            Self::HighWatermark => "replication-offset-checkpoint",
            Self::LogStart => "log-start-offset-checkpoint",
            Self::RecoveryPoint => "recovery-point-offset-checkpoint",
            Self::Cleaner => "cleaner-offset-checkpoint",
        }
    }
}

/// What a name in a log directory is.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum EntryKind {
    /// A partition's directory, in any state.
    Partition(PartitionName),
    /// Something else of Kafka's own, such as a checkpoint.
    Kafka,
    /// A directory that is not Kafka's. A broker refuses to start beside one.
    ForeignDirectory,
    /// A file that is not Kafka's.
    ForeignFile,
}

/// A name in a log directory.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub struct LogDirEntry {
    /// What it is.
    pub kind: EntryKind,
    /// The log directory's path with the name added.
    pub path: PathBuf,
}

/// A log directory: partitions, and checkpoints about them.
///
/// Each checkpoint is read once, when first needed. Open the directory again for newer ones.
///
/// ```
/// let directory = kafka_segment::LogDir::open("testdata/incident/data")?;
/// for partition in directory.partitions()? {
///     let partition = partition?;
///     println!("{}: {} segments", partition.directory_name(), partition.segments().len());
/// }
/// # Ok::<(), kafka_segment::Error>(())
/// ```
#[derive(Clone)]
pub struct LogDir(Arc<Inner>);

struct Inner {
    path: PathBuf,
    checkpoints: [OnceLock<Option<OffsetCheckpoint>>; CheckpointKind::ALL.len()],
    has_broker_files: OnceLock<bool>,
    clean_shutdown: OnceLock<bool>,
}

impl LogDir {
    /// Opens a log directory. Nothing in it is read yet.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        fs::read_dir(path).map_err(|error| Error::io(error, path))?;
        Ok(Self::at(path.to_owned()))
    }

    pub(crate) fn at(path: PathBuf) -> Self {
        let (has_broker_files, clean_shutdown) = (OnceLock::new(), OnceLock::new());
        Self(Arc::new(Inner {
            path,
            checkpoints: Default::default(),
            has_broker_files,
            clean_shutdown,
        }))
    }

    /// The directory's path.
    pub fn path(&self) -> &Path {
        &self.0.path
    }

    /// Every name in the directory, partitions first and in order. No partition is opened.
    pub fn entries(&self) -> Result<Vec<LogDirEntry>> {
        let list = || -> std::io::Result<Vec<LogDirEntry>> {
            let classified = fs::read_dir(self.path())?.map(|entry| {
                let entry = entry?;
                let (path, kind) = (entry.path(), entry.file_type());
                let is_directory =
                    kind.is_ok_and(|kind| kind.is_dir() || (kind.is_symlink() && path.is_dir()));
                Ok(LogDirEntry {
                    kind: classify(entry.file_name(), is_directory),
                    path,
                })
            });
            classified.collect()
        };
        let mut entries = list().map_err(|error| Error::io(error, self.path()))?;
        entries.sort_unstable();
        Ok(entries)
    }

    /// The partitions in every state, each opened when the iterator reaches it.
    ///
    /// One that cannot be opened gives an error, and the rest still follow.
    pub fn partitions(&self) -> Result<impl Iterator<Item = Result<Partition>> + use<>> {
        let directory = self.clone();
        let entries = self
            .entries()?
            .into_iter()
            .filter(|entry| matches!(entry.kind, EntryKind::Partition(_)));
        Ok(entries.map(move |entry| directory.open_entry(&entry)))
    }

    /// Opens the partition of one of [`Self::entries`].
    pub fn open_entry(&self, entry: &LogDirEntry) -> Result<Partition> {
        self.open_listed(&entry.path)
    }

    pub(crate) fn open_listed(&self, path: &Path) -> Result<Partition> {
        Partition::open_in(self.clone(), path, path.file_name().unwrap_or_default())
            .map_err(Error::listed)
    }

    /// One of the checkpoint files. `None` if the directory does not have it.
    pub fn checkpoint(&self, kind: CheckpointKind) -> Result<Option<&OffsetCheckpoint>> {
        let cell = &self.0.checkpoints[kind as usize];
        if let Some(checkpoint) = cell.get() {
            return Ok(checkpoint.as_ref());
        }
        let checkpoint = optional(OffsetCheckpoint::read(self.path().join(kind.file_name())))?;
        Ok(cell.get_or_init(|| checkpoint).as_ref())
    }

    /// Whether a broker holds the directory's lock right now. The lock is never taken.
    pub fn is_broker_running(&self) -> bool {
        surroundings::lock_is_held(self.path())
    }

    /// Whether the last broker shut down cleanly. If not, it is running or it crashed.
    pub fn has_clean_shutdown_marker(&self) -> bool {
        *self
            .0
            .clean_shutdown
            .get_or_init(|| self.path().join(CLEAN_SHUTDOWN).exists())
    }

    pub(crate) fn has_broker_files(&self) -> bool {
        *self
            .0
            .has_broker_files
            .get_or_init(|| surroundings::has_broker_files(self.path()))
    }
}

fn classify(name: OsString, is_directory: bool) -> EntryKind {
    let name = name.to_str().unwrap_or_default();
    let settled = name.strip_suffix(".tmp").unwrap_or(name);
    if KAFKA_NAMES.contains(&settled)
        || CheckpointKind::ALL
            .iter()
            .any(|kind| kind.file_name() == settled)
    {
        EntryKind::Kafka
    } else if is_directory {
        PartitionName::parse(name).map_or(EntryKind::ForeignDirectory, EntryKind::Partition)
    } else {
        EntryKind::ForeignFile
    }
}

impl fmt::Debug for LogDir {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("LogDir").field(&self.path()).finish()
    }
}
