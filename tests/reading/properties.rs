//! Seeded random logs through every path.

use std::io::Read;

use kafka_segment::{BatchStream, OpenOptions, OwnedRecord, Record, Scratch, Segment};
use proptest::prelude::*;

use crate::support::*;

fn bytes() -> impl Strategy<Value = Vec<u8>> {
    prop_oneof![9 => prop::collection::vec(any::<u8>(), 0..70), 1 => (0..40_000usize).prop_map(|size| vec![b'x'; size])]
}

fn batches() -> impl Strategy<Value = Vec<Vec<TestRecord>>> {
    let nullable = || prop::option::of(bytes());
    let record = (
        any::<i64>(),
        nullable(),
        nullable(),
        prop::collection::vec((bytes(), nullable()), 0..3),
    )
        .prop_map(|(timestamp, key, value, headers)| TestRecord {
            timestamp,
            key,
            value,
            headers,
        });
    prop::collection::vec(prop::collection::vec(record, 0..5), 0..12)
}

fn encode(batches: &[Vec<TestRecord>]) -> Vec<u8> {
    let batch = |(records, base_offset): (&Vec<_>, _)| TestBatch {
        base_offset,
        records: records.clone(),
        ..Default::default()
    };
    encode_all(batches.iter().zip((0..).step_by(9)).map(batch))
}

fn plain(record: Record<'_>) -> TestRecord {
    let owned = |bytes: Option<&[u8]>| bytes.map(<[u8]>::to_vec);
    let headers = record
        .headers()
        .map(|header| (header.key().to_vec(), owned(header.value())))
        .collect();
    TestRecord {
        timestamp: record.timestamp().unwrap_or(-1),
        key: owned(record.key()),
        value: owned(record.value()),
        headers,
    }
}

/// A reader that gives a few bytes at a time.
struct Trickle<'a>(&'a [u8], usize);

impl Read for Trickle<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> std::io::Result<usize> {
        let most = buffer.len().min(self.1);
        self.0.read(&mut buffer[..most])
    }
}

proptest! {
    #![proptest_config(ProptestConfig::with_cases(64))]

    #[test]
    fn what_was_encoded_comes_back(batches in batches(), trickle in 1..9000usize) {
        let (log, directory) = (encode(&batches), tempfile::tempdir().unwrap());
        let read = OpenOptions::new().allow_mapping(false).open(write_segment(directory.path(), 0, &log)).unwrap();
        // Keeping every record also shows that a buffer in use is never filled again.
        let kept: Vec<OwnedRecord> = read.owned_records().map(Result::unwrap).collect();
        prop_assert_eq!(kept.iter().map(|record| plain(record.as_record())).collect::<Vec<_>>(), batches.concat());

        let (mut scratch, mut copies) = (Scratch::new(), Vec::new());
        for batch in BatchStream::new(Trickle(&log, trickle)).collect::<Vec<_>>() {
            copies.extend(batch.unwrap().records(&mut scratch).unwrap().map(|record| OwnedRecord::from(record.unwrap())));
        }
        prop_assert_eq!(copies.iter().map(|record| plain(record.as_record())).collect::<Vec<_>>(), batches.concat());
    }

    #[test]
    fn a_cut_log_gives_a_prefix_and_at_most_one_error(batches in batches(), cut in any::<prop::sample::Index>()) {
        let log = encode(&batches);
        let segment = Segment::from_bytes(log[..cut.index(log.len() + 1)].to_vec());
        let mut walk = segment.batches();
        let whole = walk.by_ref().take_while(Result::is_ok).count();
        prop_assert_eq!(walk.position(), encode(&batches[..whole]).len() as u64);
        let errors = segment.owned_records().filter(Result::is_err).count();
        prop_assert_eq!(errors, usize::from(walk.position() < segment.file_size()));
    }
}
