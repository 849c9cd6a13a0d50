//! One partition's directory.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use super::listing::Listing;
use super::log_dir::CheckpointKind;
use super::map::Stable;
use super::names::{
    FileKind, FileName, FileState, LEADER_EPOCHS, PARTITION_METADATA, PartitionName, PartitionState,
};
use super::{stat, surroundings};
use crate::error::optional;
use crate::files::{LeaderEpochCheckpoint, PartitionMetadata};
use crate::{Error, ErrorKind, KafkaId, LogDir, OpenOptions, Result, Segment, TimeMatch};

/// A segment of a partition that has not been opened.
#[derive(Clone, Debug)]
pub struct SegmentFile {
    pub(crate) name: FileName,
    pub(crate) path: Arc<Path>,
}

impl SegmentFile {
    /// The offset in the file's name.
    pub fn base_offset(&self) -> i64 {
        self.name.offset
    }

    /// The `.log` file.
    pub fn path(&self) -> &Path {
        &self.path
    }
}

/// Any file in a partition's directory.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct PartitionFile {
    /// The directory's path with the name added.
    pub path: PathBuf,
    /// The name taken apart, for a file that is named after an offset.
    pub name: Option<FileName>,
}

/// A partition: the names in its directory as they were when it was opened.
///
/// It holds no file open. Each walk opens one segment at a time, and lets go of it on passing it.
///
/// ```
/// use kafka_segment::{Partition, Scratch};
///
/// # let path = "testdata/incident/data/__cluster_metadata-0";
/// let partition = Partition::open(path)?;
/// let first = partition.find_time(1_700_000_000_000)?.expect("it has later records");
/// let mut scratch = Scratch::new();
/// for batch in partition.batches_from(first.offset) {
///     println!("{} records", batch?.records(&mut scratch)?.count());
/// }
/// # Ok::<(), kafka_segment::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Partition {
    path: PathBuf,
    directory_name: String,
    name: Option<PartitionName>,
    log_dir: LogDir,
    pub(crate) listing: Listing,
    segments: Vec<SegmentFile>,
    pub(crate) options: OpenOptions,
    stable: OnceLock<Option<Stable>>,
    /// A high watermark and the first transaction open there, which may take a walk over the whole log.
    pub(crate) first_open: OnceLock<(i64, Option<i64>)>,
}

