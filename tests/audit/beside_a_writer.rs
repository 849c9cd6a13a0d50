//! Files that change under a reader, as a broker changes them.

use std::fs::{self, File};
use std::io::Write;
use std::os::unix::fs::FileExt;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use kafka_segment::audit::verify::Code;
use kafka_segment::{Scratch, Segment};
use serde_json::Value;

use crate::fixture::*;
use crate::support::*;

/// The lock of a running broker. Only other processes see it.
fn lock(fixture: &Fixture) -> File {
    let file = File::create(fixture.root.path().join("data/.lock")).unwrap();
    rustix::fs::fcntl_lock(&file, rustix::fs::FlockOperation::LockExclusive).unwrap();
    file
}

fn preallocate(fixture: &Fixture) {
    fixture.edit(&fixture.file(0, "index"), |index| index.resize(1 << 20, 0));
    fixture.edit(&fixture.file(0, "timeindex"), |index| {
        index.resize(12 << 16, 0)
    });
}

/// What `kseg verify` finds above information, with the byte at which each starts.
fn complaints(fixture: &Fixture) -> Vec<(Value, Value)> {
    let report = kseg!("verify", "--json", fixture.partition).json();
    let findings = report["findings"].as_array().unwrap().iter();
    let findings = findings.filter(|found| found["severity"] != "info");
    (findings.map(|found| (found["code"].clone(), found["bytes"]["start"].clone()))).collect()
}

#[test]
fn a_torn_tail_is_an_append_only_while_a_broker_runs() {
    let (whole, appended) = (
        dense(0..10, b"x"),
        batch(10, 1, &dense(11..15, b"in a value")),
    );
    for cut in [5, 70, appended.len() - 1] {
        let fixture = Fixture::of_segments(&[(0, &[&whole, &appended[..cut]].concat())]);
        assert_eq!(
            complaints(&fixture),
            [("torn-tail".into(), whole.len().into())]
        );
        let _lock = lock(&fixture);
        assert_eq!(complaints(&fixture), []);
    }
}

#[test]
fn a_length_that_lies_in_an_active_segment_is_damage() {
    let size = batch(0, 2, b"x").len();
    for index in [0, 2, 4] {
        let fixture = Fixture::of_segments(&[(0, &dense(0..10, b"x"))]);
        preallocate(&fixture);
        fixture.edit(&fixture.log(0), |log| log[index * size + 9] = 1);
        let _lock = lock(&fixture);
        assert_eq!(
            complaints(&fixture),
            [("bad-framing".into(), (index * size).into())]
        );
    }
}

#[test]
fn damage_is_found_in_a_segment_that_keeps_growing() {
    let fixture = Fixture::of_segments(&[(0, &dense(0..10, b"x"))]);
    preallocate(&fixture);
    fixture.edit(&fixture.log(0), |log| log[70] ^= 1);
    let (_lock, done) = (lock(&fixture), AtomicBool::new(false));
    let found = std::thread::scope(|scope| {
        scope.spawn(|| {
            let mut log = File::options().append(true).open(fixture.log(0)).unwrap();
            for base in (10..).take_while(|_| !done.load(Ordering::Relaxed)) {
                log.write_all(&batch(base, 1, b"x")).unwrap();
                std::thread::sleep(Duration::from_millis(1));
            }
        });
        let found = complaints(&fixture);
        done.store(true, Ordering::Relaxed);
        found
    });
    assert_eq!(found, [("checksum-mismatch".into(), 0.into())]);
}

/// A value that tells its own offset and generation, and whose length differs with both.
fn value(offset: i64, generation: u8) -> Vec<u8> {
    let length = (offset as usize * 31 + usize::from(generation) * 977) % 3000;
    [&offset.to_be_bytes()[..], &vec![generation; length + 1]].concat()
}

/// Truncates at a batch and appends other batches, as a follower does after a leader change.
fn truncate_and_regrow(fixture: &Fixture, done: &AtomicBool) {
    let open = |extension| {
        File::options()
            .write(true)
            .open(fixture.file(0, extension))
            .unwrap()
    };
    let (log, index, mut random) = (open("log"), open("index"), noise(3));
    let mut starts = vec![0u64];
    for generation in (0..=u8::MAX)
        .cycle()
        .take_while(|_| !done.load(Ordering::Relaxed))
    {
        starts.truncate(1 + random() as usize % starts.len());
        log.set_len(*starts.last().unwrap()).unwrap();
        while starts.len() <= 600 {
            let (offset, position) = (starts.len() as i64 - 1, *starts.last().unwrap());
            let bytes = batch(offset, 1, &value(offset, generation));
            let (front, back) = bytes.split_at(random() as usize % bytes.len());
            log.write_all_at(front, position).unwrap();
            log.write_all_at(back, position + front.len() as u64)
                .unwrap();
            if offset > 0 && offset % 4 == 0 {
                let entry = [offset as u32, position as u32].map(u32::to_be_bytes);
                index
                    .write_all_at(entry.as_flattened(), (offset as u64 / 4 - 1) * 8)
                    .unwrap();
            }
            starts.push(position + bytes.len() as u64);
        }
        std::thread::sleep(Duration::from_millis(random() % 8));
    }
}

fn read_once(fixture: &Fixture, from: i64) -> kafka_segment::Result<usize> {
    let (segment, mut scratch) = (Segment::open(fixture.log(0))?, Scratch::new());
    let mut offsets = Vec::new();
    for batch in segment.batches_from(from)? {
        for record in batch?.records(&mut scratch)? {
            let (record, next) = (record?, offsets.last().map(|last| last + 1));
            let stored = record.value().unwrap();
            assert_eq!(stored, value(record.offset(), stored[8]));
            assert_eq!(record.offset(), next.unwrap_or(record.offset()));
            offsets.push(record.offset());
        }
    }
    Ok(offsets.len())
}

#[test]
fn truncating_and_regrowing_gives_no_wrong_record_and_no_false_finding() {
    struct Stop<'a>(&'a AtomicBool);
    impl Drop for Stop<'_> {
        fn drop(&mut self) {
            self.0.store(true, Ordering::Relaxed);
        }
    }
    let fixture = Fixture::of_segments(&[(0, &[])]);
    preallocate(&fixture);
    fs::write(
        fixture.root.path().join("data/meta.properties"),
        "version=1\n",
    )
    .unwrap();
    let done = AtomicBool::new(false);
    std::thread::scope(|scope| {
        let _stop = Stop(&done);
        scope.spawn(|| truncate_and_regrow(&fixture, &done));
        let mut records = 0;
        for round in 0..150 {
            match read_once(&fixture, round % 3 * 200) {
                Ok(count) => records += count,
                Err(error) => assert!(error.is_race(), "{error}"),
            }
            let report = fixture.verify();
            let is_benign = |code: &Code| [Code::Changed, Code::StaleIndex].contains(code);
            assert!(
                report.is_sound() && codes(&report).iter().all(is_benign),
                "{:?}",
                report.findings
            );
        }
        assert!(records > 0);
    });
}
