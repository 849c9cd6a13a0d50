//! Keeps a long scan from pushing the broker's data out of the page cache.
//!
//! Which pages are cached is noted well ahead of the reader, before read-ahead can touch them.
//! Those that were not are dropped again once the reader has passed.
#![allow(unsafe_code)]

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

#[cfg(target_os = "linux")]
mod system {
    use std::ffi::{c_int, c_void};

    use super::{File, Range, VecDeque};

    unsafe extern "C" {
        fn mincore(address: *const c_void, length: usize, residency: *mut u8) -> c_int;
    }

    /// `range` starts on a page. On any failure the pages count as cached and are left alone.
    pub(super) fn note_uncached(
        file: &File,
        range: Range<u64>,
        uncached: &mut VecDeque<Range<u64>>,
    ) {
        let page = rustix::param::page_size();
        let mut residency = [0u8; 2048];
        for start in range.clone().step_by(residency.len() * page) {
            let length = (range.end - start).min((residency.len() * page) as u64) as usize;
            let Ok(map) = memmap2::MmapOptions::new()
                .offset(start)
                .len(length)
                .map_raw_read_only(file)
            else {
                return;
            };
            // SAFETY: `map` is `length` bytes from a page boundary, and `residency` has a byte for
            // each of its pages. The pages are not touched, so the file may shrink meanwhile.
            if unsafe { mincore(map.as_ptr().cast(), length, residency.as_mut_ptr()) } != 0 {
                return;
            }
            let pages = (start..)
                .step_by(page)
                .zip(&residency[..length.div_ceil(page)]);
            for (position, _) in pages.filter(|(_, state)| *state & 1 == 0) {
                match uncached.back_mut() {
                    Some(last) if last.end == position => last.end += page as u64,
                    _ => uncached.push_back(position..position + page as u64),
                }
            }
        }
    }

    pub(super) fn drop_pages(file: &File, range: Range<u64>) {
        let length = std::num::NonZeroU64::new(range.end - range.start);
        // Only advice: if it is refused, the scan is still right.
        let _ = rustix::fs::fadvise(file, range.start, length, rustix::fs::Advice::DontNeed);
    }
}

#[cfg(not(target_os = "linux"))]
mod system {
    use super::{File, Range, VecDeque};

    pub(super) fn note_uncached(_: &File, _: Range<u64>, _: &mut VecDeque<Range<u64>>) {}
    pub(super) fn drop_pages(_: &File, _: Range<u64>) {}
}