impl Partition {
    /// Lists a partition's directory. Its checkpoints are looked for in the directory above.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        // `.` and `..` show neither the partition's name nor its log directory.
        let named = match path.file_name() {
            Some(_) => path.to_owned(),
            None => path
                .canonicalize()
                .map_err(|error| Error::io(error, path))?,
        };
        let log_dir = LogDir::at(surroundings::directory_of(&named).to_owned());
        Self::open_in(log_dir, path, named.file_name().unwrap_or_default())
    }

    /// The partition that a segment is in, and that segment. An index stands for its log.
    pub fn containing(segment: impl AsRef<Path>) -> Result<(Self, SegmentFile)> {
        let path = segment.as_ref();
        let partition = Self::open(surroundings::directory_of(path))?;
        let file = partition.segments[partition.position_of(path)?].clone();
        Ok((partition, file))
    }

    /// Where in [`Self::segments`] the one is that has this file's name. An index stands for its log.
    pub fn position_of(&self, file: impl AsRef<Path>) -> Result<usize> {
        let path = file.as_ref();
        let find = |name: FileName| {
            let at = self
                .segments
                .binary_search_by_key(&name.offset, SegmentFile::base_offset)
                .ok()?;
            (self.segments[at].name == name.with_kind(FileKind::Log)).then_some(at)
        };
        FileName::of_path(path).and_then(find).ok_or_else(|| {
            Error::invalid_input("this is not one of a partition's segments").in_file(path)
        })
    }

    /// Opens its segments with `options` from now on.
    #[must_use]
    pub fn with_options(self, options: OpenOptions) -> Self {
        Self {
            options,
            stable: OnceLock::new(),
            ..self
        }
    }

    pub(crate) fn open_in(log_dir: LogDir, path: &Path, name: &OsStr) -> Result<Self> {
        let listing = Listing::read(path)?;
        let directory_name = name.to_string_lossy().into_owned();
        Ok(Self {
            path: path.to_owned(),
            name: PartitionName::parse(&directory_name),
            directory_name,
            log_dir,
            segments: segment_files(path, &listing),
            listing,
            options: OpenOptions::new(),
            stable: OnceLock::new(),
            first_open: OnceLock::new(),
        })
    }

    /// The directory's path.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// The directory's own name, with any suffix.
    pub fn directory_name(&self) -> &str {
        &self.directory_name
    }

    /// Topic, number and state. `None` if the directory is not named as Kafka would name it.
    pub fn name(&self) -> Option<&PartitionName> {
        self.name.as_ref()
    }

    /// The directory above.
    pub fn log_dir(&self) -> &LogDir {
        &self.log_dir
    }

    /// The segments of the log, oldest first. The last one is the active segment.
    ///
    /// Files with a suffix are left out, except a `.swap` that has already displaced its sources.
    pub fn segments(&self) -> &[SegmentFile] {
        &self.segments
    }

    /// Every file in the directory, Kafka's or not.
    pub fn files(&self) -> impl Iterator<Item = PartitionFile> {
        let named = self
            .listing
            .named
            .iter()
            .map(|name| (self.path_of(*name), Some(*name)));
        let others = self.listing.others.iter().map(|name| {
            (
                self.path.join(name),
                name.to_str().and_then(FileName::parse),
            )
        });
        named
            .chain(others)
            .map(|(path, name)| PartitionFile { path, name })
    }

    /// The bytes in all of the directory's files. Sparse indexes count for the blocks that they take.
    pub fn disk_usage(&self) -> Result<u64> {
        self.files().try_fold(0, |total: u64, file| {
            let metadata = optional(
                file.path
                    .symlink_metadata()
                    .map_err(|error| Error::io(error, &file.path)),
            )?;
            Ok(total + metadata.as_ref().map_or(0, stat::size_on_disk))
        })
    }

    /// Opens one of [`Self::segments`]. If it has vanished, the error is [`ErrorKind::Gone`].
    pub fn open_segment(&self, file: &SegmentFile) -> Result<Segment> {
        let stable = self.stable.get_or_init(|| {
            let may_map = self.options.allow_mapping
                && !self.listing.has_links
                && !self.log_dir.has_broker_files();
            may_map.then(|| Stable::in_directory(&self.path)).flatten()
        });
        Segment::open_with(file.path.clone(), self.options, *stable).map_err(Error::listed)
    }

    /// Opens a segment for a few bytes, which are cheaper to read than to map.
    pub(crate) fn peek_segment(&self, file: &SegmentFile) -> Result<Segment> {
        Segment::open_with(file.path.clone(), self.options, None).map_err(Error::listed)
    }

    /// The id in `partition.metadata`. `None` if there is no such file, as before Kafka 2.8.
    pub fn topic_id(&self) -> Result<Option<KafkaId>> {
        let metadata = optional(PartitionMetadata::read(self.path.join(PARTITION_METADATA)))?;
        Ok(metadata.map(|metadata| metadata.topic_id))
    }

    /// The `leader-epoch-checkpoint`, if there is one.
    pub fn leader_epochs(&self) -> Result<Option<LeaderEpochCheckpoint>> {
        optional(LeaderEpochCheckpoint::read(self.path.join(LEADER_EPOCHS)))
    }

    /// This partition's entry in one of the log directory's checkpoints.
    ///
    /// A `-delete` or `-stray` directory has none: an entry of that name is another log's.
    pub fn checkpointed(&self, kind: CheckpointKind) -> Result<Option<i64>> {
        let Some(name) = self.checkpoint_name() else {
            return Ok(None);
        };
        Ok(self
            .log_dir
            .checkpoint(kind)?
            .and_then(|offsets| offsets.get(&name.topic, name.partition)))
    }

    fn checkpoint_name(&self) -> Option<&PartitionName> {
        let listed = |name: &&PartitionName| {
            matches!(name.state, PartitionState::Live | PartitionState::Future)
        };
        self.name()
            .filter(listed)
            .filter(|name| !name.is_metadata_log())
    }

    /// The first offset that consumers may read. Earlier records can still be on disk.
    pub fn log_start_offset(&self) -> Result<i64> {
        self.log_start_from(self.segments.first().map_or(0, SegmentFile::base_offset))
    }

    pub(crate) fn log_start_from(&self, first_base: i64) -> Result<i64> {
        Ok(self
            .checkpointed(CheckpointKind::LogStart)?
            .map_or(first_base, |start| start.max(first_base)))
    }

    /// The offset that the next record would get. A torn last batch does not count.
    pub fn log_end_offset(&self) -> Result<i64> {
        let Some(last) = self.segments.last() else {
            return self.log_start_offset();
        };
        let summary = self.peek_segment(last)?.summary()?;
        match summary.damage {
            Some(error)
                if !matches!(
                    error.kind(),
                    ErrorKind::TornTail { .. } | ErrorKind::ZeroTail { .. }
                ) =>
            {
                Err(error)
            }
            _ => Ok(summary.next_offset.unwrap_or(last.base_offset())),
        }
    }

    /// The high watermark that a broker would load. `None` if no checkpoint file speaks for this log.
    ///
    /// A file that lacks the partition means the log start, as it does to Kafka.
    pub fn high_watermark(&self) -> Result<Option<i64>> {
        self.high_watermark_within(self.log_start_offset()?, self.log_end_offset()?)
    }

    pub(crate) fn high_watermark_within(&self, start: i64, end: i64) -> Result<Option<i64>> {
        if self.checkpoint_name().is_none()
            || self
                .log_dir
                .checkpoint(CheckpointKind::HighWatermark)?
                .is_none()
        {
            return Ok(None);
        }
        Ok(Some(
            self.checkpointed(CheckpointKind::HighWatermark)?
                .unwrap_or(0)
                .max(start)
                .min(end),
        ))
    }

    /// The first record from the log start on whose timestamp is at or after `timestamp`.
    ///
    /// It agrees with Kafka wherever Kafka finds a record. Kafka tries one segment only, and so
    /// finds nothing behind a segment without timestamps; this goes on to the next.
    pub fn find_time(&self, timestamp: i64) -> Result<Option<TimeMatch>> {
        self.find_time_from(timestamp, self.log_start_offset()?)
    }

    /// As [`Self::find_time`], but among the records from `offset` on, wherever the log starts.
    pub fn find_time_from(&self, timestamp: i64, offset: i64) -> Result<Option<TimeMatch>> {
        for file in self.segments_from(offset) {
            let segment = self.peek_segment(file)?;
            let summary = segment.summary()?;
            if summary.damage.is_none() && timestamp >= 0 && summary.max_timestamp < Some(timestamp)
            {
                continue;
            }
            if let Some(found) = segment.find_time_from(timestamp, offset)? {
                return Ok(Some(found));
            }
        }
        Ok(None)
    }

    /// The segments from the one that would hold `offset`.
    pub(crate) fn segments_from(&self, offset: i64) -> &[SegmentFile] {
        let after = self
            .segments
            .partition_point(|file| file.base_offset() <= offset);
        &self.segments[after.saturating_sub(1)..]
    }

    pub(crate) fn path_of(&self, name: FileName) -> PathBuf {
        self.path.join(name.to_string())
    }
}

/// The log's segments. Once the cleaner has removed a source, its `.swap` is the only copy.
fn segment_files(directory: &Path, listing: &Listing) -> Vec<SegmentFile> {
    let file = |name: FileName| SegmentFile {
        name,
        path: directory.join(name.to_string()).into(),
    };
    let mut segments: Vec<SegmentFile> = listing.logs().map(file).collect();
    for swap in listing.of(FileKind::Log, FileState::Swap) {
        if listing.contains(FileName {
            state: FileState::Live,
            ..swap
        }) {
            continue;
        }
        let swap = file(swap);
        // If it cannot be read now, the walk that reaches it says why.
        let summary = Segment::open_with(swap.path.clone(), OpenOptions::new(), None)
            .and_then(|log| log.summary());
        let end = summary
            .ok()
            .and_then(|summary| summary.next_offset)
            .unwrap_or(swap.base_offset());
        segments.retain(|source| !(swap.base_offset()..end).contains(&source.base_offset()));
        segments.insert(
            segments.partition_point(|other| other.base_offset() < swap.base_offset()),
            swap,
        );
    }
    segments
}
