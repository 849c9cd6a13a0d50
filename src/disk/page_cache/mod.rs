//! Keeps a long scan from pushing the broker's data out of the page cache.
//!
//! Which pages are cached is noted well ahead of the reader, before read-ahead can touch them.
//! Those that were not are dropped again once the reader has passed.

#[cfg(target_os = "linux")]
#[path = "linux.rs"]
mod system;

use std::collections::VecDeque;
use std::fs::File;
use std::ops::Range;

/// A file below this size is not worth the system calls.
const SMALLEST_FILE: u64 = 256 << 10;
/// More than the kernel reads ahead.
const LEAD: u64 = 32 << 20;
/// A multiple of the largest folio, which the kernel drops only whole.
const STEP: u64 = 8 << 20;

#[derive(Debug, Default)]
pub(crate) struct CacheGuard {
    noted_until: u64,
    /// Ranges that were not cached when noted, in order.
    uncached: VecDeque<Range<u64>>,
}

impl CacheGuard {
    /// Call before reading `range` of a file of `length` bytes, in rising order.
    pub(crate) fn before_read(&mut self, file: &File, range: Range<u64>, length: u64) {
        if length < SMALLEST_FILE {
            return;
        }
        let passed = range.start - range.start % STEP;
        self.drop_until(file, passed);
        let (start, end) = (
            self.noted_until.max(passed),
            (range.end + LEAD).next_multiple_of(STEP).min(length),
        );
        if start < end {
            system::note_uncached(file, start..end, &mut self.uncached);
            self.noted_until = end.next_multiple_of(STEP);
        }
    }

    /// Call when the scan is over.
    pub(crate) fn finish(&mut self, file: &File) {
        self.drop_until(file, u64::MAX);
    }

    fn drop_until(&mut self, file: &File, position: u64) {
        while let Some(range) = self
            .uncached
            .front_mut()
            .filter(|range| range.start < position)
        {
            let end = range.end.min(position);
            system::drop_pages(file, range.start..end);
            range.start = end;
            if range.is_empty() {
                self.uncached.pop_front();
            }
        }
    }
}

#[cfg(not(target_os = "linux"))]
mod system {
    use super::{File, Range, VecDeque};

    pub(super) fn note_uncached(_: &File, _: Range<u64>, _: &mut VecDeque<Range<u64>>) {}
    pub(super) fn drop_pages(_: &File, _: Range<u64>) {}
}
