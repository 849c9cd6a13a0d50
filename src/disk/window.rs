//! The recycled buffer that reads go into.

use std::io;

use bytes::{Bytes, BytesMut};

const PAGE: usize = 4 << 10;
const WORTH_ALIGNING: usize = 64 << 10;

/// A buffer, and the part of it that has been filled but not yet handed out.
///
/// Batches share the buffer, so what was checksummed cannot change under them. It is filled again
/// in place if none of them is still alive, and replaced otherwise.
#[derive(Default)]
pub(crate) struct Window {
    pub(crate) buffer: Bytes,
    pub(crate) start: usize,
    pub(crate) end: usize,
}

impl Window {
    #[inline(always)]
    pub(crate) fn unread(&self) -> &[u8] {
        &self.buffer[self.start..self.end]
    }

    /// Moves the unread bytes to the front, and lets `fill` add to them up to `size` in all.
    ///
    /// `position` is that of the first unread byte. The kernel copies fastest between the same places
    /// in two pages, so a large window starts there.
    pub(crate) fn refill(
        &mut self,
        size: usize,
        position: u64,
        fill: impl FnOnce(&mut [u8]) -> io::Result<usize>,
    ) -> io::Result<usize> {
        let (unread, kept) = (self.start..self.end, self.end - self.start);
        (self.start, self.end) = (0, 0);
        let slack = if size >= WORTH_ALIGNING { PAGE - 1 } else { 0 };
        let start_in =
            |buffer: &[u8]| (position as usize).wrapping_sub(buffer.as_ptr().addr()) & slack;
        let mut buffer = match std::mem::take(&mut self.buffer).try_into_mut() {
            Ok(mut buffer) if buffer.len() >= size + slack => {
                let start = start_in(&buffer);
                buffer.copy_within(unread, start);
                buffer
            }
            old => {
                let old = old.map_or_else(|shared| shared, BytesMut::freeze);
                // Splitting makes the buffer shareable now, rather than with an allocation later.
                let mut buffer = BytesMut::zeroed(size + slack).split();
                let start = start_in(&buffer);
                buffer[start..][..kept].copy_from_slice(&old[unread]);
                buffer
            }
        };
        self.start = start_in(&buffer);
        let added = fill(&mut buffer[self.start..][kept..size]);
        self.buffer = buffer.freeze();
        self.end = self.start + kept + added.as_ref().unwrap_or(&0);
        added
    }

    pub(crate) fn discard(&mut self) {
        self.start = self.end;
    }
}
