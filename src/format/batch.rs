//! A whole batch, and the way into its records.

use std::fmt;
use std::path::Path;
use std::sync::Arc;

use bytes::Bytes;

use super::checksum::{Checksum, Crc};
use super::frame::{self, Frame};
use super::header::BatchHeader;
use super::record::Flaw;
use super::records::{Decoder, Records};
use super::{legacy, prefetch};
use crate::{Codec, Error, ErrorKind, Result, Scratch};

/// Where a batch lies, for error messages.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Place<'a> {
    pub(crate) path: Option<&'a Arc<Path>>,
    pub(crate) position: u64,
}

impl Place<'_> {
    #[cold]
    pub(crate) fn error(self, kind: ErrorKind) -> Error {
        let error = Error::from(kind).at(self.position);
        match self.path {
            Some(path) => error.in_file(path),
            None => error,
        }
    }

    #[inline]
    pub(crate) fn check_order(self, previous: &BatchHeader, header: &BatchHeader) -> Result<()> {
        let (previous, found) = (previous.last_offset(), header.offset);
        if found > previous {
            Ok(())
        } else {
            Err(self.error(ErrorKind::OffsetsGoBack { previous, found }))
        }
    }

    #[inline(always)]
    pub(crate) fn flawed(self, payload_position: usize, reason: Flaw) -> Error {
        #[cold]
        fn build(path: Option<&Arc<Path>>, position: u64, at: usize, reason: Flaw) -> Error {
            Place { path, position }.error(ErrorKind::MalformedRecord {
                payload_position: at,
                reason,
            })
        }
        // Passing the fields one by one lets the caller keep its iterator in registers.
        build(self.path, self.position, payload_position, reason)
    }
}

#[derive(Clone)]
pub(crate) enum Storage<'a> {
    Borrowed(&'a [u8]),
    Shared(Bytes),
}

/// One batch of records: a slice of a mapped file, or a share of the buffer that it was read into.
///
/// ```
/// # use kafka_segment::{Scratch, Segment};
/// # let path = "testdata/incident/data/__cluster_metadata-0/00000000000000000000.log";
/// let segment = Segment::open(path)?;
/// let batch = segment.batches().next().expect("the segment is not empty")?;
/// assert_eq!(batch.header().base_offset(), Some(0));
/// assert!(batch.records(&mut Scratch::new())?.count() > 0);
/// # Ok::<(), kafka_segment::Error>(())
/// ```
#[derive(Clone)]
pub struct Batch<'a> {
    pub(crate) storage: Storage<'a>,
    pub(crate) place: Place<'a>,
    /// `None` if the caller opted out of checksums.
    pub(crate) crc: Option<Crc>,
}

impl Batch<'_> {
    /// The batch exactly as it is stored.
    #[inline(always)]
    pub fn as_bytes(&self) -> &[u8] {
        match &self.storage {
            Storage::Borrowed(bytes) => bytes,
            Storage::Shared(bytes) => bytes,
        }
    }

    /// The header: offsets, timestamps, producer and flags.
    #[inline(always)]
    pub fn header(&self) -> BatchHeader {
        BatchHeader::parse(self.as_bytes(), self.place.position)
    }

    /// The file that the batch is in, unless it came from memory or a stream.
    #[inline]
    pub fn path(&self) -> Option<&Path> {
        self.place.path.map(|path| &**path)
    }

    /// Computes the checksum, for a batch that was read without verifying it.
    pub fn checksum(&self) -> Checksum {
        let bytes = self.as_bytes();
        let frame = Frame {
            size: bytes.len(),
            magic: self.header().magic() as u8,
        };
        frame.checksum(bytes, Crc::detect())
    }

    /// Checks that this batch starts after `previous`. If not, the offset of either is damaged.
    ///
    /// The iterators take offsets as they are stored, as Kafka does.
    #[inline]
    pub fn check_follows(&self, previous: &BatchHeader) -> Result<()> {
        self.place.check_order(previous, &self.header())
    }

    /// The records, decompressed into `scratch` if need be. Nothing else is copied or allocated.
    ///
    /// A control batch gives its control records; see [`BatchHeader::is_control`].
    /// A record lives only until the scratch is lent again:
    ///
    /// ```compile_fail,E0499
    /// # fn keep(first: kafka_segment::Batch, second: kafka_segment::Batch) -> kafka_segment::Result<()> {
    /// let mut scratch = kafka_segment::Scratch::new();
    /// let kept = first.records(&mut scratch)?.next();
    /// second.records(&mut scratch)?;
    /// drop(kept);
    /// # Ok(()) }
    /// ```
    #[inline(always)]
    pub fn records<'r>(&'r self, scratch: &'r mut Scratch) -> Result<Records<'r>> {
        let (bytes, header) = (self.as_bytes(), self.header());
        let (payload, base_offset) = match (header.codec_id(), header.magic()) {
            (0, 2) => (&bytes[frame::HEADER..], header.offset),
            (0, _) => (bytes, 0),
            _ => unpack(
                bytes,
                self.place.path,
                self.place.position,
                self.crc,
                scratch,
            )?,
        };
        Ok(Records::new(
            payload,
            Decoder::new(
                &header,
                base_offset,
                prefetch::distance(bytes, payload, header.count),
            ),
            self.place,
        ))
    }
}

/// The decompressed payload, and what to add to the offsets in it.
#[inline(never)]
fn unpack<'r>(
    bytes: &[u8],
    path: Option<&Arc<Path>>,
    position: u64,
    crc: Option<Crc>,
    scratch: &'r mut Scratch,
) -> Result<(&'r [u8], i64)> {
    let (place, header) = (
        Place { path, position },
        BatchHeader::parse(bytes, position),
    );
    let codec = header
        .codec()
        .ok_or_else(|| place.error(ErrorKind::UnknownCodec(header.codec_id())))?;
    let compressed = match header.magic() {
        2 if header.count == 0 && bytes.len() == frame::HEADER => return Ok((&[], header.offset)),
        2 => &bytes[frame::HEADER..],
        _ if codec == Codec::Zstd => return Err(place.flawed(0, &"zstd needs magic 2")),
        _ => legacy::wrapped(bytes).map_err(|flaw| place.flawed(0, flaw))?,
    };
    let payload = scratch
        .decompress(codec, header.magic(), compressed)
        .map_err(|kind| place.error(kind))?;
    let base_offset = match header.magic() {
        2 => header.offset,
        _ => legacy::offset_shift(&header, payload, crc)
            .map_err(|(position, flaw)| place.flawed(position, flaw))?,
    };
    Ok((payload, base_offset))
}

impl fmt::Debug for Batch<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Batch").field(&self.header()).finish()
    }
}
