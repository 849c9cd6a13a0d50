//! Indexes save time, and never change an answer.

use std::fs;
use std::path::{Path, PathBuf};

use kafka_segment::{OffsetEntry, OffsetIndex, Segment, TimeEntry, TimeIndex, TimestampSource};
use tempfile::TempDir;

use crate::kafka_answers::mapped_and_read;
use crate::support::*;

const BASE: i64 = 500;
const COUNT: i64 = 600;

/// Timestamps rise by 10 a record, but for one peak in the middle.
fn timestamp(offset: i64) -> i64 {
    if offset == BASE + 400 {
        1_000_000
    } else {
        10 * offset
    }
}

fn segment_in(directory: &Path, value_size: usize) -> PathBuf {
    let batch = |offset| {
        TestBatch::new(
            offset,
            &[timestamp(offset), timestamp(offset + 1)],
            &vec![1; value_size],
        )
    };
    write_segment(
        directory,
        BASE,
        &encode_all((BASE..BASE + COUNT).step_by(2).map(batch)),
    )
}

fn assert_right_answers(path: &Path) {
    for segment in mapped_and_read(path) {
        assert_eq!(segment.largest_timestamp().unwrap().timestamp, 1_000_000);
        assert_eq!(segment.summary().unwrap().next_offset, Some(BASE + COUNT));
        for offset in (BASE..BASE + COUNT).step_by(37) {
            let first = segment
                .batches_from(offset)
                .unwrap()
                .next()
                .unwrap()
                .unwrap();
            assert_eq!(first.header().base_offset(), Some(offset & !1));
            assert_eq!(
                segment.find_time(10 * offset - 5).unwrap().unwrap().offset,
                offset.min(BASE + 400)
            );
        }
        assert!(segment.batches_from(BASE + COUNT).unwrap().next().is_none());
        assert_eq!(segment.find_time(1_000_001).unwrap(), None);
    }
}

#[test]
fn answers_survive_missing_padded_foreign_and_garbled_indexes() {
    let (directory, other) = (TempDir::new().unwrap(), TempDir::new().unwrap());
    let (path, foreign) = (
        segment_in(directory.path(), 2100),
        segment_in(other.path(), 333),
    );
    assert_right_answers(&path);
    assert_eq!(
        Segment::open(&path)
            .unwrap()
            .largest_timestamp()
            .unwrap()
            .source,
        TimestampSource::Index
    );
    for extension in ["index", "timeindex"] {
        let (index, whole) = (
            path.with_extension(extension),
            fs::read(path.with_extension(extension)).unwrap(),
        );
        let variants = [
            Vec::new(),
            vec![0; 24_000],
            vec![0xff; 2400],
            [&whole[..], &[0; 24_000]].concat(),
            whole.iter().map(|byte| byte ^ 1).collect(),
            whole[3..].to_vec(),
            [&7_i64.to_be_bytes()[..], &(COUNT as i32 - 1).to_be_bytes()].concat(),
            fs::read(foreign.with_extension(extension)).unwrap(),
        ];
        for variant in variants {
            fs::write(&index, variant).unwrap();
            assert_right_answers(&path);
        }
        fs::remove_file(&index).unwrap();
        assert_right_answers(&path);
        fs::write(&index, whole).unwrap();
    }
}

#[test]
fn a_seek_reads_only_what_it_needs() {
    let directory = TempDir::new().unwrap();
    let path = segment_in(directory.path(), 2100);
    let mut log = fs::read(&path).unwrap();
    log[..100_000].fill(0xff);
    fs::write(&path, log).unwrap();
    for segment in mapped_and_read(&path) {
        assert_eq!(segment.batches_from(BASE + 300).unwrap().count(), 150);
        assert_eq!(
            segment
                .find_time(10 * (BASE + 300))
                .unwrap()
                .unwrap()
                .offset,
            BASE + 300
        );
        assert_eq!(segment.largest_timestamp().unwrap().timestamp, 1_000_000);
        assert!(segment.scan_summary().unwrap().damage.is_some());
    }
}

#[test]
fn padding_and_stale_entries_do_not_count() {
    let directory = TempDir::new().unwrap();
    let path = segment_in(directory.path(), 2100);
    for extension in ["index", "timeindex"] {
        let index = path.with_extension(extension);
        fs::write(
            &index,
            [fs::read(&index).unwrap(), vec![0; 12_000]].concat(),
        )
        .unwrap();
    }
    let index = OffsetIndex::open(path.with_extension("index")).unwrap();
    assert_eq!(
        (index.entries().unwrap().len(), index.slot_count()),
        (299, 1799)
    );
    // A follower's truncation leaves the old entries in place.
    let log = fs::read(&path).unwrap();
    fs::write(
        &path,
        &log[..Segment::open(&path)
            .unwrap()
            .headers()
            .nth(100)
            .unwrap()
            .unwrap()
            .position() as usize],
    )
    .unwrap();
    for segment in mapped_and_read(&path) {
        assert_eq!(
            (
                segment.offset_entries().unwrap().len(),
                segment.time_entries().unwrap().len()
            ),
            (99, 99)
        );
        assert_eq!(
            segment.largest_timestamp().unwrap().timestamp,
            10 * (BASE + 199)
        );
    }
}

#[test]
fn entries_end_where_the_order_breaks() {
    let slots: Vec<u8> = [5, 4100, 9, 8200, 7, 9000]
        .into_iter()
        .flat_map(i32::to_be_bytes)
        .collect();
    let expected = [
        OffsetEntry {
            offset: 105,
            position: 4100,
        },
        OffsetEntry {
            offset: 109,
            position: 8200,
        },
    ];
    assert_eq!(
        OffsetIndex::from_bytes(slots, 100).entries().unwrap(),
        expected
    );
}

#[test]
fn timestamp_zero_in_the_first_slot_is_real_unless_it_looks_unused() {
    let entries = |bytes: Vec<u8>| TimeIndex::from_bytes(bytes, 7).entries().unwrap();
    assert_eq!(
        entries(vec![0; 12]),
        [TimeEntry {
            timestamp: 0,
            offset: 7
        }]
    );
    assert_eq!(entries(vec![0; 120]), []);
    assert_eq!(
        entries([&[0; 19][..], &[9, 0, 0, 0, 1], &[0; 24]].concat()).len(),
        2
    );

    let directory = TempDir::new().unwrap();
    for (timestamp, count) in [(0, 1), (-1, 0)] {
        let log = encode_all((0..3).map(|offset| TestBatch::new(offset, &[timestamp], &[1; 5000])));
        let path = write_segment(directory.path(), 0, &log);
        fs::write(path.with_extension("timeindex"), [0; 120]).unwrap();
        assert_eq!(
            Segment::open(path).unwrap().time_entries().unwrap().len(),
            count
        );
    }
}

#[test]
fn kafkas_own_entries_are_all_true() {
    let mut total = 0;
    for case in Case::undamaged() {
        for path in files_below(&case.data())
            .iter()
            .filter(|path| path.extension() == Some("log".as_ref()))
        {
            let segment = Segment::open(path).unwrap();
            let written = |extension, size| {
                let bytes = fs::read(path.with_extension(extension)).unwrap();
                bytes
                    .chunks(size)
                    .take_while(|slot| slot.iter().any(|byte| *byte != 0))
                    .count()
            };
            assert_eq!(
                segment.offset_entries().unwrap().len(),
                written("index", 8),
                "{path:?}"
            );
            assert_eq!(
                segment.time_entries().unwrap().len(),
                written("timeindex", 12),
                "{path:?}"
            );
            total += written("index", 8);
        }
    }
    assert!(total > 50);
}
