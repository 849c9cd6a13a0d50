//! The walk from batch to batch of one segment, which every iterator rests on.
//!
//! A broker may truncate a file and grow it again at any moment. So each read starts on a batch
//! boundary, the batch before it must still be there afterwards, and a fault must be seen twice.

use std::ops::Range;

use super::content::{Content, Stat};
use super::page_cache::CacheGuard;
use super::segment::Segment;
use super::tail::{self, Look};
use super::window::Window;
use crate::format::batch::{Batch, Place, Storage};
use crate::format::checksum::{Checksum, Crc32c};
use crate::format::frame::{self, Fault, Frame};
use crate::{BatchHeader, Error, ErrorKind, Result};

/// Small enough to stay in the CPU's cache, large enough to hide the system call.
pub(crate) const READ_SIZE: usize = 256 << 10;
/// The first read: about what lies between two index entries.
const FIRST_READ: usize = 8 << 10;
/// Above this size a header walk does better to jump from header to header.
const WORTH_SKIPPING: usize = 4 << 10;
/// A batch above this size must prove itself by its checksum before it gets a buffer.
const TRUSTED_SIZE: usize = 8 << 20;
/// More reads than this make a scan, which must spare the page cache.
const SEEK_READS: u64 = 4;
const MOST_LOOKS: usize = 16;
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
    /// The file position of the window's buffer.
    origin: u64,
    pub(crate) crc32c: Option<Crc32c>,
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
            crc32c: segment.options().crc32c(),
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
        }
        cursor
    }

    /// A cursor before the batch that was just seen to start with `head` at `position`.
    pub(crate) fn anchored(segment: &Segment, position: u64, head: &[u8]) -> Self {
        let mut cursor = Self::new(segment, position);
        cursor.anchor = Some(Anchor {
            position,
            identity: tail::head(head),
        });
        cursor
    }

    /// Where the next batch starts.
    #[inline(always)]
    pub(crate) fn position(&self) -> u64 {
        self.origin + self.window.start as u64
    }

    /// Passes the next batch, and gives where it lies in the window's buffer.
    #[inline(always)]
    pub(crate) fn next_range(&mut self) -> Result<Option<Range<usize>>> {
        let size = match frame::split(self.window.unread(), self.crc32c) {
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
            crc32c: self.crc32c,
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
            crc32c: self.crc32c,
        }
    }

    #[inline(always)]
    pub(crate) fn position_of(&self, range: &Range<usize>) -> u64 {
        self.origin + range.start as u64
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
        if size > WORTH_SKIPPING {
            self.read_size = frame::HEADER;
        }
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
            return frame::split(unread, self.crc32c).map(<[u8]>::len);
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

    /// Brings the next batch into the window. The walk is over unless this gives its size.
    #[inline(never)]
    fn reach(&mut self, depth: Depth) -> Result<Option<usize>> {
        if self.finished || (self.at_end && self.window.unread().is_empty()) {
            return Ok(None);
        }
        let position = self.position();
        let outcome = self.look_until_sure(depth);
        if !matches!(outcome, Ok(Some(_))) {
            self.finished = true;
            self.window.end = self.window.start;
        }
        outcome.map_err(|error| self.segment.locate(error, position))
    }

    fn look_until_sure(&mut self, depth: Depth) -> Result<Option<usize>> {
        let position = self.position();
        let mut previous: Option<(Look, ErrorKind)> = None;
        for _ in 0..MOST_LOOKS {
            let (fault, stat) = match self.look(depth)? {
                Ok(size) => return Ok(Some(size)),
                Err(seen) => seen,
            };
            if self.window.unread().is_empty() {
                return Ok(None);
            }
            let look = Look::new(fault, self.window.unread(), stat);
            match previous {
                Some((first, damage)) if (first.fault, first.prefix) == (fault, look.prefix) => {
                    let still_growing = look.is_torn() && stat.length > first.stat.length;
                    if still_growing {
                        return Ok(None);
                    }
                    if stat.length == first.stat.length || !look.is_torn() {
                        return Err(damage.into());
                    }
                }
                _ => {}
            }
            let Some(damage) = tail::judge(&self.segment, position, &look)? else {
                return Ok(None);
            };
            if self.segment.is_mapped() {
                return Err(damage.into());
            }
            look.wait_if_recent();
            previous = Some((look, damage));
        }
        Err(ErrorKind::Changed.into())
    }

    /// Reads the next batch afresh, and gives its size or its fault.
    fn look(&mut self, depth: Depth) -> Result<Result<usize, (Fault, Stat)>> {
        if self.segment.is_mapped() {
            return Ok(self
                .examine(depth)
                .map_err(|fault| (fault, self.segment.stat())));
        }
        let mut wanted = frame::HEADER;
        if let (Depth::Batches, Ok(frame)) = (depth, Frame::measure(self.window.unread())) {
            wanted = frame.size.min(TRUSTED_SIZE);
        }
        for _ in 0..MOST_LOOKS {
            self.read(wanted)?;
            let mut fault = match self.examine(depth) {
                Ok(size) => {
                    return self
                        .check_anchor_if(depth == Depth::Batches)
                        .map(|()| Ok(size));
                }
                Err(fault) => fault,
            };
            let stat = self.segment.current_stat()?;
            self.length = stat.length;
            match fault {
                Fault::Short { needed } if self.position() + needed as u64 <= stat.length => {
                    wanted = if depth == Depth::Batches {
                        needed
                    } else {
                        frame::HEADER
                    };
                    match self.vet_large_batch(wanted)? {
                        Some(checksum) => fault = Fault::Checksum(checksum),
                        None => continue,
                    }
                }
                _ => {}
            }
            return self.check_anchor_if(true).map(|()| Err((fault, stat)));
        }
        Err(ErrorKind::Changed.into())
    }

    /// Fills the window from the current position, with at least `wanted` bytes if they exist.
    fn read(&mut self, wanted: usize) -> Result<()> {
        let position = self.position();
        self.leave_window(position);
        // One byte more than is left makes the read come up short, which shows the end.
        let left = usize::try_from(self.length.saturating_sub(position) + 1).unwrap_or(usize::MAX);
        let size = self.read_size.min(left.max(FIRST_READ / 8)).max(wanted);
        self.read_size = (self.read_size * 4).min(READ_SIZE);
        self.reads += 1;
        if let Content::File(file) = self.segment.content()
            && (position == 0 || self.reads > SEEK_READS)
        {
            self.cache
                .before_read(file, position..position + size as u64, self.length);
        }
        let read = |buffer: &mut [u8]| {
            self.segment
                .content()
                .read_at(buffer, position, self.length)
        };
        let count = self.window.refill(size, read).map_err(ErrorKind::Io)?;
        self.at_end = count < size;
        self.length = self.length.max(if count > 0 {
            position + count as u64
        } else {
            0
        });
        Ok(())
    }

    /// Empties the window and moves to `position`, noting the batch that was passed last.
    fn leave_window(&mut self, position: u64) {
        if let Some(start) = self.passed.take() {
            let identity = tail::head(&self.window.buffer[start..]);
            self.anchor = Some(Anchor {
                position: self.origin + start as u64,
                identity,
            });
        }
        (self.origin, self.window.start, self.window.end) = (position, 0, 0);
        self.at_end = false;
    }

    fn check_anchor_if(&self, wanted: bool) -> Result<()> {
        let Some(anchor) = self.anchor.filter(|_| wanted) else {
            return Ok(());
        };
        let mut identity = [0; IDENTITY];
        self.segment.read_at(&mut identity, anchor.position)?;
        if identity == anchor.identity {
            Ok(())
        } else {
            Err(ErrorKind::Changed.into())
        }
    }

    /// Gives the wrong checksum of a batch that claims a large `size`, or refuses one over the limit.
    fn vet_large_batch(&self, size: usize) -> Result<Option<Checksum>> {
        if size > TRUSTED_SIZE && self.crc32c.is_some() {
            let checksum = self.segment.checksum_in_pieces(self.position())?;
            if checksum.is_some_and(|checksum| !checksum.is_valid()) {
                return Ok(checksum);
            }
        }
        match self.segment.options().batch_limit {
            limit if size > limit.max(frame::HEADER) => {
                Err(Error::from(ErrorKind::LimitExceeded { limit }))
            }
            _ => Ok(None),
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
