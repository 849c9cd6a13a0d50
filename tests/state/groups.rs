//! The rules of replay and expiry, on logs that are hard to get from a broker.

use kafka_segment::state::{Broker, Expiry, Groups, Supplied};

use crate::support::{Case, TestBatch, copy_tree, log_name, write_segment};
use crate::{batch, log, open};

const WEEK: i64 = 604_800_000;

fn text(text: &str) -> Vec<u8> {
    [&(text.len() as i16).to_be_bytes(), text.as_bytes()].concat()
}

pub fn key_of(record_type: u8, group: &str, topic: &str, partition: i32) -> Option<Vec<u8>> {
    Some(
        [
            &[0, record_type][..],
            &text(group),
            &text(topic),
            &partition.to_be_bytes(),
        ]
        .concat(),
    )
}

fn commit_key(record_type: u8, topic: &str) -> Option<Vec<u8>> {
    key_of(record_type, "g", topic, 0)
}

/// Committed at time 1000. Version 1 asks to expire at 5000.
pub fn commit(version: u8, topic: &str, offset: i64) -> TestBatch {
    let (time, epoch) = (1000_i64.to_be_bytes(), [0xff; 4]);
    let rest = match version {
        0 | 2 => [&text("")[..], &time].concat(),
        1 => [&text("")[..], &time, &5000_i64.to_be_bytes()].concat(),
        3 => [&epoch[..], &text(""), &time].concat(),
        _ => [&epoch[..], &[1], &time, &[0]].concat(),
    };
    batch(
        commit_key(version.min(1), topic),
        Some([&[0, version][..], &offset.to_be_bytes(), &rest].concat()),
    )
}

/// A classic group that changed state at time 2000, with a member for each subscription.
fn classic(protocol_type: &str, subscriptions: &[&[u8]]) -> TestBatch {
    let mut value = [
        &[0, 2][..],
        &text(protocol_type),
        &[0; 4],
        &text("range"),
        &text("m"),
        &2000_i64.to_be_bytes(),
    ]
    .concat();
    value.extend((subscriptions.len() as i32).to_be_bytes());
    for bytes in subscriptions {
        value.extend(
            [
                &text("m")[..],
                &text("c"),
                &text("h"),
                &[0; 8],
                &(bytes.len() as i32).to_be_bytes(),
                bytes,
                &[0; 4],
            ]
            .concat(),
        );
    }
    batch(Some([&[0, 2][..], &text("g")].concat()), Some(value))
}

fn verdicts(batches: impl IntoIterator<Item = TestBatch>) -> Vec<(Expiry, bool)> {
    let found = Groups::from_bytes(&log(batches));
    assert!(found.groups[0].complete, "{:?}", found.partitions);
    found.groups[0]
        .offsets
        .iter()
        .map(|commit| (commit.expiry, commit.abandoned))
        .collect()
}

#[test]
fn expiry_follows_the_groups_state() {
    // A version from the future, which still starts with the topics and the user data.
    let reads_a: &[u8] = b"\0\x09\0\0\0\x01\0\x01a\xff\xff\xff\xffnew";
    let with = |group: TestBatch| verdicts([commit(3, "a", 1), commit(3, "b", 1), group]);
    let after_commit = Expiry::AfterCommit(1000 + WEEK);
    assert_eq!(with(classic("", &[])), [(after_commit, false); 2]);
    assert_eq!(
        with(classic("consumer", &[])),
        [(Expiry::AfterGroupEmptied(2000 + WEEK), false); 2]
    );
    assert_eq!(
        with(classic("consumer", &[reads_a])),
        [(Expiry::NotWhileSubscribed, false), (after_commit, true)]
    );
    assert_eq!(
        with(classic("consumer", &[reads_a, b"junk"])),
        [(Expiry::NotWhileLive, false); 2]
    );
    assert_eq!(
        with(classic("connect", &[reads_a])),
        [(Expiry::NotWhileLive, false); 2]
    );
    assert_eq!(
        verdicts([commit(1, "a", 1), classic("consumer", &[])]),
        [(Expiry::Requested(5000), false)]
    );
}

#[test]
fn a_regex_that_is_not_resolved_yet_abandons_nothing() {
    let member = [&[0, 0, 0, 0, 2, b'c', 2, b'h', 1, 4][..], b"a.*", &[0; 6]].concat();
    let member = batch(
        Some([&[0, 5][..], &text("g"), &text("m")].concat()),
        Some(member),
    );
    let resolved = [&[0, 0, 2, 2, b'a'][..], &[0; 17]].concat();
    let resolved = batch(
        Some([&[0, 16][..], &text("g"), &text("a.*")].concat()),
        Some(resolved),
    );
    let start = [commit(4, "a", 1), commit(4, "b", 1), member];
    assert_eq!(verdicts(start.clone()), [(Expiry::NotWhileLive, false); 2]);
    let expected = [
        (Expiry::NotWhileSubscribed, false),
        (Expiry::AfterCommit(1000 + WEEK), true),
    ];
    assert_eq!(verdicts(start.into_iter().chain([resolved])), expected);
}

#[test]
fn an_open_transaction_holds_a_commit_only_in_kafka_4() {
    let with = |version| {
        verdicts([
            commit(version, "a", 1),
            commit(version, "a", 2).transactional(7),
        ])
    };
    assert_eq!(with(3), [(Expiry::AfterCommit(1000 + WEEK), false)]);
    assert_eq!(with(4), [(Expiry::NotWhileTransactionOpen, false)]);
}

