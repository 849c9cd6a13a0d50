//! Asking Linux which pages of a file are cached, and dropping some.
//!
//! All of it is only advice: on any failure the pages count as cached and are left alone.
#![allow(unsafe_code)]

use std::collections::VecDeque;
use std::ffi::{c_int, c_long, c_void};
use std::fs::File;
use std::io::IoSliceMut;
use std::ops::Range;
use std::os::fd::AsRawFd;
use std::os::unix::fs::MetadataExt;

use linux_raw_sys::general::{__NR_cachestat, cachestat, cachestat_range};
use rustix::fs::{Advice, fadvise};
use rustix::io::{Errno, ReadWriteFlags, preadv2};

/// The distance between probes, where pages cannot be asked about one by one.
const PROBE_STRIDE: u64 = 256 << 10;

unsafe extern "C" {
    fn mincore(address: *const c_void, length: usize, residency: *mut u8) -> c_int;
    fn syscall(number: c_long, ...) -> c_long;
}

/// Adds the parts of `range` that are not cached to `uncached`. `range` starts on a page.
pub(super) fn note_uncached(file: &File, range: Range<u64>, uncached: &mut VecDeque<Range<u64>>) {
    if is_known_to_be_cached(file, &range) {
        return;
    }
    let mut note = |part: Range<u64>| match uncached.back_mut() {
        Some(last) if last.end == part.start => last.end = part.end,
        _ => uncached.push_back(part),
    };
    // To other users `mincore` says that every page is cached.
    let user = rustix::process::geteuid();
    if user.is_root()
        || file
            .metadata()
            .is_ok_and(|metadata| metadata.uid() == user.as_raw())
    {
        ask(file, range, &mut note);
    } else {
        probe(file, range, &mut note);
    }
}

/// Asking page by page can cost half as much as reading them, and Linux 6.5 can count them instead.
/// A count that falls short proves nothing: it is 0 on overlayfs, and if the call is refused.
fn is_known_to_be_cached(file: &File, range: &Range<u64>) -> bool {
    let asked = cachestat_range {
        off: range.start,
        len: range.end - range.start,
    };
    // SAFETY: the counts are integers, for which zero is valid.
    let mut counts: cachestat = unsafe { std::mem::zeroed() };
    let (descriptor, no_flags): (c_long, c_long) = (file.as_raw_fd().into(), 0);
    // SAFETY: the kernel reads `asked` and writes `counts`, which have the types of its headers.
    unsafe {
        syscall(
            __NR_cachestat as c_long,
            descriptor,
            &raw const asked,
            &raw mut counts,
            no_flags,
        );
    }
    counts.nr_cache == asked.len.div_ceil(rustix::param::page_size() as u64)
}

fn ask(file: &File, range: Range<u64>, note: &mut impl FnMut(Range<u64>)) {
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
            note(position..position + page as u64);
        }
    }
}

/// A read that may not wait fails on a page that is not cached. A stride counts as not cached if
/// that happens at both of its ends.
fn probe(file: &File, range: Range<u64>, note: &mut impl FnMut(Range<u64>)) {
    let page = rustix::param::page_size() as u64;
    let misses = |position: u64| {
        preadv2(
            file,
            &mut [IoSliceMut::new(&mut [0])],
            position,
            ReadWriteFlags::NOWAIT,
        ) == Err(Errno::AGAIN)
    };
    // A miss starts a read all the same. This keeps it to its one page.
    let _ = fadvise(file, 0, None, Advice::Random);
    for start in range.clone().step_by(PROBE_STRIDE as usize) {
        let end = (start + PROBE_STRIDE).min(range.end).next_multiple_of(page);
        let first_missed = misses(start);
        match (
            first_missed,
            if end - start > page {
                misses(end - page)
            } else {
                first_missed
            },
        ) {
            (true, true) => note(start..end),
            (true, false) => note(start..start + page),
            (false, true) => note(end - page..end),
            (false, false) => {}
        }
    }
    let _ = fadvise(file, 0, None, Advice::Normal);
}

pub(super) fn drop_pages(file: &File, range: Range<u64>) {
    let _ = fadvise(
        file,
        range.start,
        std::num::NonZeroU64::new(range.end - range.start),
        Advice::DontNeed,
    );
}
