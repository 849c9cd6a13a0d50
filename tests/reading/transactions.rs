//! Read-committed iteration against what a real consumer got.

use std::collections::BTreeMap;
use std::fs;

use kafka_segment::{CommittedBatches, ErrorKind, Partition, Scratch};
use serde_json::Value;
use tempfile::TempDir;

use crate::support::*;

fn committed(partition: &Partition) -> Vec<i64> {
    offsets_in(partition.read_committed().unwrap())
}

fn offsets_in(batches: CommittedBatches) -> Vec<i64> {
    let (mut scratch, mut offsets) = (Scratch::new(), Vec::new());
    for batch in batches {
        offsets.extend(offsets_of(batch.unwrap().records(&mut scratch).unwrap()));
    }
    offsets
}

fn open_transactions(partition: &Partition) -> BTreeMap<i64, i64> {
    partition
        .open_transactions()
        .unwrap()
        .iter()
        .map(|open| (open.producer_id, open.first_offset))
        .collect()
}

fn reported_open(consumer: &Value) -> BTreeMap<i64, i64> {
    let producers = consumer["activeProducers"].as_array().unwrap().iter();
    producers
        .filter_map(|producer| {
            producer["producerId"]
                .as_i64()
                .zip(producer["currentTxnFirstOffset"].as_i64())
        })
        .collect()
}

#[test]
fn committed_offsets_are_the_consumers_with_or_without_indexes_and_snapshots() {
    let mut compared = 0;
    for case in Case::undamaged() {
        for (topic, report) in case.json["topics"].as_object().into_iter().flatten() {
            for (number, offsets) in report["partitions"].as_object().into_iter().flatten() {
                let (name, label) = (
                    format!("{topic}-{number}"),
                    format!("{}/{topic}-{number}", case.name),
                );
                let directory = case.data().join(&name);
                if !directory.exists() || topic.starts_with("__") {
                    continue;
                }
                for removed in ["", "txnindex", "snapshot"] {
                    let doomed = children(&directory)
                        .into_iter()
                        .filter(|path| path.extension() == Some(removed.as_ref()));
                    doomed.for_each(|path| fs::remove_file(path).unwrap());
                    let partition = Partition::open(&directory).unwrap();
                    assert_eq!(
                        partition.last_stable_offset().unwrap(),
                        offsets["lastStableOffset"],
                        "{label}"
                    );
                    let consumer = &case.json["consumers"][&name];
                    if !consumer.is_null() {
                        assert_eq!(
                            Value::from(committed(&partition)),
                            consumer["readCommittedOffsets"],
                            "{label}"
                        );
                        assert_eq!(
                            open_transactions(&partition),
                            reported_open(consumer),
                            "{label}"
                        );
                        compared += 1;
                    }
                }
            }
        }
    }
    assert!(compared > 0);
}

#[test]
fn every_range_is_that_part_of_what_the_consumer_got() {
    let case = Case::own("broker");
    let got = &case.json["consumers"]["invoices-0"]["readCommittedOffsets"];
    let got: Vec<i64> = serde_json::from_value(got.clone()).unwrap();
    let partition = Partition::open(case.data().join("invoices-0")).unwrap();
    let bounds = -1..partition.log_end_offset().unwrap() + 2;
    for range in bounds
        .clone()
        .flat_map(|start| bounds.clone().map(move |end| start..end))
    {
        let expected = Vec::from_iter(got.iter().copied().filter(|offset| range.contains(offset)));
        let batches = partition.read_committed_within(range.clone()).unwrap();
        assert_eq!(offsets_in(batches), expected, "{range:?}");
    }
}

