//! Troubles that operators have met.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use kafka_segment::audit::Severity;
use kafka_segment::audit::verify::{Action, Code, Restart, verify};

use crate::fixture::*;
use crate::support::*;

const PREALLOCATED: usize = 10 << 20;

fn three_segments() -> Fixture {
    let logs = [0..100, 100..200, 200..300].map(|offsets| dense(offsets, &[7; 200]));
    Fixture::of_segments(&[(0, &logs[0]), (100, &logs[1]), (200, &logs[2])])
}

#[test]
fn a_zero_filled_index_after_a_hard_kill() {
    let fixture = three_segments();
    fixture.write(&fixture.file(100, "index"), &vec![0; PREALLOCATED]);
    let report = fixture.verify();
    let [found] = &report.findings[..] else {
        panic!("{report:?}")
    };
    assert_eq!(
        (found.detail.code, &found.path),
        (Code::PaddedIndex, &fixture.file(100, "index"))
    );
    assert!(
        found
            .message
            .contains("records are intact, and the index can be rebuilt")
    );
    assert_eq!(found.detail.unclean_start, Some(Action::Rebuilds));

    // On the active segment the next start rebuilds it anyway.
    let fixture = three_segments();
    fixture.write(&fixture.file(200, "index"), &vec![0; PREALLOCATED]);
    let report = fixture.verify();
    assert_eq!(
        (codes(&report), report.findings[0].severity),
        (vec![Code::StaleIndex], Severity::Info)
    );
}

#[test]
fn a_closed_time_index_that_kept_its_padding_or_lost_its_end() {
    let fixture = three_segments();
    fixture.edit(&fixture.file(0, "timeindex"), |index| index.resize(1200, 0));
    fixture.edit(&fixture.file(100, "timeindex"), |index| index.truncate(12));
    let report = fixture.verify();
    assert_eq!(codes(&report), [Code::PaddedIndex, Code::IndexMismatch]);
    let Restart::Loads { segments, .. } = &report.forecasts[0].clean_start else {
        panic!("{report:?}")
    };
    assert_eq!(segments[0].max_timestamp, Some(0));
}

#[test]
fn overwritten_bytes_with_good_batches_after_them() {
    let fixture = three_segments();
    let headers = fixture.headers(100);
    let at = |index: usize| headers[index].position() as usize;
    fixture.edit(&fixture.log(100), |log| {
        log[at(3) + 100..][..20].fill(0xee);
        log[at(10) + 8..][..4].fill(0x7f);
        log[at(20) + 30..at(24) + 5 + 61].fill(0);
    });
    let bytes = |first, last: usize| at(first) as u64..at(last + 1) as u64;
    let expected = [
        (Code::ChecksumMismatch, bytes(3, 3), Some((106, 107))),
        (Code::BadFraming, bytes(10, 10), Some((120, 121))),
        (Code::ChecksumMismatch, bytes(20, 24), Some((140, 149))),
    ];
    assert_eq!(fixture.places(), expected);
    let (salvaged, copy) = fixture.salvage();
    let lost = salvaged.lost.iter().map(|lost| lost.bytes.clone());
    assert!(lost.eq(expected.map(|(_, bytes, _)| bytes)));
    let kept = [0..106, 108..120, 122..140, 150..300].map(|offsets| dense(offsets, &[7; 200]));
    assert_eq!(copy.batches().concat(), kept.concat());
}

#[test]
fn an_abort_that_is_missing_from_the_transaction_index() {
    let fixture = Fixture::real("invoices-0");
    let path = fixture.file(18, "txnindex");
    let entry = kafka_segment::files::TransactionIndex::read(&path)
        .unwrap()
        .entries[0];
    fixture.edit(&path, |index| drop(index.drain(..34)));
    let missing = (
        Code::MissingAbort,
        0..0,
        Some((entry.first_offset, entry.last_offset)),
    );
    assert_eq!(fixture.places(), std::slice::from_ref(&missing));
    let found = &verify(&path).findings;
    assert!(
        found
            .iter()
            .all(|found| found.detail.producer_id == Some(entry.producer_id))
    );
    fs::remove_file(&path).unwrap();
    assert_eq!(fixture.places()[0], missing);
}

#[test]
fn a_flip_in_a_transaction_index_is_found_unless_it_is_harmless() {
    let fixture = Fixture::real("invoices-0");
    let path = fixture.file(18, "txnindex");
    let sound = fs::read(&path).unwrap();
    // The low bytes of the first offset and of the last stable offset may err on the safe side.
    for byte in (0..34).filter(|byte| ![17, 33].contains(byte)) {
        fixture.write(&path, &sound);
        fixture.edit(&path, |index| index[byte] ^= 4);
        assert!(
            fixture.codes().contains(&Code::TransactionIndexMismatch),
            "byte {byte}"
        );
    }
}

#[test]
fn the_abort_of_an_empty_transaction_needs_no_entry() {
    let data = TestBatch::new(0, &[LONG_AGO], b"x").transactional(5);
    let markers = [
        TestBatch::marker(1, LONG_AGO, 5, true),
        TestBatch::marker(2, LONG_AGO, 5, false),
    ];
    let log = encode_all([data].into_iter().chain(markers));
    assert_eq!(Fixture::of_segments(&[(0, &log)]).codes(), []);
}

