//! Decoding allocates nothing per record or per batch.
#![cfg(all(
    feature = "gzip",
    feature = "snappy",
    feature = "lz4",
    feature = "zstd"
))]
#![allow(unsafe_code)]

#[path = "support/mod.rs"]
mod support;

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;

use kafka_segment::{Batch, BatchStream, OpenOptions, Result, Scratch, Segment};

thread_local!(static ALLOCATIONS: Cell<u64> = const { Cell::new(0) });

struct Counting;

// SAFETY: every call is passed on to the system allocator unchanged.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        ALLOCATIONS.set(ALLOCATIONS.get() + 1);
        // SAFETY: the caller upholds the same contract.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        // SAFETY: the caller upholds the same contract.
        unsafe { System.dealloc(pointer, layout) }
    }
}

#[global_allocator]
static ALLOCATOR: Counting = Counting;

/// The allocations made after the first quarter of `count` steps.
fn after_warm_up(count: usize, mut step: impl FnMut()) -> u64 {
    (0..count / 4).for_each(|_| step());
    let before = ALLOCATIONS.get();
    (count / 4..count).for_each(|_| step());
    ALLOCATIONS.get() - before
}

fn while_decoding<'a>(count: usize, mut batches: impl Iterator<Item = Result<Batch<'a>>>) -> u64 {
    let mut scratch = Scratch::new();
    after_warm_up(count, || {
        let batch = batches.next().unwrap().unwrap();
        assert!(
            batch
                .records(&mut scratch)
                .unwrap()
                .all(|record| record.unwrap().headers().count() < 9)
        );
    })
}

#[test]
fn nothing_is_allocated_after_warm_up() {
    let sources = ["none", "gzip", "snappy", "lz4", "zstd"]
        .map(|codec| format!("broker/data/codec-{codec}-0"));
    for source in sources.into_iter().chain([
        "legacy/data/v0-none-0".into(),
        "legacy/data/v1-gzip-0".into(),
    ]) {
        let one =
            std::fs::read(support::testdata().join(&source).join(support::log_name(0))).unwrap();
        let (log, directory) = (
            one.repeat((2 << 20) / one.len()),
            tempfile::tempdir().unwrap(),
        );
        let path = directory.path().join("repeated.log");
        std::fs::write(&path, &log).unwrap();
        let count = Segment::open(&path).unwrap().headers().count();
        for segment in [true, false].map(|mapping| {
            OpenOptions::new()
                .allow_mapping(mapping)
                .open(&path)
                .unwrap()
        }) {
            assert_eq!(
                while_decoding(count, segment.batches()),
                0,
                "{source}, {segment:?}"
            );
            if source.ends_with("none-0") {
                let mut records = segment.owned_records();
                let allocations = after_warm_up(segment.owned_records().count(), || {
                    drop(records.next().unwrap().unwrap())
                });
                assert_eq!(allocations, 0, "{source}, owned, {segment:?}");
            }
        }
        assert_eq!(
            while_decoding(count, BatchStream::new(&log[..])),
            0,
            "{source}, streamed"
        );
    }
}
