//! Bad logs get a located error that names the cause, on every path.

use std::fs;
use std::path::Path;

use kafka_segment::{
    Batch, BatchStream, Batches, Error, ErrorKind, OpenOptions, Result, Scratch, Segment,
};
use tempfile::TempDir;

use crate::kafka_answers::mapped_and_read;
use crate::support::*;

fn batch(offset: i64) -> Vec<u8> {
    TestBatch::new(offset, &[1000], b"value").encode()
}

fn decode<'a>(batches: impl Iterator<Item = Result<Batch<'a>>>) -> (usize, Option<Error>) {
    let (mut count, mut errors, mut scratch) = (0, Vec::new(), Scratch::new());
    for batch in batches {
        let counted = batch.and_then(|batch| {
            batch
                .records(&mut scratch)?
                .try_for_each(|record| record.map(|_| count += 1))
        });
        errors.extend(counted.err());
    }
    assert!(errors.len() < 2, "{errors:?}");
    (count, errors.pop())
}

fn write(directory: &Path, log: &[u8]) -> std::path::PathBuf {
    let path = write_segment(directory, 0, &[]);
    fs::write(&path, log).unwrap();
    set_mtime(&path, 0);
    path
}

/// One good batch and then `rest`. Every path must give one record, and the same error at `rest`.
fn error_after_one_batch(rest: &[u8]) -> Error {
    let (directory, log) = (TempDir::new().unwrap(), [&batch(0), rest].concat());
    let path = write(directory.path(), &log);
    let [mapped, read] = mapped_and_read(&path);
    let outcomes = [
        decode(mapped.batches()),
        decode(read.batches()),
        decode(Batches::from_slice(&log)),
        decode(BatchStream::new(&log[..])),
    ];
    let errors = outcomes.map(|(count, error)| {
        assert_eq!(count, 1);
        error.unwrap()
    });
    let owned = read.owned_records().last().unwrap().unwrap_err();
    for error in errors.iter().chain([&owned]) {
        assert_eq!(error.kind().to_string(), errors[0].kind().to_string());
        assert_eq!(error.position(), Some(batch(0).len() as u64));
        assert!(error.is_damage());
    }
    assert_eq!(
        [errors[0].path(), errors[1].path(), owned.path()],
        [Some(&*path); 3]
    );
    owned
}

macro_rules! assert_kind {
    ($rest:expr, $kind:pat) => {
        let error = error_after_one_batch(&$rest);
        assert!(matches!(error.kind(), $kind), "{error}");
    };
}

fn changed(at: usize, bytes: &[u8]) -> Vec<u8> {
    let mut batch = batch(1);
    batch[at..at + bytes.len()].copy_from_slice(bytes);
    batch
}

fn resealed(at: usize, bytes: &[u8]) -> Vec<u8> {
    let mut batch = changed(at, bytes);
    reseal(&mut batch);
    batch
}

#[test]
fn a_torn_tail_a_zero_tail_and_corruption_are_told_apart() {
    assert_kind!(
        batch(1)[..40],
        ErrorKind::TornTail {
            needed: 73,
            available: 40
        }
    );
    assert_kind!(
        batch(1)[..10],
        ErrorKind::TornTail {
            needed: 17,
            available: 10
        }
    );
    assert_kind!([0; 5], ErrorKind::ZeroTail { length: 5 });
    assert_kind!(vec![0; 700_000], ErrorKind::ZeroTail { length: 700_000 });
    assert_kind!(
        [vec![0; 700_000], batch(1)].concat(),
        ErrorKind::InvalidLength(0)
    );
    assert_kind!(
        changed(8, &(-5_i32).to_be_bytes()),
        ErrorKind::InvalidLength(-5)
    );
    assert_kind!(changed(16, &[3]), ErrorKind::UnknownMagic(3));
    assert_kind!(changed(70, b"X"), ErrorKind::ChecksumMismatch { .. });
}

