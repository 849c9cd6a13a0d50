//! The walk from batch to batch of one segment, which every iterator rests on.

mod refill;

use std::ops::Range;

use super::content::Content;
use super::page_cache::CacheGuard;
use super::segment::Segment;
use super::tail;
use super::window::Window;
use crate::format::batch::{Batch, Place, Storage};
use crate::format::checksum::Crc;
use crate::format::frame::{self, Fault, Frame};
use crate::{BatchHeader, Result};

/// Small enough to stay in the CPU's cache, large enough to hide the system call.
pub(crate) const READ_SIZE: usize = 256 << 10;
/// The first read: about what lies between two index entries.
const FIRST_READ: usize = 8 << 10;
/// Above this size a header walk does better to jump from header to header.
const WORTH_SKIPPING: usize = 4 << 10;
/// The bytes that identify a batch: its offset, length and checksum.
const IDENTITY: usize = 21;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Depth {
    Headers,
    Batches,
}

/// A batch that was passed, to be found unchanged later.
#[derive(Clone, Copy, Debug)]
struct Anchor {
    position: u64,
    identity: [u8; IDENTITY],
}

pub(crate) struct Cursor {
    pub(crate) segment: Segment,
    pub(crate) window: Window,
    /// The file position of the window's buffer. It wraps if that lies before the file's start.
    origin: u64,
    pub(crate) crc: Option<Crc>,
    /// Where the batch that was passed last starts in the buffer, while it is there.
    passed: Option<usize>,
    anchor: Option<Anchor>,
    length: u64,
    read_size: usize,
    reads: u64,
    /// Whether the window reaches the end of the file.
    at_end: bool,
    finished: bool,
    cache: CacheGuard,
}

impl Cursor {
    pub(crate) fn new(segment: &Segment, position: u64) -> Self {
        let mut cursor = Self {
            segment: segment.clone(),
            window: Window::default(),
            origin: position,
            crc: segment.options().crc(),
            passed: None,
            anchor: None,
            length: segment.file_size(),
            read_size: FIRST_READ,
            reads: 0,
            at_end: false,
            finished: false,
            cache: CacheGuard::default(),
        };
        if let Content::Memory(bytes) = segment.content() {
            let start = position.min(bytes.len() as u64) as usize;
            cursor.window = Window {
                buffer: bytes.clone(),
                start,
                end: bytes.len(),
            };
            (cursor.origin, cursor.at_end) = (0, true);
            cursor.crc = cursor.crc.map(|crc| crc.over_memory(bytes.len()));
        }
        cursor
    }

    /// A cursor at `position` and the header there, if the bytes look like one. That is all it reads.
    pub(crate) fn probe(segment: &Segment, position: u64) -> Option<(Self, BatchHeader)> {
        let mut cursor = Self::new(segment, position);
        if !segment.is_mapped() {
            cursor.read_size = frame::HEADER;
            cursor.read(frame::HEADER).ok()?;
            cursor.read_size = FIRST_READ;
        }
        if cursor.examine(Depth::Headers).is_err() {
            // The file may have grown since it was opened.
            cursor.length = segment.current_stat().ok()?.length;
            cursor.examine(Depth::Headers).ok()?;
        }
        let head = cursor.window.unread();
        let header = BatchHeader::parse(head, position);
        cursor.anchor = Some(Anchor {
            position,
            identity: tail::head(head),
        });
        Some((cursor, header))
    }

    /// Where the next batch starts.
    #[inline(always)]
    pub(crate) fn position(&self) -> u64 {
        self.origin.wrapping_add(self.window.start as u64)
    }

    /// Passes the next batch, and gives where it lies in the window's buffer.
    #[inline(always)]
    pub(crate) fn next_range(&mut self) -> Result<Option<Range<usize>>> {
        let size = match frame::split(self.window.unread(), self.crc) {
            Ok(batch) => batch.len(),
            Err(_) => match self.reach(Depth::Batches)? {
                Some(size) => size,
                None => return Ok(None),
            },
        };
        let start = self.window.start;
        self.passed = Some(start);
        self.window.start += size;
        Ok(Some(start..start + size))
    }

