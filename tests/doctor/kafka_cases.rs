//! Directories that real brokers wrote.

use std::collections::BTreeMap;
use std::fs;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};

use crate::fixture::*;
use crate::support::*;

#[test]
fn only_planted_troubles_are_warned_of() {
    let future = |partition| format!("future-timestamp events-analytics-{partition}");
    let ancient = |partition| format!("ancient-timestamp events-analytics-{partition}");
    let abandoned = |partition| format!("abandoned-commit __consumer_offsets-{partition}");
    let planted = BTreeMap::from([
        ("incident", vec!["future-timestamp events-0".to_owned()]),
        ("broker", vec![abandoned(0), abandoned(1)]),
        (
            "incident-before",
            vec![ancient(2), ancient(3), future(0), future(1), future(4)],
        ),
        ("incident-after", vec![future(0), future(1), future(4)]),
        ("broker-running", vec![abandoned(0)]),
    ]);
    for case in Case::undamaged() {
        let report = doctor(case.data(), case.now(), &[]);
        let expected = planted.get(&*case.name).cloned().unwrap_or_default();
        assert_eq!(report.troubles(), expected, "{}", case.name);
        assert_eq!(
            report.all("unconfirmed-directory").len(),
            0,
            "{}",
            case.name
        );
    }
}

#[test]
fn wrong_units_are_traced_to_their_first_record_and_producer() {
    for case in [Some(Case::own("incident")), Case::corpus("incident-before")]
        .into_iter()
        .flatten()
    {
        let report = doctor(case.data(), case.now(), &[]);
        let findings = [
            report.all("future-timestamp"),
            report.all("ancient-timestamp"),
        ]
        .concat();
        assert!(!findings.is_empty());
        for finding in findings {
            let story = &case.json["story"][place(finding)];
            let unit = ["microsecond", "nanosecond", "second"].map(|unit| {
                text(&story["kind"])
                    .contains(unit)
                    .then(|| format!("{unit}s"))
            });
            assert_has(
                finding,
                json!({
                    "offset": story["wrongUnitOffsets"][0],
                    "producer_id": story["wrongUnitProducerId"],
                    "unit": unit.into_iter().flatten().next(),
                }),
            );
            let seconds = |time: &Value| time.as_i64().unwrap() / 1000;
            assert_eq!(
                seconds(&finding["true_time"]),
                seconds(&story["firstWrongUnitEventMs"])
            );
        }
    }
}

/// The payloads hold each record's true time.
#[test]
fn the_offset_to_delete_up_to_passes_the_blocker_and_no_record_inside_retention() {
    for case in [Some(Case::own("incident")), Case::corpus("incident-before")]
        .into_iter()
        .flatten()
    {
        let report = doctor(case.data(), case.now(), &[]);
        for finding in report.all("future-timestamp") {
            let before = finding["delete_before_offset"].as_i64().unwrap();
            assert!(before > finding["offset"].as_i64().unwrap());
            let records = case.expected(place(finding), "records.jsonl");
            for record in records
                .iter()
                .filter(|it| it["offset"].as_i64() < Some(before))
            {
                let payload = BASE64_STANDARD.decode(text(&record["value"])).unwrap();
                let payload: Value = serde_json::from_slice(&payload).unwrap();
                let time = payload["at"].as_i64().or(payload["time"].as_i64()).unwrap();
                assert!(case.now() - time > 7 * DAY, "{record}");
            }
        }
    }
}

#[test]
fn the_incident_is_told_in_full() {
    let case = Case::own("incident");
    let segments = case.expected("events-0", "segments.json").remove(0);
    let held = segments["segments"].as_array().unwrap()[1..5].iter();
    let held: i64 = held.map(|segment| segment["size"].as_i64().unwrap()).sum();
    for path in [case.data(), case.data().join("events-0")] {
        let report = doctor(path, case.now(), &[]);
        assert_has(
            report.only("future-timestamp"),
            json!({
                "severity": "error", "segment": 24, "segments_affected": 2, "ongoing": false,
                "held_bytes": held, "reclaimable_bytes": held, "delete_before_offset": 126,
            }),
        );
        assert!(
            report
                .all("expired-segments")
                .iter()
                .all(|it| it["severity"] == "info")
        );
    }
}

#[test]
fn a_running_broker_has_a_dropped_topic_a_pending_delete_and_a_young_transaction() {
    let Some(case) = Case::corpus("broker-running") else {
        return;
    };
    let report = doctor(case.data(), case.now(), &[]);
    assert_has(
        report.only("abandoned-commit"),
        json!({"group": "fraud-check", "topic": "payments"}),
    );
    assert!(place(report.only("pending-delete")).starts_with("scratch-0."));
    let open = report.all("open-transaction");
    assert!(open.len() == 2 && open.iter().all(|it| it["severity"] == "info"));
}

#[test]
fn public_directories_show_a_stray_and_an_interrupted_compaction() {
    let Some(root) = shared("public-segments") else {
        return;
    };
    let mut troubles = Vec::new();
    for source in children(&root).into_iter().filter(|path| path.is_dir()) {
        let found = doctor(source, NOW, &[]).troubles().into_iter();
        troubles.extend(found.map(|trouble| trouble.split('.').next().unwrap().to_owned()));
    }
    assert_eq!(
        troubles,
        [
            "stray-directory __consumer_offsets-5",
            "interrupted-compaction __consumer_offsets-18"
        ]
    );
}

#[test]
fn the_report_holds_no_payload_and_no_secret_and_no_file_changes() {
    let case = Case::own("broker");
    let snapshot = || -> Vec<_> {
        let state = |file: std::path::PathBuf| {
            (
                fs::read(&file).unwrap(),
                file.metadata().unwrap().modified().unwrap(),
                file,
            )
        };
        files_below(&case.data()).into_iter().map(state).collect()
    };
    let before = snapshot();
    let secrets = &case.json["story"]["secrets"];
    let payload = BASE64_STANDARD.decode(text(
        &case.expected("orders-0", "records.jsonl")[0]["value"],
    ));
    let payload = String::from_utf8(payload.unwrap()).unwrap();
    for format in ["--all", "--json", "--prometheus"] {
        let stdout = run(case.data(), case.now() + 30 * DAY, &[format]).stdout;
        assert!(stdout.contains("orders"));
        for private in [
            text(&secrets["value"]),
            text(&secrets["scramSalt"]),
            &payload,
        ] {
            assert!(!stdout.contains(private), "{private}");
        }
    }
    assert!(before == snapshot());
}

/// With every payload overwritten, anything that read one would report a bad checksum or record.
#[test]
fn healthy_partitions_are_judged_without_their_records() {
    let case = Case::own("incident");
    let judge = || doctor(case.data(), case.now(), &[]).json["findings"].clone();
    let before = judge();
    for log in files_below(&case.data().join("events-1")) {
        if log.extension().is_some_and(|extension| extension == "log") {
            let mut bytes = fs::read(&log).unwrap();
            let headers: Vec<_> = kafka_segment::Batches::from_slice(&bytes)
                .map(|batch| batch.unwrap().header())
                .collect();
            for header in headers {
                bytes[header.position() as usize..][61..header.size() as usize].fill(0xff);
            }
            fs::write(&log, bytes).unwrap();
        }
    }
    assert_eq!(judge(), before);
}
