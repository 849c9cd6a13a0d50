//! Deletions that a Kafka 3.9 cluster under ZooKeeper did not finish.

use std::fs;

use serde_json::{Value, json};

use crate::fixture::*;
use crate::support::*;

const ALL: &[&str] = &["topics", "topic-configs", "broker-configs", "reassignments"];

fn examine(case: &str, broker: &str, saved: &[&str]) -> Report {
    let case = testdata().join(format!("zookeeper-{case}"));
    let story: Value = serde_json::from_slice(&fs::read(case.join("case.json")).unwrap()).unwrap();
    let flag = |name| format!("--describe={}/describe/{name}.txt", case.display());
    let flags: Vec<_> = saved.iter().map(flag).collect();
    let flags: Vec<_> = flags.iter().map(String::as_str).collect();
    doctor(
        case.join(broker),
        story["captureTimeMs"].as_i64().unwrap(),
        &flags,
    )
}

#[test]
fn an_offline_replica_is_named_on_both_brokers() {
    let offline = examine("offline-replica", "broker-2", ALL);
    assert_eq!(
        offline.troubles(),
        [
            "offline-replica broker-2",
            "stuck-deletion retired-0",
            "stuck-deletion retired-1"
        ]
    );
    for finding in offline.all("stuck-deletion") {
        assert_has(
            finding,
            json!({"topic": "retired", "held_up_by": [{"kind": "offline-replica", "broker": 2}]}),
        );
        assert!(says(finding, "Start broker 2") && !says(finding, "rm -r"));
    }
    assert_eq!(
        examine("offline-replica", "broker-1", ALL).only("offline-replica")["broker"],
        2
    );
}

#[test]
fn a_reassignment_is_named_on_every_copy() {
    let report = examine("reassignment", "", ALL);
    assert_eq!(
        report.troubles(),
        ["retired-0", "retired-0", "retired-1"].map(|name| format!("stuck-deletion {name}"))
    );
    for finding in report.all("stuck-deletion") {
        assert_eq!(
            finding["held_up_by"],
            json!([{"kind": "reassignment", "partition": 0}])
        );
    }
}

#[test]
fn what_the_files_cannot_show_is_said_and_not_guessed() {
    let blind = examine("reassignment", "broker-2", &[]);
    assert!(
        blind.findings().is_empty()
            && says(
                &blind.json["blind_spots"],
                "kafka-reassign-partitions.sh --list"
            )
    );
    let partial = examine("reassignment", "broker-2", &["topics"]);
    assert!(partial.troubles().is_empty());
    assert_eq!(partial.all("unconfirmed-directory").len(), 2);
    assert_eq!(partial.directory("orders-0")["standing"], "live");
}

#[test]
fn old_output_shows_the_mark_itself() {
    let (disk, folder) = (Disk::new(), Disk::new());
    disk.partition("retired-0", &[&[NOW]]);
    let saved = folder.path().join("topics.txt");
    let lines = "Topic:retired\tPartitionCount:1\tReplicationFactor:2\tConfigs:\tMarkedForDeletion:true\n\
                 \tTopic: retired\tPartition: 0\tLeader: 1\tReplicas: 1,3\tIsr: 1\n";
    fs::write(&saved, lines).unwrap();
    let report = disk.doctor(&["--describe", saved.to_str().unwrap()]);
    assert_eq!(
        report.only("stuck-deletion")["held_up_by"],
        json!([{"kind": "offline-replica", "broker": 3}])
    );
    assert_eq!(report.directory("retired-0")["standing"], "being-deleted");
}
