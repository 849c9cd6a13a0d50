//! Every truncation point and every single-bit flip of small segments that Kafka wrote.

use std::fs::{self, File};
use std::os::unix::fs::FileExt;
use std::time::{Duration, UNIX_EPOCH};

use kafka_segment::BatchHeader;
use kafka_segment::audit::verify::{Code, Report};

use crate::fixture::*;
use crate::support::*;

struct Subject {
    fixture: Fixture,
    file: File,
    log: Vec<u8>,
    headers: Vec<BatchHeader>,
}

impl Subject {
    fn of(fixture: Fixture) -> Self {
        Self {
            file: File::options().write(true).open(fixture.log(0)).unwrap(),
            log: fs::read(fixture.log(0)).unwrap(),
            headers: fixture.headers(0),
            fixture,
        }
    }

    fn verify_with(&self, bytes: &[u8]) -> Report {
        self.file.write_all_at(bytes, 0).unwrap();
        self.file.set_len(bytes.len() as u64).unwrap();
        let long_ago = UNIX_EPOCH + Duration::from_millis(LONG_AGO as u64);
        self.file.set_modified(long_ago).unwrap();
        self.fixture.verify()
    }

    fn batch_at(&self, position: usize) -> &BatchHeader {
        let holds = |header: &&BatchHeader| bytes_of(header).contains(&(position as u64));
        self.headers.iter().find(holds).unwrap()
    }

    /// Each flip must be blamed on its own batch, and on nothing else.
    fn flip(&self, bits: impl Fn(usize) -> std::ops::Range<usize>) {
        for position in 0..self.log.len() {
            let header = self.batch_at(position);
            let within = position - header.position() as usize;
            for bit in bits(within) {
                let mut flipped = self.log.clone();
                flipped[position] ^= 1 << bit;
                let found = places(&self.verify_with(&flipped));
                let blamed: Vec<_> = found.iter().map(|(_, bytes, _)| bytes.clone()).collect();
                assert_eq!(
                    blamed,
                    [bytes_of(header)],
                    "byte {position} bit {bit}: {found:?}"
                );
                let in_epoch = header.magic() == 2 && (12..16).contains(&within);
                assert_eq!(found[0].0 == Code::LeaderEpochMismatch, in_epoch);
            }
        }
    }

    fn truncate(&self) {
        for length in 0..self.log.len() {
            let (header, found) = (
                self.batch_at(length),
                places(&self.verify_with(&self.log[..length])),
            );
            if header.position() == length as u64 {
                let lost = Some((
                    header.base_offset().unwrap(),
                    self.headers.last().unwrap().last_offset(),
                ));
                let missing = (Code::MissingRecords, length as u64..length as u64, lost);
                assert!(found.contains(&missing), "length {length}: {found:?}");
            } else {
                let [(code, bytes, offsets)] = &found[..] else {
                    panic!("length {length}: {found:?}");
                };
                assert_eq!(
                    (code, bytes),
                    (&Code::TornTail, &(header.position()..length as u64))
                );
                assert_eq!(offsets.map(|(first, _)| first), header.base_offset());
            }
        }
    }
}

macro_rules! codecs {
    ($($codec:ident),*) => {$(
        #[test]
        fn $codec() {
            let subject = Subject::of(Fixture::real(concat!("codec-", stringify!($codec), "-0")));
            subject.truncate();
            subject.flip(|_| 0..8);
        }
    )*};
}

codecs!(none, gzip, snappy, lz4, zstd);

#[test]
fn legacy_formats() {
    for name in ["v0-none-0", "v0-gzip-0", "v1-none-0", "v1-snappy-0"] {
        let fixture = Fixture::copy_of(&testdata().join("legacy/data").join(name));
        // Magic 0 has no time index to say where the log ends, so a later segment does.
        let end = fixture.headers(0).last().unwrap().next_offset();
        fixture.write(&fixture.log(end), &[]);
        let subject = Subject::of(fixture);
        assert_eq!(places(&subject.verify_with(&subject.log)), []);
        subject.flip(|within| {
            if within < 18 {
                0..8
            } else {
                within % 8..within % 8 + 1
            }
        });
    }
}

#[test]
fn a_flip_in_an_index_is_never_blamed_on_the_log() {
    let fixture = Fixture::real("codec-none-0");
    fixture.write(&fixture.root.path().join("data/.kafka_cleanshutdown"), &[]);
    for (extension, relative_offset) in [("index", 0..4), ("timeindex", 8..12)] {
        let path = fixture.file(0, extension);
        let sound = fs::read(&path).unwrap();
        for bit in 0..sound.len() * 8 {
            let mut flipped = sound.clone();
            flipped[bit / 8] ^= 1 << (bit % 8);
            fixture.write(&path, &flipped);
            let report = fixture.verify();
            assert!(
                report.findings.iter().all(|found| found.path == path),
                "{report:?}"
            );
            // Brokers differ in which offset of an append they write.
            let may_be_right = relative_offset.contains(&(bit / 8 % (sound.len() / 3)));
            assert!(
                may_be_right || codes(&report) == [Code::IndexMismatch],
                "{extension} {bit}"
            );
        }
        fixture.write(&path, &sound);
    }
}