#[test]
fn expiry_of_a_real_brokers_groups() {
    let found = open(Case::own("broker").data()).groups();
    let first = |id: &str| &found.group(id).unwrap().offsets[0];
    for id in ["billing", "auditor", "search-indexer", "order-totals"] {
        assert_eq!(first(id).expiry, Expiry::NotWhileSubscribed, "{id}");
    }
    for id in ["standalone-tool", "backfill"] {
        assert_eq!(
            first(id).expiry,
            Expiry::AfterCommit(first(id).committed_at + WEEK),
            "{id}"
        );
    }
    let emptied = found.group("nightly-export").unwrap().empty_since.unwrap();
    assert_eq!(
        first("nightly-export").expiry,
        Expiry::AfterGroupEmptied(emptied + WEEK)
    );
    assert_eq!(first("invoicer").expiry, Expiry::NotWhileTransactionOpen);
    assert_eq!(found.group("invoicer").unwrap().pending[0].offset, 15);
    assert!(
        found
            .partitions
            .iter()
            .all(|partition| partition.retention_assumed)
    );
}

#[test]
fn every_version_and_both_key_types_name_one_commit() {
    for last in 0..=4 {
        let found = Groups::from_bytes(&log([
            commit(0, "a", 1),
            commit(3, "a", 2),
            commit(last, "a", 9),
        ]));
        let offsets: Vec<_> = found.groups[0]
            .offsets
            .iter()
            .map(|commit| (commit.offset, commit.committed_at))
            .collect();
        assert_eq!(offsets, [(9, 1000)]);
    }
    assert!(
        Groups::from_bytes(&log([commit(0, "a", 1), batch(commit_key(1, "a"), None)]))
            .groups
            .is_empty()
    );
}

#[test]
fn counts_what_each_group_wrote_and_what_is_live() {
    let (kept, tombstone) = (commit(3, "a", 2), batch(commit_key(1, "b"), None));
    let bytes = log([
        commit(3, "a", 1),
        commit(3, "b", 1),
        kept.clone(),
        tombstone,
    ]);
    let found = Groups::from_bytes(&bytes);
    assert_eq!(
        (found.groups[0].records, found.groups[0].bytes),
        (4, bytes.len() as u64)
    );
    assert_eq!(
        (
            found.partitions[0].live_records,
            found.partitions[0].live_bytes
        ),
        (1, kept.encode().len() as u64)
    );
}

#[test]
fn newer_records_are_counted_and_damage_is_reported() {
    let mut tagged = commit(4, "a", 3);
    let value = tagged.records[0].value.as_mut().unwrap();
    value.pop();
    value.extend([1, 50, 2, 0xaa, 0xbb]);
    let found = Groups::from_bytes(&log([tagged, batch(Some(vec![0, 99]), Some(vec![0, 0]))]));
    let replay = &found.partitions[0].replay;
    assert_eq!(
        (
            replay.unknown_tags,
            replay.unknown_types,
            replay.is_complete()
        ),
        (1, 1, true)
    );
    assert_eq!(found.groups[0].offsets[0].offset, 3);

    let found = Groups::from_bytes(&log([commit(3, "a", 1), commit(5, "a", 2)]));
    assert_eq!(
        (
            found.partitions[0].replay.unknown_versions,
            found.groups[0].complete
        ),
        (1, false)
    );

    let found = Groups::from_bytes(&log([
        batch(commit_key(1, "a"), Some(vec![0, 3, 1])),
        batch(None, None),
        commit(3, "a", 8),
    ]));
    let errors: Vec<_> = found.partitions[0]
        .replay
        .errors
        .iter()
        .map(ToString::to_string)
        .collect();
    assert_eq!(
        errors[0],
        "at byte 0: the record at offset 0 does not fit the layout of its type"
    );
    assert!(errors[1].ends_with("offset 1 has no key"));
    assert_eq!(
        (found.groups[0].offsets[0].offset, found.groups[0].complete),
        (8, false)
    );
}

#[test]
fn lag_comes_from_any_broker_of_the_cluster_but_not_from_a_namesake() {
    let case = Case::own("broker");
    let (first, second) = (case.data(), case.data().with_file_name("second"));
    std::fs::create_dir(&second).unwrap();
    let meta = std::fs::read_to_string(first.join("meta.properties")).unwrap();
    std::fs::write(
        second.join("meta.properties"),
        meta.replace("node.id=1", "node.id=2"),
    )
    .unwrap();
    std::fs::rename(first.join("orders-0"), second.join("orders-0")).unwrap();
    std::fs::write(
        first.join("orders-1/partition.metadata"),
        format!("version: 0\ntopic_id: {}", "Q".repeat(22)),
    )
    .unwrap();
    for number in 0..3 {
        let name = format!("__consumer_offsets-{number}");
        copy_tree(&first.join(&name), &second.join(&name));
        std::fs::remove_file(first.join(&name).join(log_name(0))).unwrap();
        write_segment(&first.join(&name), 0, &log([commit(3, "stale-replica", 1)]));
    }
    let found = Groups::across(&Broker::open_all([first, second], &Supplied::default()).unwrap());
    let lags: Vec<_> = found
        .group("billing")
        .unwrap()
        .offsets
        .iter()
        .map(|commit| commit.lag())
        .collect();
    assert_eq!((lags, found.partitions.len()), (vec![Some(7), None], 3));
    assert!(found.group("g").is_none());
}