#[test]
fn counts_and_lengths_behind_a_right_checksum_are_not_believed() {
    assert_kind!(resealed(22, &[5]), ErrorKind::UnknownCodec(5));
    assert_kind!(
        resealed(57, &(-1_i32).to_be_bytes()),
        ErrorKind::MalformedRecord { .. }
    );
    assert_kind!(
        resealed(57, &0_i32.to_be_bytes()),
        ErrorKind::MalformedRecord {
            payload_position: 0,
            ..
        }
    );
    // The record's length, the value's length and the header count.
    for (at, varint) in [
        (61, 0x7e),
        (61, 0x01),
        (66, 0x7e),
        (66, 0x02),
        (72, 0x7e),
        (72, 0x01),
    ] {
        assert_kind!(
            resealed(at, &[varint]),
            ErrorKind::MalformedRecord {
                payload_position: 0,
                ..
            }
        );
    }
    let (count, error) = decode(Batches::from_slice(&resealed(57, &i32::MAX.to_be_bytes())));
    assert!(
        count == 1
            && matches!(
                error.unwrap().kind(),
                ErrorKind::MalformedRecord {
                    payload_position: 12,
                    ..
                }
            )
    );
}

#[test]
fn zeros_are_padding_only_beside_preallocated_indexes() {
    let directory = TempDir::new().unwrap();
    let path = write(directory.path(), &[batch(0), vec![0; 5000]].concat());
    fs::write(path.with_extension("index"), [0; 800]).unwrap();
    assert!(!Segment::open(&path).unwrap().is_mapped());
    for segment in mapped_and_read(&path) {
        assert!(matches!(decode(segment.batches()), (1, None)));
        assert_eq!(segment.summary().unwrap().size, 73);
    }
}

#[test]
fn checksums_are_skipped_only_on_request() {
    let log = changed(70, b"X");
    let batch = OpenOptions::new()
        .verify_checksums(false)
        .slice(&log)
        .next()
        .unwrap()
        .unwrap();
    assert!(!batch.checksum().is_valid());
    assert_eq!(
        batch
            .records(&mut Scratch::new())
            .unwrap()
            .next()
            .unwrap()
            .unwrap()
            .value(),
        Some(&b"valXe"[..])
    );
}

#[test]
fn a_large_batch_is_read_up_to_the_limit_and_a_lying_length_gets_no_buffer() {
    let directory = TempDir::new().unwrap();
    let mut log = [
        batch(0),
        TestBatch::new(1, &[1], &vec![7; 9 << 20]).encode(),
        batch(2),
    ]
    .concat();
    let path = write(directory.path(), &log);
    let reading = OpenOptions::new().allow_mapping(false);
    assert!(matches!(
        decode(reading.open(&path).unwrap().batches()),
        (3, None)
    ));
    assert!(matches!(decode(BatchStream::new(&log[..])), (3, None)));

    let limited = reading.batch_limit(1 << 20);
    for (count, error) in [
        decode(limited.open(&path).unwrap().batches()),
        decode(limited.stream(&log[..])),
    ] {
        assert!(
            count == 1
                && matches!(
                    error.unwrap().kind(),
                    ErrorKind::LimitExceeded { limit: 1_048_576 }
                )
        );
    }
    log[8..12].copy_from_slice(&(9_i32 << 20).to_be_bytes());
    let (_, error) = decode(
        limited
            .open(write(directory.path(), &log))
            .unwrap()
            .batches(),
    );
    assert!(matches!(
        error.unwrap().kind(),
        ErrorKind::ChecksumMismatch { .. }
    ));
}

#[test]
fn reading_stops_where_kafkas_recovery_does() {
    for name in [
        "damaged-zeroed-block",
        "damaged-flipped-bit",
        "damaged-torn-batch",
        "damaged-torn-header",
    ] {
        let Some(case) = Case::corpus(name) else {
            return;
        };
        let path = case
            .data()
            .join(case.json["damage"]["file"].as_str().unwrap());
        for segment in mapped_and_read(&path) {
            assert_eq!(
                decode(segment.batches()).1.unwrap().position(),
                case.json["segmentRecover"]["keptBytes"].as_u64()
            );
        }
    }
}

#[test]
fn a_pipe_or_a_directory_named_like_a_segment_is_refused() {
    let directory = TempDir::new().unwrap();
    let pipe = directory.path().join(log_name(0));
    assert!(
        std::process::Command::new("mkfifo")
            .arg(&pipe)
            .status()
            .unwrap()
            .success()
    );
    for path in [&pipe, directory.path()] {
        assert!(
            Segment::open(path)
                .unwrap_err()
                .to_string()
                .ends_with("not a regular file")
        );
    }
}
