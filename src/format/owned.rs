//! Batches and records that own a share of their bytes.

use std::fmt;
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use bytes::Bytes;

use super::batch::{Batch, Place, Storage};
use super::checksum::Crc;
use super::present;
use super::record::{Headers, Record};
use super::records::Decoder;
use crate::{BatchHeader, Result, Scratch};

/// A batch that is `Send + 'static`. It keeps its file's mapping, or its read buffer, alive.
#[derive(Clone)]
pub struct OwnedBatch {
    pub(crate) bytes: Bytes,
    pub(crate) path: Option<Arc<Path>>,
    pub(crate) position: u64,
    pub(crate) crc: Option<Crc>,
}

impl OwnedBatch {
    /// The borrowed form, which has the header and the records.
    #[inline]
    pub fn as_batch(&self) -> Batch<'_> {
        let place = Place {
            path: self.path.as_ref(),
            position: self.position,
        };
        Batch {
            storage: Storage::Borrowed(&self.bytes),
            place,
            crc: self.crc,
        }
    }

    /// The header: offsets, timestamps, producer and flags.
    #[inline]
    pub fn header(&self) -> BatchHeader {
        self.as_batch().header()
    }

    /// The batch exactly as it is stored.
    #[inline]
    pub fn into_bytes(self) -> Bytes {
        self.bytes
    }
}

impl fmt::Debug for OwnedBatch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("OwnedBatch").field(&self.header()).finish()
    }
}

/// One batch being handed out as owned records.
#[derive(Default)]
pub(crate) struct Payload {
    bytes: Bytes,
    /// Where the payload starts in `bytes`, and the part of it that has not been decoded.
    start: usize,
    rest: Range<usize>,
    decoder: Decoder,
    position: u64,
}

impl Payload {
    /// Starts on `batch`, which lies inside `buffer`. Only a decompressed payload is copied.
    #[inline]
    pub(crate) fn load(
        &mut self,
        batch: &Batch<'_>,
        buffer: &Bytes,
        scratch: &mut Scratch,
    ) -> Result<()> {
        let records = batch.records(scratch)?;
        if batch.header().codec_id() != 0 {
            self.bytes = Bytes::copy_from_slice(records.rest);
            self.rest = 0..self.bytes.len();
        } else {
            if self.bytes.as_ptr_range() != buffer.as_ptr_range() {
                self.bytes = buffer.clone();
            }
            self.rest = range_in(buffer, records.rest);
        }
        (self.start, self.decoder) = (self.rest.start, records.decoder);
        self.position = batch.place.position;
        Ok(())
    }

    /// Lets go of the buffer, so that a reader can use it again.
    pub(crate) fn release(&mut self) {
        *self = Self::default();
    }

    #[inline(always)]
    pub(crate) fn next(&mut self, path: Option<&Arc<Path>>) -> Result<Option<OwnedRecord>> {
        let mut rest = &self.bytes[self.rest.clone()];
        let payload_position = self.rest.start - self.start;
        let decoded = self.decoder.next(&mut rest);
        self.rest.start = self.rest.end - rest.len();
        match decoded {
            Ok(record) => Ok(record.map(|record| OwnedRecord::sharing(&self.bytes, record))),
            Err(flaw) => Err(Place {
                path,
                position: self.position,
            }
            .flawed(payload_position, flaw)),
        }
    }
}

impl fmt::Debug for Payload {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Payload")
            .field("bytes_left", &self.rest.len())
            .finish_non_exhaustive()
    }
}

#[inline(always)]
fn range_in(whole: &[u8], part: &[u8]) -> Range<usize> {
    let start = part.as_ptr().addr().wrapping_sub(whole.as_ptr().addr());
    start..start.wrapping_add(part.len())
}

/// A record that is `Send + 'static`, for the price of a reference count.
///
/// It keeps the whole mapping or buffer that it came from alive, and with a mapping the disk
/// space of a deleted segment. [`OwnedRecord::from`] a [`Record`] makes a copy that holds nothing else.
#[derive(Clone)]
pub struct OwnedRecord {
    bytes: Bytes,
    offset: i64,
    timestamp: i64,
    key: Option<Range<usize>>,
    value: Option<Range<usize>>,
    headers: Range<usize>,
    header_count: u32,
}

impl OwnedRecord {
    #[inline(always)]
    fn sharing(bytes: &Bytes, record: Record<'_>) -> Self {
        let Headers { encoded, remaining } = record.headers;
        Self {
            bytes: bytes.clone(),
            offset: record.offset,
            timestamp: record.timestamp,
            key: record.key.map(|key| range_in(bytes, key)),
            value: record.value.map(|value| range_in(bytes, value)),
            headers: if remaining == 0 {
                0..0
            } else {
                range_in(bytes, encoded)
            },
            header_count: remaining,
        }
    }

    /// The borrowed form.
    #[inline]
    pub fn as_record(&self) -> Record<'_> {
        Record {
            offset: self.offset,
            timestamp: self.timestamp,
            key: self.key(),
            value: self.value(),
            headers: self.headers(),
            message: None,
        }
    }

    /// See [`Record::offset`].
    #[inline]
    pub fn offset(&self) -> i64 {
        self.offset
    }

    /// See [`Record::timestamp`].
    #[inline]
    pub fn timestamp(&self) -> Option<i64> {
        present(self.timestamp)
    }

    /// See [`Record::key`].
    #[inline]
    pub fn key(&self) -> Option<&[u8]> {
        self.key.clone().map(|range| &self.bytes[range])
    }

    /// See [`Record::value`].
    #[inline]
    pub fn value(&self) -> Option<&[u8]> {
        self.value.clone().map(|range| &self.bytes[range])
    }

    /// See [`Record::headers`].
    #[inline]
    pub fn headers(&self) -> Headers<'_> {
        Headers {
            encoded: &self.bytes[self.headers.clone()],
            remaining: self.header_count,
        }
    }

    /// The key as a share of the same buffer.
    #[inline]
    pub fn key_bytes(&self) -> Option<Bytes> {
        self.key.clone().map(|range| self.bytes.slice(range))
    }

    /// The value as a share of the same buffer.
    #[inline]
    pub fn value_bytes(&self) -> Option<Bytes> {
        self.value.clone().map(|range| self.bytes.slice(range))
    }
}

impl From<Record<'_>> for OwnedRecord {
    /// Copies the record into a buffer of its own.
    fn from(record: Record<'_>) -> Self {
        let (key, value) = (
            record.key.unwrap_or_default(),
            record.value.unwrap_or_default(),
        );
        let bytes = Bytes::from([key, value, record.headers.encoded].concat());
        let (key, rest) = bytes.split_at(key.len());
        let (value, encoded) = rest.split_at(value.len());
        let copy = Record {
            key: record.key.and(Some(key)),
            value: record.value.and(Some(value)),
            headers: Headers {
                encoded,
                ..record.headers
            },
            ..record
        };
        Self::sharing(&bytes, copy)
    }
}

impl fmt::Debug for OwnedRecord {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Owned").field(&self.as_record()).finish()
    }
}
