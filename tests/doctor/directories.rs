//! Sorting directories, and never taking a live one for an orphan.

use std::fs;
use std::path::PathBuf;

use kafka_segment::Batches;
use serde_json::json;

use crate::fixture::*;
use crate::support::*;

const HEX: &str = "57c0eb934401471787ff3c01d0eeb78c";
const OTHER_ID: &str = "version: 0\ntopic_id: AQIDBAUGBwgJCgsMDQ4PEA";

fn metadata_log(case: &Case) -> PathBuf {
    case.data().join("__cluster_metadata-0").join(log_name(0))
}

/// A copy of `events-1` that belongs to a topic which the cluster does not have.
fn plant(case: &Case, name: &str) -> PathBuf {
    let planted = case.data().join(name);
    copy_tree(&case.data().join("events-1"), &planted);
    fs::write(planted.join("partition.metadata"), OTHER_ID).unwrap();
    planted
}

#[test]
fn every_directory_is_sorted_with_its_size_and_fate() {
    let case = Case::own("incident");
    let suffixed = |suffix| format!("gone-0.{HEX}-{suffix}");
    let kinds = [
        (
            suffixed("delete"),
            "being-deleted",
            "pending-delete",
            json!(true),
        ),
        (suffixed("stray"), "stray", "stray-directory", json!(false)),
        (
            suffixed("future"),
            "future",
            "future-directory",
            json!(null),
        ),
        (
            "ghost-0".into(),
            "orphaned",
            "orphan-directory",
            json!(false),
        ),
        (
            "events-0.bak".into(),
            "foreign",
            "foreign-directory",
            json!(false),
        ),
    ];
    let sizes = kinds.each_ref().map(|(name, ..)| {
        let files = files_below(&plant(&case, name));
        files
            .iter()
            .map(|file| file.metadata().unwrap().len())
            .sum::<u64>()
    });
    let report = doctor(case.data(), case.now(), &[]);
    for ((name, standing, code, clears), size) in kinds.into_iter().zip(sizes) {
        assert_has(
            report.directory(&name),
            json!({"standing": standing, "bytes": size}),
        );
        let finding = report.only(code);
        assert_eq!(
            (place(finding), &finding["outlook"]["clears"]),
            (&*name, &clears)
        );
    }
    assert_eq!(report.directory("events-1")["standing"], "live");
    let stray = report.only("stray-directory");
    paste(commands(stray)[0]);
    assert_eq!(
        doctor(case.data(), case.now(), &[])
            .all("stray-directory")
            .len(),
        0
    );
}

#[test]
fn the_predecessor_of_a_recreated_topic_is_an_orphan() {
    let running = Case::corpus("broker-running").map(|case| (case, "orders-1"));
    for (case, name) in [(Case::own("incident"), "events-1")]
        .into_iter()
        .chain(running)
    {
        fs::write(case.data().join(name).join("partition.metadata"), OTHER_ID).unwrap();
        let report = doctor(case.data(), case.now(), &[]);
        let finding = report.only("orphan-directory");
        assert_eq!(
            (place(finding), text(&finding["reason"])),
            (name, "other-topic-id")
        );
        assert!(
            commands(finding).is_empty(),
            "only the broker may confirm it"
        );
    }
}

#[test]
fn a_partition_that_this_broker_is_no_replica_of_is_an_orphan() {
    let case = Case::own("incident");
    copy_tree(&case.data().join("events-1"), &case.data().join("events-9"));
    let report = doctor(case.data(), case.now(), &[]);
    assert_eq!(report.only("orphan-directory")["reason"], "not-a-replica");
}

#[test]
fn a_stray_of_a_live_topic_with_no_leader_is_not_to_be_removed() {
    let case = Case::own("incident");
    let stray = case.data().join(format!("events-1.{HEX}-stray"));
    fs::rename(case.data().join("events-1"), stray).unwrap();
    let report = doctor(case.data(), case.now(), &[]);
    assert!(!says(report.only("stray-directory"), "rm -r"));
}

