//! One `.log` file.

use std::fmt;
use std::path::Path;
use std::sync::{Arc, OnceLock};

use bytes::Bytes;

use super::content::Content;
use super::cursor::Cursor;
use super::map::Stable;
use super::names::{FileKind, FileName};
use super::stat::Stat;
use super::{pieces, surroundings};
use crate::error::optional;
use crate::format::checksum::Checksum;
use crate::format::frame::{self, Frame};
use crate::{
    BatchHeaders, Batches, Error, ErrorKind, Index, IndexEntry, OffsetIndex, OpenOptions,
    OwnedBatches, OwnedRecords, Result, TimeIndex,
};

/// A segment: a `.log` file, and the indexes beside it if there are any.
///
/// It also opens any other file of batches, such as a KRaft snapshot. Clones share the open file.
///
/// ```
/// use kafka_segment::Segment;
///
/// # let path = "testdata/incident/data/__cluster_metadata-0/00000000000000000000.log";
/// let segment = Segment::open(path)?;
/// let mut bytes = 0;
/// for header in segment.headers() {
///     bytes += header?.size();
/// }
/// assert_eq!(bytes, segment.file_size());
/// # Ok::<(), kafka_segment::Error>(())
/// ```
#[derive(Clone)]
pub struct Segment(Arc<Inner>);

struct Inner {
    path: Option<Arc<Path>>,
    name: Option<FileName>,
    content: Content,
    stat: Stat,
    options: OpenOptions,
    stable: Option<Stable>,
    /// The `.index` and the `.timeindex`, once mapped. Read ones are opened for each use, and hold no descriptor.
    mapped_indexes: [OnceLock<Bytes>; 2],
}

