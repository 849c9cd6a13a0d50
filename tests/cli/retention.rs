use std::fs;

use serde_json::{Value, json};

use crate::support::*;

fn partition<'a>(report: &'a Value, name: &str) -> &'a Value {
    report["partitions"]
        .as_array()
        .unwrap()
        .iter()
        .find(|partition| partition["name"] == name)
        .unwrap()
}

fn eligible(partition: &Value) -> Vec<Value> {
    let segments = partition["segments"].as_array().unwrap().iter();
    segments
        .filter(|segment| segment["eligible"] == true)
        .map(|segment| json!([segment["base_offset"], segment["reason"]]))
        .collect()
}

#[test]
fn the_readme_command_shows_the_blocked_partition() {
    let ran = finish(
        kseg_command()
            .args(["retention", "testdata/incident"])
            .current_dir(env!("CARGO_MANIFEST_DIR")),
    );
    assert_eq!((ran.status, &*ran.stderr), (0, ""));
    assert!(
        ran.stdout
            .lines()
            .last()
            .unwrap()
            .starts_with("Blocked: testdata/incident/data/events-0 holds "),
        "{ran:?}"
    );
    assert!(ran.stdout.contains("KEPT: dated in the future") && !ran.stdout.contains('\x1b'));
}

#[test]
fn with_no_flags_it_predicts_what_the_broker_deleted() {
    for case in [Some(Case::own("incident")), Case::corpus("incident-before")]
        .into_iter()
        .flatten()
    {
        fs::create_dir(case.data().join("lost+found")).unwrap();
        fs::write(case.data().join("notes.txt"), "not Kafka's").unwrap();
        let report = kseg!(
            "retention",
            case.data(),
            "--json",
            "--now",
            case.now().to_string()
        )
        .json();
        for (name, answer) in case.json["retention"]["partitions"].as_object().unwrap() {
            let expected: Vec<_> = deletions(answer)
                .into_iter()
                .map(|deletion| json!(deletion))
                .collect();
            assert_eq!(eligible(partition(&report, name)), expected, "{name}");
        }
    }
}

#[test]
fn each_value_has_its_source_and_guesses_are_listed() {
    let case = Case::own("incident");
    let (events, config) = (
        case.data().join("events-1"),
        case.source.join("server.properties"),
    );
    let assumed = |ran: Ran| partition(&ran.json(), "events-1")["assumed"].clone();
    assert_eq!(
        assumed(kseg!("retention", events, "--json")),
        json!(["cleanup.policy", "retention.bytes"])
    );
    let settled = kseg!("retention", events, "--json", "--config", config);
    let setting =
        json!({"name": "retention.ms", "value": "604800000", "source": "topic", "assumed": false});
    assert_eq!(
        partition(&settled.json(), "events-1")["settings"][1],
        setting
    );
    assert_eq!(assumed(settled), json!([]));

    let alone = tempfile::tempdir().unwrap();
    let copy = alone.path().join("events-1");
    copy_tree(&events, &copy);
    let all = json!([
        "cleanup.policy",
        "retention.ms",
        "retention.bytes",
        "high-watermark"
    ]);
    assert_eq!(
        assumed(kseg!("retention", copy, "--json", "--config", config)),
        all
    );
    assert!(
        kseg!("retention", copy)
            .stdout
            .contains("if this topic has these settings")
    );
}

#[test]
fn set_answers_what_a_change_would_free() {
    let case = Case::own("incident");
    let (events, now) = (case.data().join("events-0"), case.now().to_string());
    let freed = |setting: &str| {
        eligible(
            &kseg!(
                "retention",
                events,
                "--json",
                "--now",
                now,
                "--set",
                setting
            )
            .json()["partitions"][0],
        )
    };
    assert_eq!(freed("retention.ms=0").len(), 1);
    assert_eq!(
        freed("retention.bytes=0").len(),
        case.expected("events-0", "segments.json")[0]["segments"]
            .as_array()
            .unwrap()
            .len()
    );
    assert_eq!(freed("cleanup.policy=compact").len(), 0);
    let refused = kseg!("retention", events, "--set", "log.retention.hours=1");
    assert!(
        refused.status == 2 && refused.stderr.contains("retention.ms") && refused.stdout.is_empty()
    );
}

#[test]
fn one_segment_is_judged_within_its_partition() {
    let case = Case::own("incident");
    let (events, now) = (case.data().join("events-0"), case.now().to_string());
    let all = kseg!("retention", events, "--json", "--now", now).json();
    let held = all["partitions"][0]["segments"]
        .as_array()
        .unwrap()
        .iter()
        .find(|segment| segment["kept"] == "blocked")
        .unwrap();
    let name = log_name(held["base_offset"].as_i64().unwrap());
    let one = finish(
        kseg_command()
            .args(["retention", &name, "--json", "--now", &now])
            .current_dir(&events),
    )
    .json();
    assert_eq!(one["partitions"][0]["segments"], json!([held]));
}

#[test]
fn a_torn_tail_is_reported_and_still_judged() {
    let directory = tempfile::tempdir().unwrap();
    let log = encode_all((0..2).map(|offset| TestBatch::new(offset, &[1], b"v")));
    set_mtime(
        &write_segment(directory.path(), 0, &log[..log.len() - 1]),
        0,
    );
    let ran = kseg!("retention", directory.path(), "--json");
    assert!(
        ran.status == 0 && ran.stderr.contains("torn tail"),
        "{ran:?}"
    );
    assert_eq!(eligible(&ran.json()["partitions"][0]), [json!([0, "time"])]);
}

#[test]
fn colour_is_for_terminals_and_never_under_no_color() {
    let run = |no_color: &str| {
        finish(
            kseg_command()
                .arg("retention")
                .arg(testdata().join("incident"))
                .env("CLICOLOR_FORCE", "1")
                .env("NO_COLOR", no_color),
        )
    };
    assert!(run("").stdout.contains('\x1b') && !run("1").stdout.contains('\x1b'));
}