#[test]
fn a_metadata_log_cut_anywhere_orphans_nothing() {
    let cases = [
        Some(Case::own("incident")),
        Case::corpus("incident-before"),
        Case::corpus("broker-running"),
    ];
    for case in cases.into_iter().flatten() {
        let log = fs::read(metadata_log(&case)).unwrap();
        let later = files_below(metadata_log(&case).parent().unwrap()).into_iter();
        later
            .filter(|file| !name_of(file).starts_with(&"0".repeat(20)))
            .for_each(|file| fs::remove_file(file).unwrap());
        let mut unconfirmed = 0;
        for batch in Batches::from_slice(&log) {
            let end = batch.unwrap().header().position() as usize;
            fs::write(metadata_log(&case), &log[..end]).unwrap();
            for now in [case.now(), case.now() + DAY] {
                let report = doctor(case.data(), now, &[]);
                assert_eq!(
                    report.all("orphan-directory").len(),
                    0,
                    "{} cut at {end}",
                    case.name
                );
                unconfirmed += report.all("unconfirmed-directory").len();
            }
        }
        assert!(unconfirmed > 0);
    }
}

#[test]
fn a_damaged_metadata_log_is_reported_and_proves_no_orphan() {
    let case = Case::own("incident");
    plant(&case, "ghost-0");
    let mut log = fs::read(metadata_log(&case)).unwrap();
    let middle = log.len() / 2;
    log[middle] ^= 1;
    fs::write(metadata_log(&case), log).unwrap();
    let report = doctor(case.data(), case.now(), &[]);
    assert_eq!(report.all("orphan-directory").len(), 0);
    assert_eq!(report.directory("ghost-0")["standing"], "unconfirmed");
    assert!(!report.all("damaged-file").is_empty());
}

#[test]
fn another_clusters_metadata_log_orphans_nothing_and_settles_nothing() {
    let (case, other) = (Case::own("incident"), Case::own("broker"));
    let of = |case: &Case| case.data().join("__cluster_metadata-0");
    fs::remove_dir_all(of(&case)).unwrap();
    copy_tree(&of(&other), &of(&case));
    for file in files_below(&case.data()) {
        set_mtime(&file, case.now() - HOUR);
    }
    let report = doctor(case.data(), other.now(), &[]);
    assert_eq!(report.all("orphan-directory").len(), 0);
    assert!(says(
        report.all("unconfirmed-directory")[0],
        "another cluster's"
    ));
    assert!(report.only("future-timestamp")["delete_before_offset"].is_null());
}

#[test]
fn a_delete_directory_is_a_warning_once_it_is_overdue() {
    let case = Case::own("incident");
    let planted = plant(&case, &format!("gone-0.{HEX}-delete"));
    let made = planted.metadata().unwrap().modified().unwrap();
    let made = made
        .duration_since(std::time::UNIX_EPOCH)
        .unwrap()
        .as_millis() as i64;
    for (wait, severity) in [(1000, "info"), (HOUR, "warning")] {
        assert_has(
            doctor(case.data(), made + wait, &[]).only("pending-delete"),
            json!({
                "severity": severity, "held_up_by": [{"kind": "broker-stopped"}],
            }),
        );
    }
}

#[test]
fn leftovers_of_a_compaction_count_as_disk_use_and_not_as_records() {
    let disk = Disk::new();
    let partition = disk.partition("table-0", &[&[NOW], &[NOW]]);
    let log = partition.join(log_name(0));
    fs::copy(&log, log.with_extension("log.swap")).unwrap();
    for completes in [true, false] {
        let report = disk.doctor(WEEK);
        assert_has(
            report.only("interrupted-compaction"),
            json!({"bytes": BATCH, "swap_completes": completes}),
        );
        assert_eq!(report.directory("table-0")["bytes"], 3 * BATCH);
        fs::write(log.with_extension("timeindex.cleaned"), "").unwrap();
    }
}

#[test]
fn disabled_topic_deletion_is_pointed_out() {
    let (case, folder) = (Case::own("incident"), Disk::new());
    let config = folder.path().join("server.properties");
    fs::write(&config, "delete.topic.enable=false\n").unwrap();
    let report = doctor(
        case.data(),
        case.now(),
        &["--config", config.to_str().unwrap()],
    );
    assert_eq!(report.only("topic-deletion-disabled")["severity"], "info");
}