impl Segment {
    /// Opens a segment. No record is read yet.
    ///
    /// A copy or a backup is mapped. Inside a directory that a broker runs on or could start on,
    /// the file is read instead, because a broker shrinks files and that would kill the process.
    /// So is a small file among hundreds of others, where finding that out would take longer.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        OpenOptions::new().open(path)
    }

    /// A segment held in memory. It has no indexes and no modification time.
    pub fn from_bytes(bytes: impl Into<Bytes>) -> Self {
        let bytes = bytes.into();
        Self(Arc::new(Inner {
            path: None,
            name: None,
            stat: Stat {
                length: bytes.len() as u64,
                modified: 0,
            },
            content: Content::Memory(bytes),
            options: OpenOptions::new(),
            stable: None,
            mapped_indexes: Default::default(),
        }))
    }

    pub(crate) fn open_with(
        path: Arc<Path>,
        options: OpenOptions,
        stable: Option<Stable>,
    ) -> Result<Self> {
        let (content, stat) = Content::open(&path, stable)?;
        let name = FileName::of_path(&path);
        Ok(Self(Arc::new(Inner {
            path: Some(path),
            name,
            content,
            stat,
            options,
            stable,
            mapped_indexes: Default::default(),
        })))
    }

    /// The path that it was opened by.
    pub fn path(&self) -> Option<&Path> {
        self.0.path.as_deref()
    }

    /// The offset in the file's name. `None` if it is not named like a segment.
    pub fn base_offset(&self) -> Option<i64> {
        self.0
            .name
            .filter(|name| name.kind == FileKind::Log)
            .map(|name| name.offset)
    }

    /// The file's length when it was opened, padding included.
    pub fn file_size(&self) -> u64 {
        self.0.stat.length
    }

    /// When the file had last been modified as it was opened, in epoch milliseconds.
    pub fn modified(&self) -> Option<i64> {
        self.0.path.is_some().then_some(self.0.stat.modified)
    }

    /// Whether the bytes are mapped or in memory, rather than read.
    pub fn is_mapped(&self) -> bool {
        matches!(self.0.content, Content::Memory(_))
    }

    /// The batches, with their checksums verified.
    #[inline]
    pub fn batches(&self) -> Batches<'_> {
        self.batches_at(0)
    }

    /// The batches from a byte position on, which must be the start of one.
    #[inline]
    pub fn batches_at(&self, position: u64) -> Batches<'_> {
        Batches::resume(self, Cursor::new(self, position))
    }

    /// The batch headers alone. Nothing is decompressed, and no checksum is verified.
    pub fn headers(&self) -> BatchHeaders {
        self.headers_at(0)
    }

    /// The batch headers from a byte position on, which must be the start of a batch.
    pub fn headers_at(&self, position: u64) -> BatchHeaders {
        BatchHeaders(Cursor::new(self, position))
    }

    /// The batches in a form that is `Send + 'static`.
    pub fn owned_batches(&self) -> OwnedBatches {
        OwnedBatches(Cursor::new(self, 0))
    }

    /// The data records in a form that is `Send + 'static`. Control records are left out.
    pub fn owned_records(&self) -> OwnedRecords {
        OwnedRecords::new(Cursor::new(self, 0))
    }

    /// The `.index` beside the log, mapped or read like it. `None` if there is none.
    pub fn offset_index(&self) -> Result<Option<OffsetIndex>> {
        self.index(FileKind::OffsetIndex)
    }

    /// The `.timeindex` beside the log, mapped or read like it. `None` if there is none.
    pub fn time_index(&self) -> Result<Option<TimeIndex>> {
        self.index(FileKind::TimeIndex)
    }

    fn index<E: IndexEntry>(&self, kind: FileKind) -> Result<Option<Index<E>>> {
        let Some((directory, name)) = self
            .location()
            .filter(|(_, name)| name.kind == FileKind::Log)
        else {
            return Ok(None);
        };
        let mapped = &self.0.mapped_indexes[usize::from(kind == FileKind::TimeIndex)];
        if let Some(bytes) = mapped.get() {
            return Ok(Some(Index::from_bytes(bytes.clone(), name.offset)));
        }
        let path = directory.join(name.with_kind(kind).to_string());
        let stable = self.0.stable.filter(|_| !path.is_symlink());
        let index = optional(Index::open_with(path, name.offset, stable))?;
        if let Some(bytes) = index.as_ref().and_then(Index::mapped_bytes) {
            mapped.get_or_init(|| bytes.clone());
        }
        Ok(index)
    }

    /// Copies raw bytes from `position` into `buffer`. The count falls short only at the file's end.
    pub fn read_at(&self, buffer: &mut [u8], position: u64) -> Result<usize> {
        let read = self.0.content.read_at(buffer, position, u64::MAX);
        read.map_err(|error| self.locate(ErrorKind::Io(error).into(), position))
    }

    /// The checksums of the batch at `position`, in little memory. `None` if it is not all there.
    pub(crate) fn checksum_in_pieces(&self, position: u64) -> Result<Option<Checksum>> {
        let mut head = [0; frame::HEADER];
        self.read_at(&mut head, position)?;
        let Ok(frame) = Frame::measure(&head) else {
            return Ok(None);
        };
        pieces::checksum(frame, (&head, position), |buffer, at| {
            self.read_at(buffer, at)
        })
    }

    /// The directory, and the name if it is one of Kafka's.
    pub(crate) fn location(&self) -> Option<(&Path, FileName)> {
        Some((surroundings::directory_of(self.path()?), self.0.name?))
    }

    #[inline(always)]
    pub(crate) fn shared_path(&self) -> Option<&Arc<Path>> {
        self.0.path.as_ref()
    }

    #[inline(always)]
    pub(crate) fn content(&self) -> &Content {
        &self.0.content
    }

    pub(crate) fn options(&self) -> OpenOptions {
        self.0.options
    }

    pub(crate) fn stat(&self) -> Stat {
        self.0.stat
    }

    pub(crate) fn current_stat(&self) -> Result<Stat> {
        match &self.0.content {
            Content::Memory(_) => Ok(self.0.stat),
            Content::File(file) => Stat::of(file).map_err(|error| ErrorKind::Io(error).into()),
        }
    }

    /// Whether the path still leads to a file of the length and time that were opened.
    pub(crate) fn is_settled(&self) -> bool {
        self.path().is_none_or(|path| {
            super::content::open(path).is_ok_and(|(_, stat)| stat == self.0.stat)
        })
    }

    /// Adds this file and `position` to an error.
    pub(crate) fn locate(&self, error: Error, position: u64) -> Error {
        match self.path() {
            Some(path) => error.at(position).in_file(path),
            None => error.at(position),
        }
    }
}

impl fmt::Debug for Segment {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Segment")
            .field("path", &self.path())
            .field("file_size", &self.file_size())
            .field("mapped", &self.is_mapped())
            .finish()
    }
}
