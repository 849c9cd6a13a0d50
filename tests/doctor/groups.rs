//! Abandoned commits, stalled compaction and hanging transactions.

use std::fs;

use serde_json::json;

use crate::fixture::*;
use crate::support::*;

const COMPACT: &[&str] = &["--set=cleanup.policy=compact"];

fn string(text: &str) -> Vec<u8> {
    [&(text.len() as i16).to_be_bytes(), text.as_bytes()].concat()
}

fn keyed(offset: i64, time: i64, key: Vec<u8>, value: &[u8]) -> TestBatch {
    let mut batch = TestBatch::new(offset, &[time], value);
    batch.records[0].key = Some(key);
    batch
}

/// A commit of offset 5 in partition 0, in version 2.
pub fn commit(offset: i64, time: i64, group: &str, topic: &str) -> TestBatch {
    let key = [&[0, 1][..], &string(group), &string(topic), &[0; 4]].concat();
    let value = [
        &[0, 2][..],
        &5_i64.to_be_bytes(),
        &string(""),
        &time.to_be_bytes(),
    ]
    .concat();
    keyed(offset, time, key, &value)
}

/// A classic group with one member that subscribes to `topic`, in version 0.
pub fn member(offset: i64, time: i64, group: &str, topic: &str) -> TestBatch {
    let subscription = [&[0, 0, 0, 0, 0, 1][..], &string(topic), &[0xff; 4]].concat();
    let value = [
        &[0, 0][..],
        &string("consumer"),
        &[0, 0, 0, 1],
        &string("range"),
        &string("m"),
        &[0, 0, 0, 1],
        &string("m"),
        &string("client"),
        &string("host"),
        &[0; 4],
        &(subscription.len() as i32).to_be_bytes(),
        &subscription,
        &[0; 4],
    ];
    keyed(
        offset,
        time,
        [&[0, 2][..], &string(group)].concat(),
        &value.concat(),
    )
}

#[test]
fn kafkas_abandoned_commits_have_its_lag_and_an_expiry() {
    let case = Case::own("broker");
    let report = doctor(case.data(), case.now(), &[]);
    let findings = report.all("abandoned-commit");
    assert_eq!(
        Vec::from_iter(findings.iter().map(|it| text(&it["group"]))),
        ["fraud-check", "search-indexer"]
    );
    for finding in findings {
        let group = text(&finding["group"]);
        let mut commits = case.json["groups"][group]["offsets"]
            .as_array()
            .unwrap()
            .iter();
        let lag = &commits
            .find(|commit| commit["topic"] == "payments")
            .unwrap()["lag"];
        let expires_at = finding["committed_at"].as_i64().unwrap() + 7 * DAY;
        assert_has(
            finding,
            json!({"topic": "payments", "lag": lag, "expires_at": expires_at}),
        );
        let arguments = format!("--delete-offsets --group {group} --topic payments:0");
        assert!(commands(finding)[0].ends_with(&arguments));
    }
}

#[test]
fn an_abandoned_commit_says_when_the_log_end_is_elsewhere() {
    let disk = Disk::new();
    let log = vec![
        commit(0, days_ago(3), "g", "a"),
        commit(1, NOW, "g", "b"),
        member(2, NOW, "g", "b"),
    ];
    disk.batches("__consumer_offsets-0", vec![log]);
    let report = disk.doctor(&[]);
    let finding = report.only("abandoned-commit");
    assert_has(
        finding,
        json!({"topic": "a", "lag": null, "expires_at": NOW + 4 * DAY}),
    );
    assert!(says(finding, "3 days ago") && says(finding, "on another broker"));
}

#[test]
fn a_stalled_cleaner_is_dated_and_the_busiest_groups_are_named() {
    let disk = Disk::new();
    let batch = |offset: i64| {
        let group = if offset % 10 == 0 { "quiet" } else { "noisy" };
        commit(offset, days_ago(10 - offset / 10), group, "orders")
    };
    let segments = (0..10).map(|segment| (segment * 10..segment * 10 + 10).map(batch).collect());
    disk.batches("__consumer_offsets-0", segments.collect());
    assert!(says(
        &disk.doctor(&[]).json["blind_spots"],
        "compaction was not judged"
    ));
    let size = batch(0).encode().len();
    disk.checkpoint("cleaner-offset-checkpoint", "__consumer_offsets 0 20");
    let report = disk.doctor(&[]);
    assert_has(
        report.only("stalled-compaction"),
        json!({
            "severity": "warning", "offset": 20, "stopped_at": days_ago(8),
            "dirty_bytes": 70 * size, "compacted_bytes": 2 * size,
            "groups": [
                {"group": "noisy", "records": 90, "bytes": 90 * size},
                {"group": "quiet", "records": 10, "bytes": 10 * size},
            ],
        }),
    );
    // Below the dirty ratio the cleaner is right to wait.
    disk.checkpoint("cleaner-offset-checkpoint", "__consumer_offsets 0 60");
    assert!(disk.doctor(&[]).troubles().is_empty());
}

#[test]
fn a_hanging_transaction_stops_consumers_and_the_cleaner() {
    let disk = Disk::new();
    let plain = |offset, days| TestBatch::new(offset, &[days_ago(days)], &[b'x'; 100]);
    let partition = disk.batches(
        "table-0",
        vec![
            vec![plain(0, 9), TestBatch::marker(1, days_ago(9), 3, false)],
            vec![plain(2, 8).transactional(4)],
            vec![plain(3, 7)],
            vec![plain(4, 6)],
            vec![plain(5, 0)],
        ],
    );
    for (base, days) in [(0, 9), (2, 8), (3, 7), (4, 6)] {
        set_mtime(&partition.join(log_name(base)), days_ago(days));
    }
    disk.checkpoint("cleaner-offset-checkpoint", "table 0 2");
    let report = disk.doctor(COMPACT);
    let finding = report.only("open-transaction");
    assert_has(
        finding,
        json!({
            "severity": "warning", "producer_id": 4, "producer_epoch": 0, "offset": 2,
            "age_ms": 8 * DAY, "last_stable_offset": 2, "blocked_bytes": 3 * BATCH,
        }),
    );
    assert!(commands(finding)[1].ends_with("abort --topic table --partition 0 --start-offset 2"));
    assert!(says(
        report.only("stalled-compaction"),
        "open transaction of producer 4"
    ));
}

#[test]
fn a_transaction_that_its_coordinator_knows_is_left_to_it() {
    let case = Case::own("broker");
    let invoices = |now| {
        let report = doctor(case.data(), now, &[]);
        let mut open = report.all("open-transaction").into_iter();
        open.rfind(|it| place(it) == "invoices-0").unwrap().clone()
    };
    let producer_id = &case.json["transactions"]["invoicer-0"]["producerId"];
    assert_has(
        &invoices(case.now()),
        json!({
            "severity": "info", "producer_id": producer_id, "offset": 40, "transactional_id": "invoicer-0",
        }),
    );
    let late = invoices(case.now() + HOUR);
    assert!(late["severity"] == "warning" && !says(&late, " abort --"));
    for partition in 0..2 {
        fs::remove_dir_all(case.data().join(format!("__transaction_state-{partition}"))).unwrap();
    }
    assert!(says(&invoices(case.now() + HOUR), "--start-offset 40"));
}
