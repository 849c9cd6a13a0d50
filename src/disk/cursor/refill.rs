//! Filling a cursor's window from a file that may be changing.
//!
//! A broker may truncate a file and grow it again at any moment. So each read starts on a batch
//! boundary, the batch before it must still be there afterwards, and a fault must be seen twice.

use super::{Anchor, Cursor, Depth, FIRST_READ, IDENTITY, READ_SIZE};
use crate::disk::content::Content;
use crate::disk::stat::Stat;
use crate::disk::tail::{self, Look};
use crate::format::checksum::Checksum;
use crate::format::frame::{self, Fault, Frame};
use crate::{Error, ErrorKind, Result};

/// Each read here also costs a look at the batch before, and a second copy of the batch that it cuts.
const LARGEST_READ: usize = 2 * READ_SIZE;
/// A batch above this size must prove itself by its checksum before it gets a buffer.
const TRUSTED_SIZE: usize = 8 << 20;
/// More reads than this make a scan, which must spare the page cache.
const SEEK_READS: u64 = 4;
const MOST_LOOKS: usize = 16;

impl Cursor {
    /// Brings the next batch into the window. The walk is over unless this gives its size.
    #[inline(never)]
    pub(super) fn reach(&mut self, depth: Depth) -> Result<Option<usize>> {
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
            wanted = frame
                .size
                .min(TRUSTED_SIZE)
                .min(self.segment.options().batch_limit)
                .max(wanted);
        }
        for _ in 0..MOST_LOOKS {
            self.read(wanted)?;
            if depth == Depth::Headers && self.window.unread().is_empty() {
                return Ok(Err((Fault::Short { needed: wanted }, self.segment.stat())));
            }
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
    pub(super) fn read(&mut self, wanted: usize) -> Result<()> {
        let position = self.position();
        self.leave_window(position);
        // One byte more than is left makes the read come up short, which shows the end.
        let left = usize::try_from(self.length.saturating_sub(position) + 1).unwrap_or(usize::MAX);
        let size = self.read_size.min(left.max(FIRST_READ / 8)).max(wanted);
        self.read_size = (self.read_size * 4).min(LARGEST_READ);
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
        let count = self.window.refill(size, position, read);
        self.origin = position.wrapping_sub(self.window.start as u64);
        let count = count.map_err(ErrorKind::Io)?;
        self.at_end = count < size;
        if count > 0 {
            self.length = self.length.max(position + count as u64);
        }
        Ok(())
    }

    /// Empties the window and moves to `position`, noting the batch that was passed last.
    pub(super) fn leave_window(&mut self, position: u64) {
        if let Some(start) = self.passed.take() {
            let identity = tail::head(&self.window.buffer[start..]);
            self.anchor = Some(Anchor {
                position: self.origin.wrapping_add(start as u64),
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
        if size > TRUSTED_SIZE && self.crc.is_some() {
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
