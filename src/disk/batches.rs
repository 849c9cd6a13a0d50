//! The iterators over one segment's batches and headers.

use std::fmt;
use std::iter::FusedIterator;
use std::path::Path;
use std::sync::Arc;

use super::content::{self, Content};
use super::cursor::Cursor;
use crate::format::batch::{Batch, Place, Storage};
use crate::format::checksum::Crc;
use crate::format::frame::{self, Fault};
use crate::{BatchHeader, Error, ErrorKind, OpenOptions, Result, Segment};

/// The batches of a segment or of a byte slice. It ends after an error.
///
/// Padding, and a batch that a running broker is still appending, end it without one.
pub struct Batches<'a> {
    /// What is left of a mapping or a slice. Empty if the file is read.
    rest: &'a [u8],
    /// The file position of the end of `rest`.
    end: u64,
    crc: Option<Crc>,
    path: Option<&'a Arc<Path>>,
    source: Source<'a>,
}

enum Source<'a> {
    Slice,
    Mapped(&'a Segment),
    Read(Box<Cursor>),
}

impl<'a> Batches<'a> {
    /// The batches in a byte slice, such as the records of a fetch response.
    pub fn from_slice(bytes: &'a [u8]) -> Self {
        Self::over_slice(bytes, OpenOptions::new())
    }

    pub(crate) fn over_slice(bytes: &'a [u8], options: OpenOptions) -> Self {
        Self {
            rest: bytes,
            end: bytes.len() as u64,
            crc: options.crc().map(|crc| crc.over_memory(bytes.len())),
            path: None,
            source: Source::Slice,
        }
    }

    /// Goes on from where `cursor` stands in `segment`.
    #[inline]
    pub(crate) fn resume(segment: &'a Segment, cursor: Cursor) -> Self {
        let (crc, path) = (cursor.crc, segment.shared_path());
        let (rest, source) = match segment.content() {
            Content::Memory(bytes) => (
                content::from(bytes, cursor.position()),
                Source::Mapped(segment),
            ),
            Content::File(_) => (&[][..], Source::Read(Box::new(cursor))),
        };
        Self {
            rest,
            end: segment.file_size(),
            crc,
            path,
            source,
        }
    }

    /// Where the next batch starts. Once the walk is over, where the intact batches end.
    pub fn position(&self) -> u64 {
        match &self.source {
            Source::Read(cursor) => cursor.position(),
            _ => self.end - self.rest.len() as u64,
        }
    }

    /// Lends each batch to `visit`, and stops at the first error of either.
    ///
    /// Where the file is read this saves a reference count a batch, which counts on small batches.
    #[inline(always)]
    pub fn lend<E: From<Error>>(
        self,
        visit: impl FnMut(&Batch<'_>) -> Result<(), E>,
    ) -> Result<(), E> {
        lend(self, Self::next_lent, visit)
    }

    /// As `next`, but the batch lives only until the next call.
    #[inline(always)]
    pub(crate) fn next_lent(&mut self) -> Option<Result<Batch<'_>>> {
        if !matches!(self.source, Source::Read(_)) {
            return self.next_in_memory();
        }
        let Source::Read(cursor) = &mut self.source else {
            return None;
        };
        Some(
            cursor
                .next_range()
                .transpose()?
                .map(|range| cursor.lend(range)),
        )
    }

    #[inline(always)]
    fn next_in_memory(&mut self) -> Option<Result<Batch<'a>>> {
        let (rest, position) = (self.rest, self.end - self.rest.len() as u64);
        match frame::split(rest, self.crc) {
            Ok(bytes) => {
                self.rest = &rest[bytes.len()..];
                let place = Place {
                    path: self.path,
                    position,
                };
                Some(Ok(Batch {
                    storage: Storage::Borrowed(bytes),
                    place,
                    crc: self.crc,
                }))
            }
            Err(_) if rest.is_empty() => None,
            Err(fault) => {
                (self.rest, self.end) = (&[], position);
                match self.source {
                    Source::Mapped(segment) => explain_mapped(segment, position).map(Err),
                    _ => Some(Err(explain_slice(rest, fault, position))),
                }
            }
        }
    }
}

#[inline(always)]
pub(super) fn lend<W, E: From<Error>>(
    mut walk: W,
    next: impl Fn(&mut W) -> Option<Result<Batch<'_>>>,
    mut visit: impl FnMut(&Batch<'_>) -> Result<(), E>,
) -> Result<(), E> {
    while let Some(batch) = next(&mut walk) {
        visit(&batch?)?;
    }
    Ok(())
}

#[cold]
fn explain_mapped(segment: &Segment, position: u64) -> Option<Error> {
    Cursor::new(segment, position).next_range().err()
}

#[cold]
fn explain_slice(rest: &[u8], fault: Fault, position: u64) -> Error {
    let length = rest.len() as u64;
    let kind = if frame::all_zero(rest) {
        ErrorKind::ZeroTail { length }
    } else {
        fault.kind(length)
    };
    Error::from(kind).at(position)
}

impl<'a> Iterator for Batches<'a> {
    type Item = Result<Batch<'a>>;

    #[inline(always)]
    fn next(&mut self) -> Option<Self::Item> {
        let Source::Read(cursor) = &mut self.source else {
            return self.next_in_memory();
        };
        Some(
            cursor
                .next_range()
                .transpose()?
                .map(|range| cursor.share(range, self.path)),
        )
    }
}

impl FusedIterator for Batches<'_> {}

impl fmt::Debug for Batches<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Batches")
            .field("path", &self.path)
            .field("position", &self.position())
            .finish()
    }
}

/// The batch headers of a segment, from [`Segment::headers`]. It ends as [`Batches`] does.
pub struct BatchHeaders(pub(crate) Cursor);

impl Iterator for BatchHeaders {
    type Item = Result<BatchHeader>;

    #[inline]
    fn next(&mut self) -> Option<Self::Item> {
        self.0.next_header().transpose()
    }
}

impl FusedIterator for BatchHeaders {}

impl fmt::Debug for BatchHeaders {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("BatchHeaders").field(&self.0).finish()
    }
}
