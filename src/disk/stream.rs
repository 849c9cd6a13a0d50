//! Batches from any reader.

use std::fmt;
use std::io::{self, Read};

use super::cursor::READ_SIZE;
use super::window::Window;
use crate::format::batch::{Batch, Place, Storage};
use crate::format::checksum::Crc;
use crate::format::frame::{self, Fault};
use crate::{Error, ErrorKind, OpenOptions, Result};

const LEAST_READ: usize = 4 << 10;

/// The batches of a segment that arrives through an [`io::Read`]. It ends after an error.
///
/// It does its own buffering. With no indexes to tell padding by, trailing zeros are reported as
/// [`ErrorKind::ZeroTail`].
///
/// ```
/// # let path = "testdata/incident/data/__cluster_metadata-0/00000000000000000000.log";
/// # let download = std::fs::File::open(path)?;
/// for batch in kafka_segment::BatchStream::new(download) {
///     println!("up to offset {}", batch?.header().last_offset());
/// }
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub struct BatchStream<R> {
    reader: R,
    window: Window,
    position: u64,
    crc: Option<Crc>,
    limit: usize,
    /// Follows what the reader gives at a time, since a kept batch keeps its whole buffer.
    read_size: usize,
    finished: bool,
}

impl<R: Read> BatchStream<R> {
    /// Reads batches from `reader`, with their checksums verified.
    pub fn new(reader: R) -> Self {
        Self::with_options(reader, OpenOptions::new())
    }

    pub(crate) fn with_options(reader: R, options: OpenOptions) -> Self {
        let (crc, limit) = (options.crc(), options.batch_limit);
        Self {
            reader,
            window: Window::default(),
            position: 0,
            crc,
            limit,
            read_size: LEAST_READ,
            finished: false,
        }
    }

    /// Reads until the next batch is in the window, and gives its size.
    #[inline(never)]
    fn reach(&mut self) -> Result<Option<usize>, ErrorKind> {
        loop {
            let available = self.window.unread().len();
            let fault = match frame::split(self.window.unread(), self.crc) {
                Ok(batch) => return Ok(Some(batch.len())),
                Err(fault) => fault,
            };
            if let Fault::Short { needed } = fault {
                if needed > self.limit.max(frame::PREFIX) {
                    return Err(ErrorKind::LimitExceeded { limit: self.limit });
                }
                // The buffer grows with the bytes that arrive, not with what the batch claims.
                if self.read(needed.min(available.saturating_mul(2)).max(available + 1))? > 0 {
                    continue;
                }
                if available == 0 {
                    return Ok(None);
                }
            }
            let zeros = self.zeros_to_the_end()?;
            return Err(
                zeros.map_or(fault.kind(available as u64), |length| ErrorKind::ZeroTail {
                    length,
                }),
            );
        }
    }

    /// Reads until the window holds `wanted` bytes or the stream ends, and gives the count added.
    fn read(&mut self, wanted: usize) -> Result<usize, ErrorKind> {
        let missing = wanted - self.window.unread().len();
        let fill = |buffer: &mut [u8]| {
            let mut added = 0;
            while added < missing {
                match self.reader.read(&mut buffer[added..]) {
                    Ok(0) => break,
                    Ok(count) => added += count,
                    Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                    Err(error) => return Err(error),
                }
            }
            Ok(added)
        };
        let added = self
            .window
            .refill(wanted.max(self.read_size), self.position, fill)
            .map_err(ErrorKind::Io)?;
        self.read_size = (4 * added).clamp(LEAST_READ, READ_SIZE);
        Ok(added)
    }

    /// The number of bytes that are left, if all of them are zero.
    fn zeros_to_the_end(&mut self) -> Result<Option<u64>, ErrorKind> {
        let mut length = 0;
        while frame::all_zero(self.window.unread()) {
            length += self.window.unread().len() as u64;
            self.window.discard();
            // No segment is longer, and the stream may be endless.
            if length > i32::MAX as u64 || self.read(1)? == 0 {
                return Ok(Some(length));
            }
        }
        Ok(None)
    }
}

impl<R: Read> Iterator for BatchStream<R> {
    type Item = Result<Batch<'static>>;

    #[inline]
    fn next(&mut self) -> Option<Self::Item> {
        let size = match frame::split(self.window.unread(), self.crc) {
            Ok(batch) => batch.len(),
            Err(_) if self.finished => return None,
            Err(_) => match self.reach() {
                Ok(Some(size)) => size,
                end => {
                    (self.finished, self.window) = (true, Window::default());
                    return end
                        .err()
                        .map(|kind| Err(Error::from(kind).at(self.position)));
                }
            },
        };
        let bytes = self
            .window
            .buffer
            .slice(self.window.start..self.window.start + size);
        let place = Place {
            path: None,
            position: self.position,
        };
        self.window.start += size;
        self.position += size as u64;
        Some(Ok(Batch {
            storage: Storage::Shared(bytes),
            place,
            crc: self.crc,
        }))
    }
}

impl<R: Read> std::iter::FusedIterator for BatchStream<R> {}

impl<R> fmt::Debug for BatchStream<R> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("BatchStream")
            .field("position", &self.position)
            .finish_non_exhaustive()
    }
}
