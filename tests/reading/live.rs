//! What a broker does under a reader, one event at a time. `tests/real_kafka` has a real one do it all.

use std::fs::{self, File};
use std::io::Write;
use std::os::unix::fs::FileExt;
use std::path::PathBuf;

use kafka_segment::{ErrorKind, Partition, Segment};
use tempfile::TempDir;

use crate::support::*;

fn log(offsets: std::ops::Range<i64>, value: &[u8]) -> Vec<u8> {
    encode_all(offsets.map(|offset| TestBatch::new(offset, &[1], value)))
}

fn broker_segment(log: &[u8]) -> (TempDir, PathBuf) {
    let root = TempDir::new().unwrap();
    fs::write(root.path().join(".lock"), "").unwrap();
    let path = write_segment(&root.path().join("t-0"), 0, log);
    set_mtime(&path, 0);
    (root, path)
}

/// The batches that are read, and the error that ends them.
fn walk(path: &PathBuf) -> (usize, Option<String>) {
    let results: Vec<_> = Segment::open(path)
        .unwrap()
        .batches()
        .map(|batch| batch.map(drop))
        .collect();
    let error = results.iter().find_map(|result| result.as_ref().err());
    (
        results.iter().flatten().count(),
        error.map(|error| format!("{:?}", error.kind())),
    )
}

/// A lock shows only to other processes, but an open file description's lock shows to all.
#[cfg(target_os = "linux")]
#[allow(unsafe_code)]
fn hold_lock(root: &TempDir) -> File {
    use std::os::fd::AsRawFd;
    let file = File::options()
        .write(true)
        .open(root.path().join(".lock"))
        .unwrap();
    let lock = libc::flock {
        l_type: libc::F_WRLCK as _,
        l_whence: 0,
        l_start: 0,
        l_len: 0,
        l_pid: 0,
    };
    // SAFETY: the descriptor is open, and the command takes a pointer to a `flock`.
    let outcome = unsafe { libc::fcntl(file.as_raw_fd(), libc::F_OFD_SETLK, &lock) };
    assert_eq!(outcome, 0);
    file
}

#[test]
#[cfg(target_os = "linux")]
fn a_partial_batch_is_an_append_only_in_a_running_brokers_last_segment() {
    let whole = log(0..3, b"value");
    let (root, path) = broker_segment(&whole[..whole.len() - 9]);
    assert!(matches!(walk(&path), (2, Some(kind)) if kind.starts_with("TornTail")));
    let _lock = hold_lock(&root);
    assert_eq!(walk(&path), (2, None));

    File::options()
        .append(true)
        .open(&path)
        .unwrap()
        .write_all(&[0; 4096])
        .unwrap();
    fs::write(path.with_extension("index"), [0; 80]).unwrap();
    assert_eq!(walk(&path), (2, None));

    write_segment(&root.path().join("t-0"), 3, &[]);
    assert!(matches!(walk(&path), (2, Some(kind)) if kind.starts_with("ChecksumMismatch")));
}

#[test]
#[cfg(target_os = "linux")]
fn a_lying_length_in_the_active_segment_is_not_taken_for_an_append() {
    let (root, path) = broker_segment(&log(0..200, b"value"));
    File::options()
        .write(true)
        .open(&path)
        .unwrap()
        .write_all_at(&[1], 73 + 8)
        .unwrap();
    let _lock = hold_lock(&root);
    assert!(matches!(walk(&path), (1, Some(kind)) if kind.starts_with("TornTail")));
}

#[test]
fn truncation_under_a_reader_is_a_change_and_never_mixes_two_logs() {
    for regrown in [Vec::new(), log(0..3000, &[2; 300]), log(0..3000, &[2; 311])] {
        let (_root, path) = broker_segment(&log(0..3000, &[1; 300]));
        let segment = Segment::open(&path).unwrap();
        let mut batches = segment.batches();
        let first = batches.next().unwrap().unwrap();
        fs::write(&path, regrown).unwrap();
        let mut rest: Vec<_> = batches.collect();
        assert!(matches!(
            rest.pop().unwrap().unwrap_err().kind(),
            ErrorKind::Changed
        ));
        for batch in rest.into_iter().map(Result::unwrap).chain([first]) {
            assert!(batch.as_bytes()[70..360].iter().all(|byte| *byte == 1));
        }
    }
}

#[test]
fn a_vanished_segment_is_gone_and_the_walk_goes_on() {
    let (root, _) = broker_segment(&log(0..2, b"v"));
    let directory = root.path().join("t-0");
    let middle = write_segment(&directory, 2, &log(2..4, b"v"));
    write_segment(&directory, 4, &log(4..6, b"v"));
    let partition = Partition::open(&directory).unwrap();
    fs::rename(&middle, middle.with_extension("log.deleted")).unwrap();
    let seen = partition.batches().map(|batch| match batch {
        Ok(batch) => batch.header().last_offset(),
        Err(error) if matches!(error.kind(), ErrorKind::Gone) && error.path() == Some(&middle) => {
            -1
        }
        Err(error) => panic!("{error}"),
    });
    assert_eq!(seen.collect::<Vec<_>>(), [0, 1, -1, 4, 5]);
}
