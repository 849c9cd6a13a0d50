//! A writable partition to damage, and short ways to say what is expected of it.

use std::fs;
use std::ops::Range;
use std::path::{Path, PathBuf};

use kafka_segment::audit::Severity;
use kafka_segment::audit::salvage::{Salvaged, salvage};
use kafka_segment::audit::verify::{Code, Report, verify};
use kafka_segment::{BatchHeader, Partition, Segment};
use tempfile::TempDir;

use crate::support::*;

/// Files this old have no writer, so nothing waits for one.
pub const LONG_AGO: i64 = 1_600_000_000_000;

pub struct Fixture {
    pub root: TempDir,
    pub partition: PathBuf,
}

/// A finding's code, bytes, and first and last offset.
pub type Place = (Code, Range<u64>, Option<(i64, i64)>);

impl Fixture {
    pub fn empty() -> Self {
        let root = TempDir::new().unwrap();
        let partition = root.path().join("data/topic-0");
        fs::create_dir_all(&partition).unwrap();
        Self { root, partition }
    }

    pub fn copy_of(partition: &Path) -> Self {
        let fixture = Self::empty();
        copy_tree(partition, &fixture.partition);
        fixture.age()
    }

    /// A partition of `testdata/broker`.
    pub fn real(name: &str) -> Self {
        Self::copy_of(&testdata().join("broker/data").join(name))
    }

    /// Segments with the indexes that a broker would give them.
    pub fn of_segments(segments: &[(i64, &[u8])]) -> Self {
        let fixture = Self::empty();
        for (base, log) in segments {
            write_segment(&fixture.partition, *base, log);
        }
        fixture.age()
    }

    /// One segment whose `.index` tells nothing.
    pub fn unindexed(log: &[u8]) -> Self {
        let fixture = Self::of_segments(&[(0, &[])]);
        fixture.write(&fixture.log(0), log);
        fixture
    }

    fn age(self) -> Self {
        (files_below(&self.partition).iter()).for_each(|file| set_mtime(file, LONG_AGO));
        self
    }

    pub fn log(&self, base: i64) -> PathBuf {
        self.partition.join(log_name(base))
    }

    pub fn file(&self, base: i64, extension: &str) -> PathBuf {
        self.log(base).with_extension(extension)
    }

    pub fn write(&self, path: &Path, bytes: &[u8]) {
        fs::write(path, bytes).unwrap();
        set_mtime(path, LONG_AGO);
    }

    pub fn edit(&self, path: &Path, change: impl FnOnce(&mut Vec<u8>)) {
        let mut bytes = fs::read(path).unwrap();
        change(&mut bytes);
        self.write(path, &bytes);
    }

    pub fn headers(&self, base: i64) -> Vec<BatchHeader> {
        let segment = Segment::from_bytes(fs::read(self.log(base)).unwrap());
        segment.headers().map(Result::unwrap).collect()
    }

    pub fn verify(&self) -> Report {
        verify(&self.partition)
    }

    pub fn places(&self) -> Vec<Place> {
        places(&self.verify())
    }

    pub fn codes(&self) -> Vec<Code> {
        codes(&self.verify())
    }

    /// Salvages it, and checks that the copy is sound.
    pub fn salvage(&self) -> (Salvaged, Fixture) {
        let copy = Self::empty();
        let salvaged = salvage(&self.partition, &copy.partition).unwrap();
        let copy = copy.age();
        assert_eq!(copy.verify().findings, []);
        (salvaged, copy)
    }

    /// The bytes of every batch of the log.
    pub fn batches(&self) -> Vec<Vec<u8>> {
        let partition = Partition::open(&self.partition).unwrap();
        let batches = partition
            .batches()
            .map(|batch| batch.unwrap().as_bytes().to_vec());
        batches.collect()
    }
}

pub fn codes(report: &Report) -> Vec<Code> {
    (report.findings.iter().map(|found| found.detail.code)).collect()
}

/// The errors and warnings. An open end of offsets is -1.
pub fn places(report: &Report) -> Vec<Place> {
    let findings = report
        .findings
        .iter()
        .filter(|found| found.severity > Severity::Info);
    let details = findings.map(|found| found.detail.clone());
    let place = |detail: kafka_segment::audit::verify::Detail| {
        let offsets = detail.offsets.map(|at| (at.first, at.last.unwrap_or(-1)));
        (detail.code, detail.bytes.unwrap_or_default(), offsets)
    };
    details.map(place).collect()
}

pub fn bytes_of(header: &BatchHeader) -> Range<u64> {
    header.position()..header.position() + header.size()
}

/// A batch of `count` records whose timestamps follow from their offsets.
pub fn batch(base: i64, count: i64, value: &[u8]) -> Vec<u8> {
    let timestamps: Vec<i64> = (base..base + count)
        .map(|offset| LONG_AGO + offset)
        .collect();
    TestBatch::new(base, &timestamps, value).encode()
}

/// Batches of two records each, from `offsets.start` on.
pub fn dense(offsets: Range<i64>, value: &[u8]) -> Vec<u8> {
    (offsets.step_by(2).flat_map(|base| batch(base, 2, value))).collect()
}

/// The same numbers in every run.
pub fn noise(mut state: u64) -> impl FnMut() -> u64 {
    move || {
        state = state
            .wrapping_mul(6364136223846793005)
            .wrapping_add(1442695040888963407);
        state >> 33
    }
}
