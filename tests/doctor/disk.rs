//! A volume that is full, read-only or another user's.

use std::fs;
use std::os::unix::fs::chown;

use kafka_segment::audit::doctor::{Cause, Diagnosis, Doctor, Obstacle, Volume};
use kafka_segment::state::{Broker, ServerProperties, Supplied};
use serde_json::json;

use crate::fixture::*;
use crate::support::*;

const DELETED: &str = "gone-0.57c0eb934401471787ff3c01d0eeb78c-delete";

fn crashed_broker() -> Case {
    let case = Case::own("incident");
    fs::remove_file(case.data().join(".kafka_cleanshutdown")).unwrap();
    copy_tree(&case.data().join("events-1"), &case.data().join(DELETED));
    case
}

fn diagnose(case: &Case, volume: Volume, with_config: bool) -> Diagnosis {
    let mut supplied = Supplied::default();
    let config = ServerProperties::read(case.source.join("server.properties")).unwrap();
    supplied.server_properties = with_config.then_some(config);
    let brokers = Broker::open_all([case.data()], &supplied).unwrap();
    Doctor::at(case.now()).on_volume(volume).diagnose(&brokers)
}

#[test]
fn a_full_disk_gets_a_ranked_list_of_what_can_go() {
    let (case, full) = (crashed_broker(), Volume::new(1 << 40, 0));
    let commands = |with_config| -> Vec<String> {
        let finding = diagnose(&case, full, with_config).findings.remove(0);
        assert!(matches!(finding.detail.cause, Cause::DiskFull { .. }));
        let remedies = finding.detail.remedies.into_iter();
        remedies
            .filter_map(|remedy| remedy.discards.and(remedy.command))
            .collect()
    };
    assert_eq!(
        commands(false).len(),
        1,
        "no segment goes on an assumed cleanup.policy"
    );
    let commands = commands(true);
    assert!(
        commands.len() == 3 && commands[0].contains(DELETED),
        "{commands:?}"
    );
    let logs = || -> Vec<_> {
        let files = files_below(&case.data()).into_iter();
        files
            .filter(|file| name_of(file).ends_with(".log"))
            .collect()
    };
    let mut expected = logs();
    // What Kafka itself deleted from this directory.
    for (partition, outcome) in case.json["retention"]["partitions"].as_object().unwrap() {
        for base in outcome["deleted"].as_array().unwrap() {
            expected.retain(|log| {
                !log.ends_with(format!("{partition}/{}", log_name(base.as_i64().unwrap())))
            });
        }
    }
    expected.retain(|log| !log.starts_with(case.data().join(DELETED)));
    commands.iter().for_each(|command| drop(paste(command)));
    assert_eq!(logs(), expected);
}

#[test]
fn a_full_disk_with_nothing_to_remove_gets_advice_that_stands_alone() {
    let mut diagnosis = diagnose(&Case::own("incident"), Volume::new(1 << 40, 0), false);
    let remedies = diagnosis.findings.remove(0).detail.remedies;
    assert_eq!(remedies.len(), 1);
    assert!(remedies[0].action.starts_with("For more room, grow"));
}

#[test]
fn a_read_only_volume_is_named_as_holding_up_a_deletion() {
    let mut volume = Volume::new(1 << 40, 0);
    volume.read_only = true;
    let findings = diagnose(&crashed_broker(), volume, true).findings;
    let causes = || findings.iter().map(|finding| &finding.detail.cause);
    assert!(causes().any(|cause| matches!(cause,
        Cause::PendingDelete { held_up_by, .. } if held_up_by.contains(&Obstacle::ReadOnlyDisk))));
    assert!(causes().all(|cause| cause.code() != "disk-full"));
}

#[test]
fn directories_that_the_brokers_user_cannot_change_are_found() {
    let case = crashed_broker();
    let checkpoint = case.data().join("replication-offset-checkpoint");
    if chown(checkpoint, Some(4321), None).is_err() {
        // Written past the test runner's capture, so that it shows.
        let notice = b"skipped: the test of owners (only root can give a file away)\n";
        return std::io::Write::write_all(&mut std::io::stderr(), notice).unwrap();
    }
    for name in ["events-0", "__cluster_metadata-0"] {
        chown(case.data().join(name), Some(4321), None).unwrap();
    }
    let report = doctor(case.data(), case.now(), &[]);
    let finding = report.only("wrong-owner");
    assert_has(finding, json!({"owner": 0, "broker_user": 4321}));
    assert!(says(
        &report.only("pending-delete")["held_up_by"],
        "wrong-owner"
    ));
    paste(commands(finding)[0]);
    assert_eq!(
        doctor(case.data(), case.now(), &[])
            .all("wrong-owner")
            .len(),
        0
    );
}

#[test]
fn a_bad_checkpoint_is_reported_once_and_the_sizes_still_show() {
    let case = Case::own("incident");
    fs::write(case.data().join("replication-offset-checkpoint"), "0\n9\n").unwrap();
    let report = doctor(case.data(), case.now(), &[]);
    assert_eq!(
        report.troubles(),
        ["damaged-file replication-offset-checkpoint"]
    );
    assert!(report.directory("events-0")["bytes"].as_u64() > Some(40_000));
}

#[test]
fn a_file_that_cannot_be_read_makes_the_exit_status_2() {
    let disk = Disk::new();
    let partition = disk.partition("events-0", &[&[NOW]]);
    fs::create_dir(partition.join(log_name(1))).unwrap();
    let report = disk.doctor(WEEK);
    assert_eq!(
        (place(report.only("unreadable")), report.status),
        (&*log_name(1), 2)
    );
}
