//! Choices made when a segment or a partition is opened.

use std::io::Read;
use std::path::Path;

use super::map::Stable;

use crate::format::checksum::Crc;
use crate::{BatchStream, Batches, Result, Scratch, Segment};

/// How to open segments, for when the defaults of [`Segment::open`] will not do.
/// A partition takes them through [`Partition::with_options`](crate::Partition::with_options).
///
/// ```
/// # let path = "testdata/incident/data/__cluster_metadata-0/00000000000000000000.log";
/// let segment = kafka_segment::OpenOptions::new().verify_checksums(false).open(path)?;
/// for batch in segment.batches() {
///     assert!(batch?.checksum().is_valid());
/// }
/// # Ok::<(), kafka_segment::Error>(())
/// ```
#[derive(Clone, Copy, Debug)]
#[must_use]
pub struct OpenOptions {
    verify_checksums: bool,
    pub(crate) allow_mapping: bool,
    pub(crate) batch_limit: usize,
}

impl OpenOptions {
    /// Checksums on, mapping where it is safe, and batches of up to 256 MiB.
    pub fn new() -> Self {
        Self {
            verify_checksums: true,
            allow_mapping: true,
            batch_limit: Scratch::DEFAULT_LIMIT,
        }
    }

    /// Whether a batch with a wrong checksum is an error.
    pub fn verify_checksums(self, verify_checksums: bool) -> Self {
        Self {
            verify_checksums,
            ..self
        }
    }

    /// Turn this off for a disk that may be failing, or for files that something other than a
    /// broker may shrink: a read returns an error where a mapping kills the process.
    pub fn allow_mapping(self, allow_mapping: bool) -> Self {
        Self {
            allow_mapping,
            ..self
        }
    }

    /// The largest batch to read into memory. It also limits decompression wherever the caller
    /// lends no [`Scratch`].
    pub fn batch_limit(self, batch_limit: usize) -> Self {
        Self {
            batch_limit,
            ..self
        }
    }

    /// As [`Segment::open`].
    pub fn open(&self, path: impl AsRef<Path>) -> Result<Segment> {
        let path = path.as_ref();
        let stable = self.allow_mapping.then(|| Stable::for_file(path));
        Segment::open_with(path.into(), *self, stable.flatten())
    }

    /// As [`Batches::from_slice`].
    pub fn slice<'a>(&self, bytes: &'a [u8]) -> Batches<'a> {
        Batches::over_slice(bytes, *self)
    }

    /// As [`BatchStream::new`].
    pub fn stream<R: Read>(&self, reader: R) -> BatchStream<R> {
        BatchStream::with_options(reader, *self)
    }

    pub(crate) fn crc(&self) -> Option<Crc> {
        self.verify_checksums.then(Crc::detect)
    }

    pub(crate) fn scratch(&self) -> Scratch {
        Scratch::with_limit(self.batch_limit)
    }
}

impl Default for OpenOptions {
    fn default() -> Self {
        Self::new()
    }
}
