//! The metadata log: what applies, and when the state must not pass for complete.

use std::fs;
use std::path::PathBuf;

use kafka_segment::state::{Broker, ClusterMetadata, Supplied};
use kafka_segment::{Batches, Partition};

use crate::support::{Case, TestBatch, children, log_name};
use crate::{batch, log, open};

fn record(record_type: u8, parts: &[&[u8]]) -> TestBatch {
    batch(
        None,
        Some([&[1, record_type, 0], &parts.concat()[..]].concat()),
    )
}

fn text(text: &str) -> Vec<u8> {
    [&[text.len() as u8 + 1], text.as_bytes()].concat()
}

fn brokers(ids: &[u8]) -> Vec<u8> {
    [ids.len() as u8 + 1]
        .into_iter()
        .chain(ids.iter().flat_map(|id| [0, 0, 0, *id]))
        .collect()
}

fn topic(name: &str, id: u8) -> TestBatch {
    record(2, &[&text(name), &[id; 16], &[0]])
}

fn topic_setting(topic: &str, name: &str, value: &str) -> TestBatch {
    record(4, &[&[2], &text(topic), &text(name), &text(value), &[0]])
}

/// Changes partition 0 of topic 1.
fn change(tags: &[(u8, Vec<u8>)]) -> TestBatch {
    let fields: Vec<u8> = tags
        .iter()
        .flat_map(|(tag, bytes)| [&[*tag, bytes.len() as u8], &bytes[..]].concat())
        .collect();
    record(5, &[&[0; 4], &[1; 16], &[tags.len() as u8], &fields])
}

fn names(metadata: &ClusterMetadata) -> Vec<&str> {
    metadata.topics.iter().map(|topic| &*topic.name).collect()
}

#[test]
fn a_transaction_applies_whole_or_not_at_all() {
    let [begin, end, abort] = [23, 24, 25].map(|record_type| record(record_type, &[&[0]]));
    let closed = [
        begin.clone(),
        topic("kept", 1),
        end,
        begin.clone(),
        topic("aborted", 2),
        abort,
    ];
    let metadata = ClusterMetadata::from_bytes(&log(closed.clone()));
    assert_eq!(
        (names(&metadata), metadata.is_complete()),
        (vec!["kept"], true)
    );
    let metadata =
        ClusterMetadata::from_bytes(&log(closed.into_iter().chain([begin, topic("open", 3)])));
    assert_eq!(
        (names(&metadata), metadata.is_complete()),
        (vec!["kept"], false)
    );
}

#[test]
fn a_recreated_topic_starts_without_settings() {
    let removal = record(9, &[&[1; 16], &[0]]);
    let secret = topic_setting("t", "vendor.key", "hunter2");
    let records = [
        topic("t", 1),
        topic_setting("t", "retention.ms", "5"),
        removal,
        topic("t", 2),
        secret,
    ];
    let metadata = ClusterMetadata::from_bytes(&log(records));
    let topic = metadata.topic("t").unwrap();
    assert!(topic.overrides.is_empty() && topic.withheld.contains("vendor.key"));
    assert!(metadata.topic_by_id(metadata.removed[0].id).is_none());
    assert!(!format!("{metadata:?}").contains("hunter2"));
}

#[test]
fn a_change_leaves_absent_lists_and_clears_empty_ones() {
    let (one, none) = (brokers(&[1]), brokers(&[]));
    let partition = record(
        3,
        &[
            &[0; 4],
            &[1; 16],
            &one,
            &one,
            &none,
            &none,
            &[0, 0, 0, 1],
            &[0; 9],
        ],
    );
    let mut records = vec![
        topic("t", 1),
        partition,
        change(&[(2, brokers(&[2, 1])), (3, one), (4, brokers(&[2]))]),
    ];
    let state = |records: &[TestBatch]| {
        ClusterMetadata::from_bytes(&log(records.to_vec())).topics[0].partitions[&0].clone()
    };
    let moving = state(&records);
    assert!(moving.is_reassigning());
    assert_eq!(
        (moving.leader, moving.replicas, moving.isr, moving.adding),
        (Some(1), vec![2, 1], vec![1], vec![2])
    );
    records.push(change(&[(1, vec![0xff; 4]), (3, none.clone()), (4, none)]));
    let leaderless = state(&records);
    assert_eq!(
        (leaderless.leader, leaderless.is_reassigning()),
        (None, false)
    );
}

#[test]
fn only_a_whole_log_is_complete() {
    let is_complete = |log: &[u8]| ClusterMetadata::from_bytes(log).is_complete();
    let whole = log([topic("a", 1), record(99, &[b"new"]), topic("b", 2)]);
    assert!(is_complete(&whole));
    let batches: Vec<_> = Batches::from_slice(&whole)
        .map(|batch| batch.unwrap().as_bytes().to_vec())
        .collect();
    assert!(!is_complete(&batches[1..].concat()), "the start is missing");
    assert!(
        !is_complete(&[&batches[0][..], &batches[2]].concat()),
        "the middle is missing"
    );
    assert!(!is_complete(&whole[..whole.len() - 1]), "the end is torn");
    assert!(!is_complete(&[]));
    assert!(!is_complete(&log([change(&[])])), "the topic is unknown");
    assert!(
        !is_complete(&log([batch(None, Some(vec![1, 2, 9]))])),
        "the version is newer"
    );
}