    /// Whether the next batch can be had without a read.
    #[inline]
    pub(crate) fn holds_next_batch(&self) -> bool {
        frame::split(self.window.unread(), None).is_ok()
    }

    /// The fourth batch from here, unverified, if it can be had without a read.
    #[cfg(feature = "state")]
    #[inline]
    pub(crate) fn glimpse(&self) -> Option<Batch<'_>> {
        let mut range = self.window.start..self.window.start;
        for _ in 0..4 {
            let rest = &self.window.buffer[range.end..self.window.end];
            range = range.end..range.end + frame::split(rest, None).ok()?.len();
        }
        Some(self.lend(range))
    }

    /// The batch at `range`, borrowed from the window.
    #[inline(always)]
    pub(crate) fn lend(&self, range: Range<usize>) -> Batch<'_> {
        let place = Place {
            path: self.segment.shared_path(),
            position: self.position_of(&range),
        };
        Batch {
            storage: Storage::Borrowed(&self.window.buffer[range]),
            place,
            crc: self.crc,
        }
    }

    /// The batch at `range`, with a share of the window.
    #[inline(always)]
    pub(crate) fn share<'a>(
        &self,
        range: Range<usize>,
        path: Option<&'a std::sync::Arc<std::path::Path>>,
    ) -> Batch<'a> {
        let place = Place {
            path,
            position: self.position_of(&range),
        };
        Batch {
            storage: Storage::Shared(self.window.buffer.slice(range)),
            place,
            crc: self.crc,
        }
    }

    #[inline(always)]
    pub(crate) fn position_of(&self, range: &Range<usize>) -> u64 {
        self.origin.wrapping_add(range.start as u64)
    }

    /// The next batch's header, without passing it.
    #[inline(always)]
    pub(crate) fn peek_header(&mut self) -> Result<Option<BatchHeader>> {
        if self.examine(Depth::Headers).is_err() && self.reach(Depth::Headers)?.is_none() {
            return Ok(None);
        }
        Ok(Some(BatchHeader::parse(
            self.window.unread(),
            self.position(),
        )))
    }

    /// Passes the batch whose header was just peeked at.
    #[inline(always)]
    pub(crate) fn skip(&mut self, header: &BatchHeader) {
        let size = header.size() as usize;
        self.passed = Some(self.window.start);
        if size <= self.window.end - self.window.start {
            self.window.start += size;
        } else {
            self.leave_window(self.position() + header.size());
        }
        self.read_size = if size > WORTH_SKIPPING {
            frame::HEADER
        } else {
            self.read_size.max(FIRST_READ)
        };
    }

    #[inline(always)]
    pub(crate) fn next_header(&mut self) -> Result<Option<BatchHeader>> {
        let header = self.peek_header()?;
        header.inspect(|header| self.skip(header));
        Ok(header)
    }

    /// The size of the batch at the front of the window, if enough of it is there.
    #[inline(always)]
    fn examine(&self, depth: Depth) -> Result<usize, Fault> {
        let unread = self.window.unread();
        if depth == Depth::Batches {
            return frame::split(unread, self.crc).map(<[u8]>::len);
        }
        let size = Frame::measure(unread)?.size;
        let whole = size <= unread.len()
            || (frame::HEADER <= unread.len() && self.position() + size as u64 <= self.length);
        if whole {
            Ok(size)
        } else {
            Err(Fault::Short { needed: size })
        }
    }
}

impl Drop for Cursor {
    fn drop(&mut self) {
        if let Content::File(file) = self.segment.content() {
            self.cache.finish(file);
        }
    }
}

impl std::fmt::Debug for Cursor {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Cursor")
            .field("segment", &self.segment)
            .field("position", &self.position())
            .finish()
    }
}