#[test]
fn a_range_needs_the_log_only_until_its_transactions_end() {
    let root = TempDir::new().unwrap();
    let data = |offset| TestBatch::new(offset, &[1], b"v");
    let directory = root.path().join("t-0");
    let first = [
        data(0).transactional(1),
        data(1),
        data(2).transactional(2),
        TestBatch::marker(3, 0, 1, false),
        data(4),
    ];
    write_segment(&directory, 0, &encode_all(first));
    write_segment(&directory, 5, &[9; 100]);
    write_segment(
        &directory,
        6,
        &encode_all([TestBatch::marker(6, 0, 2, true)]),
    );
    // A snapshot without producers, so that the last stable offset needs no walk.
    let snapshot = [&[0, 1][..], &crc32c::crc32c(&[0; 4]).to_be_bytes(), &[0; 4]].concat();
    fs::write(directory.join(format!("{:020}.snapshot", 7)), snapshot).unwrap();
    let partition = Partition::open(directory).unwrap();
    assert_eq!(
        offsets_in(partition.read_committed_within(0..2).unwrap()),
        [1]
    );
    assert!(
        partition
            .read_committed_within(0..3)
            .unwrap_err()
            .is_damage()
    );
}

#[test]
fn a_log_start_inside_a_batch_hides_the_records_before_it() {
    let case = Case::own("broker");
    let offsets = &case.json["topics"]["trimmed"]["partitions"]["0"];
    let expected: Vec<i64> = (offsets["logStartOffset"].as_i64().unwrap()
        ..offsets["highWatermark"].as_i64().unwrap())
        .collect();
    assert_eq!(
        committed(&Partition::open(case.data().join("trimmed-0")).unwrap()),
        expected
    );
}

#[test]
fn a_marker_at_the_high_watermark_does_not_yet_count() {
    let root = TempDir::new().unwrap();
    let data =
        |offset, producer| TestBatch::new(offset, &[100 + offset], b"v").transactional(producer);
    write_segment(
        &root.path().join("t-0"),
        0,
        &encode_all([data(0, 1), data(1, 2), data(2, 1)]),
    );
    let later = [
        TestBatch::marker(3, 0, 1, false),
        data(4, 1),
        TestBatch::marker(5, 0, 1, true),
        TestBatch::marker(6, 0, 2, true),
        data(7, 3),
    ];
    write_segment(&root.path().join("t-0"), 3, &encode_all(later));
    let open = || Partition::open(root.path().join("t-0")).unwrap();
    assert_eq!(committed(&open()), [1, 4]);
    let listed = open()
        .open_transactions()
        .unwrap()
        .into_iter()
        .map(|open| (open.producer_id, open.first_offset, open.age(200)));
    assert_eq!(listed.collect::<Vec<_>>(), [(3, 7, Some(93))]);

    fs::write(
        root.path().join("replication-offset-checkpoint"),
        "0\n1\nt 0 6\n",
    )
    .unwrap();
    assert_eq!(
        (open().last_stable_offset().unwrap(), committed(&open())),
        (1, Vec::new())
    );
}

#[test]
fn the_last_stable_offset_follows_a_growing_log() {
    let root = TempDir::new().unwrap();
    let (directory, data) = (
        root.path().join("t-0"),
        TestBatch::new(0, &[1], b"v").transactional(1),
    );
    write_segment(&directory, 0, &data.encode());
    let partition = Partition::open(&directory).unwrap();
    assert_eq!(
        (committed(&partition), committed(&partition)),
        (vec![], vec![])
    );
    write_segment(
        &directory,
        0,
        &encode_all([data, TestBatch::marker(1, 1, 1, true)]),
    );
    assert_eq!(
        (
            partition.last_stable_offset().unwrap(),
            committed(&partition)
        ),
        (2, vec![0])
    );
}

#[test]
fn a_damaged_offset_is_an_error_and_not_the_end_of_the_log() {
    for wrong in [1 << 24, 8, 0] {
        let root = TempDir::new().unwrap();
        let batches = (0..10)
            .map(|offset| TestBatch::new(if offset == 3 { wrong } else { offset }, &[1], b"v"));
        let path = write_segment(&root.path().join("t-0"), 0, &encode_all(batches));
        fs::write(
            root.path().join("replication-offset-checkpoint"),
            "0\n1\nt 0 7\n",
        )
        .unwrap();
        let partition = Partition::open(root.path().join("t-0")).unwrap();
        for outcome in [
            partition.read_committed(),
            partition.read_committed_within(0..5),
        ] {
            let error = outcome.unwrap_err();
            assert!(
                matches!(error.kind(), ErrorKind::OffsetsGoBack { .. })
                    && error.path() == Some(&path),
                "{error}"
            );
        }
    }
}
