//! The recycled buffer that reads go into.

use std::io;

use bytes::{Bytes, BytesMut};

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
    pub(crate) fn refill(
        &mut self,
        size: usize,
        fill: impl FnOnce(&mut [u8]) -> io::Result<usize>,
    ) -> io::Result<usize> {
        let (unread, kept) = (self.start..self.end, self.end - self.start);
        (self.start, self.end) = (0, 0);
        let mut buffer = match std::mem::take(&mut self.buffer).try_into_mut() {
            Ok(mut buffer) if buffer.len() >= size => {
                buffer.copy_within(unread, 0);
                buffer
            }
            old => {
                let old = old.map_or_else(|shared| shared, BytesMut::freeze);
                // Splitting makes the buffer shareable now, rather than with an allocation later.
                let mut buffer = BytesMut::zeroed(size).split();
                buffer[..kept].copy_from_slice(&old[unread]);
                buffer
            }
        };
        let added = fill(&mut buffer[kept..size]);
        self.buffer = buffer.freeze();
        self.end = kept + added.as_ref().unwrap_or(&0);
        added
    }

    pub(crate) fn discard(&mut self) {
        self.start = self.end;
    }
}