#[test]
fn healthy_read_only_files_with_padding_and_entries_for_whole_appends() {
    let fixture = three_segments();
    // A follower up to Kafka 3.9 names the last offset of an append, here of three batches.
    fixture.edit(&fixture.file(100, "index"), |index| index[3] += 4);
    fixture.edit(&fixture.file(200, "index"), |index| {
        index.resize(PREALLOCATED, 0)
    });
    fixture.edit(&fixture.file(200, "timeindex"), |index| {
        index.resize(PREALLOCATED - 4, 0)
    });
    fixture.edit(&fixture.log(200), |log| log.resize(1 << 20, 0));
    let files = files_below(&fixture.partition);
    for file in &files {
        fs::set_permissions(file, fs::Permissions::from_mode(0o444)).unwrap();
    }
    let before = crate::surroundings::fingerprint(fixture.root.path());
    for path in files.iter().chain([&fixture.partition]) {
        let ran = kseg!("verify", path, "--json");
        assert_eq!(
            (ran.status, ran.json()["findings"].to_string()),
            (0, "[]".into())
        );
    }
    assert_eq!(
        crate::surroundings::fingerprint(fixture.root.path()),
        before
    );
}

#[test]
fn compaction_gaps_and_empty_batches_are_not_damage() {
    let span = |mut batch: Vec<u8>, last_delta: i32| {
        batch[23..27].copy_from_slice(&last_delta.to_be_bytes());
        reseal(&mut batch);
        batch
    };
    let log = [
        span(batch(3, 2, b"kept"), 6),
        span(batch(14, 0, b""), 4),
        batch(30, 1, b"more"),
    ]
    .concat();
    let fixture = Fixture::of_segments(&[(0, &log), (50, &batch(50, 1, b"active"))]);
    assert_eq!(fixture.codes(), []);
    assert_eq!(fixture.salvage().1.batches(), fixture.batches());
    assert_eq!(Fixture::real("compacted-0").codes(), []);
}

#[test]
fn zeros_at_the_end_are_damage_without_preallocated_indexes() {
    let fixture = three_segments();
    let end = fs::metadata(fixture.log(200)).unwrap().len();
    fixture.edit(&fixture.log(200), |log| log.extend([0; 500]));
    assert_eq!(
        fixture.places(),
        [(Code::ZeroTail, end..end + 500, Some((300, -1)))]
    );
}

#[test]
fn a_log_start_past_the_log_end_costs_every_segment() {
    let fixture = three_segments();
    fixture.write(
        &fixture.root.path().join("data/log-start-offset-checkpoint"),
        b"0\n1\ntopic 0 400\n",
    );
    let report = fixture.verify();
    assert_eq!(codes(&report), [Code::MissingRecords]);
    assert_eq!(report.findings[0].detail.clean_start, Some(Action::Deletes));
}

#[test]
fn records_whose_offsets_do_not_rise_within_their_batch() {
    // The last offset delta, and the second record's own.
    for (position, wrong) in [(26, 0), (72, 0), (72, 4)] {
        let mut log = batch(0, 2, b"x");
        log[position] = wrong;
        reseal(&mut log);
        assert_eq!(Fixture::unindexed(&log).codes(), [Code::UndecodableBatch]);
    }
}

#[test]
fn a_right_checksum_over_wrong_records() {
    let bad = TestBatch::new(2, &[LONG_AGO; 2], b"x").encode_with(0, b"not records");
    let log = [batch(0, 2, b"x"), bad.clone(), batch(4, 2, b"x")];
    let at = log[0].len() as u64..(log[0].len() + bad.len()) as u64;
    assert_eq!(
        Fixture::unindexed(&log.concat()).places(),
        [(Code::UndecodableBatch, at, Some((2, 3)))]
    );
}

#[test]
fn damaged_snapshots_and_checkpoints() {
    let case = Case::own("broker");
    let metadata = files_below(&case.data().join("__cluster_metadata-0"));
    let snapshot = metadata
        .iter()
        .rfind(|file| name_of(file).ends_with(".checkpoint"))
        .unwrap();
    let footer = kafka_segment::Segment::open(snapshot)
        .unwrap()
        .headers()
        .last()
        .unwrap()
        .unwrap();
    let damage = [
        (snapshot.clone(), footer.position(), Code::BadSnapshot),
        (
            case.data().join("invoices-0/00000000000000000018.snapshot"),
            20,
            Code::BadSnapshot,
        ),
        (
            case.data().join("orders-0/leader-epoch-checkpoint"),
            5,
            Code::BadCheckpoint,
        ),
        (
            case.data().join("orders-0/partition.metadata"),
            30,
            Code::BadCheckpoint,
        ),
        (
            case.data().join("replication-offset-checkpoint"),
            40,
            Code::BadCheckpoint,
        ),
    ];
    for (path, length, code) in damage {
        let sound = fs::read(&path).unwrap();
        fs::write(&path, &sound[..length as usize]).unwrap();
        for report in [verify(case.data()), verify(&path)] {
            assert_eq!(
                (codes(&report), &report.findings[0].path),
                (vec![code], &path)
            );
        }
        fs::write(&path, sound).unwrap();
    }
}
