//! Positioned reads that go on past a bad sector and spare the page cache.

use std::collections::BTreeMap;
use std::ops::Range;
use std::path::Path;
use std::sync::Mutex;

use crate::disk::content::Content;
use crate::disk::cursor::READ_SIZE;
use crate::disk::page_cache::CacheGuard;
use crate::disk::{pieces, tail};
use crate::format::frame;
use crate::threads::lock;
use crate::{Error, OpenOptions, Result, Segment};

/// The unit in which a disk fails.
const SECTOR: usize = 4 << 10;

/// One file, up to the length that it had when it was opened. Threads share it.
pub(crate) struct Source {
    pub(crate) segment: Segment,
    pub(crate) length: u64,
    /// The sectors that could not be read, by the first byte that was wanted of each.
    failures: Mutex<BTreeMap<u64, Error>>,
    /// The guard, and the position before which nothing will be read again.
    cache: Mutex<(CacheGuard, u64)>,
}

impl Source {
    pub(crate) fn open(path: &Path) -> Result<Self> {
        let segment = OpenOptions::new().allow_mapping(false).open(path)?;
        Ok(Self::of(segment))
    }

    pub(super) fn of(segment: Segment) -> Self {
        Self {
            length: segment.file_size(),
            segment,
            failures: Mutex::default(),
            cache: Mutex::default(),
        }
    }

    /// Fills `buffer` as far as the file goes. A sector that cannot be read gives zeros.
    pub(crate) fn fill(&self, buffer: &mut [u8], position: u64) -> usize {
        let wanted = self.left(position).min(buffer.len());
        let buffer = &mut buffer[..wanted];
        if let Content::File(file) = self.segment.content() {
            let (guard, passed) = &mut *lock(&self.cache);
            guard.before_read(file, *passed..position + wanted as u64, self.length);
        }
        let read = self.segment.read_at(buffer, position);
        read.unwrap_or_else(|_| self.fill_by_sector(buffer, position))
    }

    #[cold]
    fn fill_by_sector(&self, buffer: &mut [u8], position: u64) -> usize {
        let mut done = 0;
        while done < buffer.len() {
            let at = position + done as u64;
            let end = buffer.len().min(done + SECTOR - at as usize % SECTOR);
            match self.segment.read_at(&mut buffer[done..end], at) {
                Ok(count) if done + count < end => return done + count,
                Ok(_) => {}
                Err(error) => {
                    buffer[done..end].fill(0);
                    lock(&self.failures).insert(at, error);
                }
            }
            done = end;
        }
        done
    }

    /// [`Self::fill`] in the form that [`pieces`] takes.
    pub(crate) fn reading(&self) -> impl FnMut(&mut [u8], u64) -> Result<usize> {
        |buffer, position| Ok(self.fill(buffer, position))
    }

    /// Whether only zeros lie between `position` and the end.
    pub(crate) fn is_zero_from(&self, position: u64) -> bool {
        let bytes = position..self.length;
        pieces::all_zero(self.segment.content(), bytes, self.reading()).unwrap_or(false)
    }

    /// The bytes at `position`, filled up with zeros past the end.
    pub(crate) fn peek<const LENGTH: usize>(&self, position: u64) -> [u8; LENGTH] {
        let mut bytes = [0; LENGTH];
        self.fill(&mut bytes, position);
        bytes
    }

    pub(crate) fn left(&self, position: u64) -> usize {
        usize::try_from(self.length.saturating_sub(position)).unwrap_or(usize::MAX)
    }

    /// The first position from `position` on that is not in a hole of a sparse file.
    pub(crate) fn next_data(&self, position: u64) -> u64 {
        let data = self.segment.content().skip_hole(position);
        data.unwrap_or(self.length.max(position))
    }

    /// For a walk that may stop anywhere: pages that are still being read ahead cannot be dropped.
    pub(crate) fn without_read_ahead(self) -> Self {
        #[cfg(target_os = "linux")]
        if let Content::File(file) = self.segment.content() {
            // Only advice.
            let _ = rustix::fs::fadvise(file, 0, None, rustix::fs::Advice::Random);
        }
        self
    }

    /// Promises that nothing before `position` is read again, so that it can leave the cache.
    pub(crate) fn pass(&self, position: u64) {
        let passed = &mut lock(&self.cache).1;
        *passed = position.max(*passed);
    }

    /// Why some of `bytes` could not be read, so that nothing is known of what they hold.
    pub(crate) fn failure_in(&self, bytes: Range<u64>) -> Option<String> {
        let sectors = bytes.start - bytes.start % SECTOR as u64..bytes.end;
        let failures = lock(&self.failures);
        let (at, error) = failures.range(sectors).next()?;
        Some(format!(
            "byte {} cannot be read: {}",
            at.max(&bytes.start),
            error.kind()
        ))
    }

    /// The error of the first sector that could not be read.
    pub(crate) fn take_failure(&self) -> Option<Error> {
        lock(&self.failures).pop_first().map(|(_, error)| error)
    }
}

impl Drop for Source {
    fn drop(&mut self) {
        if let Content::File(file) = self.segment.content() {
            lock(&self.cache).0.finish(file);
        }
    }
}

/// One thread's window on a [`Source`].
pub(crate) struct Reader<'a> {
    pub(crate) source: &'a Source,
    buffer: Vec<u8>,
    start: u64,
    filled: usize,
}

impl<'a> Reader<'a> {
    pub(crate) fn new(source: &'a Source) -> Self {
        Self {
            source,
            buffer: Vec::new(),
            start: 0,
            filled: 0,
        }
    }

    /// The bytes from `position` on: at least `wanted`, unless the file ends first.
    pub(crate) fn at(&mut self, position: u64, wanted: usize) -> &[u8] {
        self.until(position, wanted, u64::MAX)
    }

    /// As [`Self::at`], for a caller that has no use for bytes past `limit`.
    pub(crate) fn until(&mut self, position: u64, wanted: usize, limit: u64) -> &[u8] {
        let left = self.source.left(position);
        let end = position + wanted.min(left) as u64;
        if position < self.start || end > self.start + self.filled as u64 {
            let useful = limit.saturating_sub(position).min(READ_SIZE as u64) as usize;
            let size = (useful + frame::HEADER).max(wanted).min(left);
            if self.buffer.len() < size {
                self.buffer = Vec::new();
                self.buffer = vec![0; size];
            }
            self.filled = self.source.fill(&mut self.buffer[..size], position);
            self.start = position;
        }
        &self.buffer[(position - self.start) as usize..self.filled]
    }

    /// What would be the header of a batch at `position`.
    pub(crate) fn head(&mut self, position: u64) -> [u8; frame::HEADER] {
        tail::head(self.at(position, frame::HEADER))
    }
}