fn newest_snapshot(case: &Case) -> PathBuf {
    let files = children(&case.data().join("__cluster_metadata-0"));
    files
        .into_iter()
        .rfind(|path| path.extension().is_some_and(|it| it == "checkpoint"))
        .unwrap()
}

#[test]
fn a_snapshot_and_the_log_give_the_same_state() {
    let case = Case::own("broker");
    let directory = case.data().join("__cluster_metadata-0");
    let with_snapshot = ClusterMetadata::replay(&Partition::open(&directory).unwrap());
    let log_alone = ClusterMetadata::from_bytes(&fs::read(directory.join(log_name(0))).unwrap());
    assert!(
        with_snapshot.snapshot_end > Some(0)
            && with_snapshot.replay.last_offset >= with_snapshot.snapshot_end
    );
    assert_eq!(
        format!("{:?}", with_snapshot.topics),
        format!("{:?}", log_alone.topics)
    );
    assert_eq!(
        with_snapshot.replay.last_offset,
        log_alone.replay.last_offset
    );
    let marker: serde_json::Value =
        serde_json::from_slice(&fs::read(case.data().join(".kafka_cleanshutdown")).unwrap())
            .unwrap();
    assert_eq!(with_snapshot.brokers[&1].epoch, marker["brokerEpoch"]);
    assert!(with_snapshot.brokers[&1].fenced);
    assert_eq!(
        log_alone.removed[0].name,
        case.json["story"]["deletedTopic"]
    );
}

#[test]
fn a_snapshot_without_its_footer_is_reported_and_passed_over() {
    let case = Case::own("broker");
    let (snapshot, before) = (newest_snapshot(&case), open(case.data()));
    let bytes = fs::read(&snapshot).unwrap();
    let footer = Batches::from_slice(&bytes)
        .last()
        .unwrap()
        .unwrap()
        .header()
        .position();
    fs::write(&snapshot, &bytes[..footer as usize]).unwrap();
    let after = open(case.data());
    assert_eq!(
        after
            .problems()
            .map(|error| error.path().unwrap())
            .collect::<Vec<_>>(),
        [&snapshot]
    );
    assert_eq!(
        names(after.metadata().unwrap()),
        names(before.metadata().unwrap())
    );
    assert!(after.metadata().unwrap().is_complete());

    let log = snapshot.with_file_name(log_name(0));
    let bytes = fs::read(&log).unwrap();
    let cut = Batches::from_slice(&bytes)
        .nth(5)
        .unwrap()
        .unwrap()
        .header()
        .position();
    fs::write(log, &bytes[..cut as usize]).unwrap();
    assert!(
        !open(case.data()).metadata().unwrap().is_complete(),
        "the log ends before the snapshot"
    );
}

#[test]
fn an_empty_segment_past_the_snapshot_is_a_gap() {
    let case = Case::own("broker");
    let directory = case.data().join("__cluster_metadata-0");
    fs::remove_file(directory.join(log_name(0))).unwrap();
    fs::write(directory.join(log_name(1_000_000)), b"").unwrap();
    assert!(!open(case.data()).metadata().unwrap().is_complete());
}

#[test]
fn directories_are_sorted_into_brokers_that_share_their_clusters_log() {
    let case = Case::own("broker");
    let meta = fs::read_to_string(case.data().join("meta.properties")).unwrap();
    let sibling = |name: &str, meta: String| {
        let path = case.data().with_file_name(name);
        fs::create_dir(&path).unwrap();
        fs::write(path.join("meta.properties"), meta).unwrap();
        path
    };
    let controller = sibling("controller", meta.replace("node.id=1", "node.id=9"));
    fs::rename(
        case.data().join("__cluster_metadata-0"),
        controller.join("__cluster_metadata-0"),
    )
    .unwrap();
    let (disk, foreign) = (
        sibling("disk", meta.clone()),
        sibling("foreign", meta.replace("cluster.id=", "cluster.id=~")),
    );
    let paths = [
        foreign,
        controller,
        case.data(),
        disk,
        case.data().join("."),
        case.data().join("orders-0"),
    ];
    let brokers = Broker::open_all(&paths, &Supplied::default()).unwrap();
    let sorted: Vec<_> = brokers
        .iter()
        .map(|it| {
            (
                it.node_id().unwrap(),
                it.log_dirs().len(),
                it.metadata().is_some(),
            )
        })
        .collect();
    assert_eq!(sorted, [(1, 2, true), (9, 1, true), (1, 1, false)]);
    assert!(Broker::open(&paths, &Supplied::default()).is_err());
}
