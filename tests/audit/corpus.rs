//! Files that Kafka wrote, against what Kafka said of them.

use std::collections::BTreeSet;
use std::fs;

use kafka_segment::audit::verify::{Code, verify};
use serde_json::{Value, json};

use crate::fixture::*;
use crate::support::*;

fn damaged_cases() -> impl Iterator<Item = Case> {
    let folders = shared("corpus")
        .map(|corpus| children(&corpus))
        .unwrap_or_default();
    let folders = folders
        .into_iter()
        .filter(|at| name_of(at).starts_with("damaged-"));
    let cases = folders.map(|folder| Case::open(&folder));
    cases.filter(|case| !case.json["damage"].is_null())
}

#[test]
fn all_of_testdata_is_sound() {
    let ran = kseg!("verify", testdata());
    assert_eq!((ran.status, &*ran.stderr), (0, ""), "{}", ran.stdout);
    assert!(ran.stdout.starts_with("No damage."), "{}", ran.stdout);
}

#[test]
fn undamaged_cases_have_no_findings() {
    for case in Case::undamaged() {
        let ran = kseg!("verify", case.data(), "--json");
        assert_eq!(
            (ran.status, &ran.json()["findings"]),
            (0, &json!([])),
            "{}",
            case.name
        );
        let records = |partition: &String| case.expected(partition, "records.jsonl").len() as u64;
        let data_records: u64 = case.partitions().iter().map(records).sum();
        assert!(ran.json()["totals"]["records"].as_u64() >= Some(data_records));
    }
}

#[test]
fn each_file_is_sound_on_its_own() {
    for case in Case::undamaged() {
        for file in files_below(&case.data()) {
            let report = verify(&file);
            assert!(report.is_sound(), "{:?}", report.findings);
        }
    }
}

#[test]
fn damage_is_found_in_its_place() {
    for case in damaged_cases() {
        let (ran, damage) = (kseg!("verify", case.data(), "--json"), &case.json["damage"]);
        assert_eq!(ran.status, 1, "{}", case.name);
        let findings = ran.json()["findings"].as_array().unwrap().clone();
        let files = damage["files"].as_array().cloned();
        let files = files.unwrap_or_else(|| vec![damage["file"].clone()]);
        let path = |file: &Value| json!(case.data().join(file.as_str().unwrap()));
        let found: Vec<Value> = findings.iter().map(|found| found["path"].clone()).collect();
        assert_eq!(
            found,
            files.iter().map(path).collect::<Vec<_>>(),
            "{}",
            case.name
        );
        if let Some(touched) = damage["batchesTouched"].as_array() {
            let (first, last) = (&touched[0], touched.last().unwrap());
            let end = last["position"].as_u64().unwrap() + last["size"].as_u64().unwrap();
            let end = damage["truncatedTo"].as_u64().unwrap_or(end);
            assert_eq!(
                findings[0]["bytes"],
                json!({"start": first["position"], "end": end})
            );
            let offsets = json!({"first": first["baseOffset"], "last": last["lastOffset"]});
            assert_eq!(findings[0]["offsets"], offsets, "{}", case.name);
        }
    }
}

#[test]
fn the_forecast_is_what_kafka_did() {
    for case in damaged_cases() {
        let report = kseg!("verify", case.data(), "--json").json();
        for (ours, kafkas) in [
            ("clean_start", "afterCleanStart"),
            ("unclean_start", "afterUncleanStart"),
        ] {
            let restart = &report["forecasts"][0][ours];
            let segments = restart["segments"].as_array().unwrap().iter().map(|segment| {
                let max = segment["max_timestamp"].as_i64().unwrap_or(-1);
                json!({"baseOffset": segment["base_offset"], "size": segment["size"], "maxTimestamp": max})
            });
            let segments: Vec<Value> = segments.collect();
            let foreseen = json!({"logEndOffset": restart["log_end_offset"], "segments": segments});
            assert_eq!(foreseen, case.json[kafkas], "{} {ours}", case.name);
        }
    }
}

#[test]
fn salvage_keeps_every_batch_that_was_not_touched() {
    for case in damaged_cases() {
        let original = Fixture::copy_of(&case.source.join("../damaged-original/data/audit-0"));
        let (salvaged, copy) = Fixture::copy_of(&case.data().join("audit-0")).salvage();
        let touched = case.json["damage"]["batchesTouched"].as_array().cloned();
        let touched = touched.unwrap_or_default();
        let is_touched = |batch: &Vec<u8>| {
            let base = i64::from_be_bytes(*batch.first_chunk().unwrap());
            touched.iter().any(|it| it["baseOffset"] == base)
        };
        let mut expected = original.batches();
        expected.retain(|batch| !is_touched(batch));
        assert_eq!(copy.batches(), expected, "{}", case.name);
        assert_eq!(salvaged.is_lossless(), touched.is_empty());
        if touched.is_empty() {
            let rebuilt = case.json["segmentRecover"]["rebuiltOffsetIndex"]
                .as_array()
                .unwrap();
            let entries = kafka_segment::Segment::open(copy.log(16))
                .unwrap()
                .offset_entries();
            let entries = entries
                .unwrap()
                .into_iter()
                .map(|at| json!([at.offset, at.position]));
            if case.name != "damaged-missing-index" && case.name != "damaged-foreign-index" {
                assert_eq!(&entries.collect::<Vec<_>>(), rebuilt);
            }
        }
    }
}

#[test]
fn salvage_of_a_sound_partition_gives_kafkas_own_files() {
    for case in Case::undamaged() {
        for name in case.partitions() {
            let source = Fixture::copy_of(&case.data().join(&name));
            let (salvaged, copy) = source.salvage();
            assert!(
                salvaged.is_lossless() && salvaged.restored_markers.is_empty(),
                "{name}"
            );
            assert_eq!(copy.batches(), source.batches(), "{name}");
            let is_uncompacted = !name.starts_with("__") && !case.name.contains("compacted");
            for file in files_below(&source.partition) {
                let file_name = name_of(&file);
                if file_name == "partition.metadata"
                    || file_name.ends_with(".checkpoint")
                    || (file_name.ends_with(".txnindex") && is_uncompacted)
                {
                    let copied = fs::read(copy.partition.join(file_name)).unwrap_or_default();
                    assert_eq!(copied, fs::read(&file).unwrap(), "{name}/{file_name}");
                }
            }
        }
    }
}

#[test]
fn public_sources_lack_only_the_indexes_that_were_too_large_to_copy() {
    let Some(root) = shared("public-segments") else {
        return;
    };
    let mut lacking = BTreeSet::new();
    for source in children(&root).into_iter().filter(|path| path.is_dir()) {
        let report = verify(&source);
        assert!(report.totals.records > 0);
        for (code, ..) in places(&report) {
            assert_eq!(code, Code::MissingIndex, "{source:?}");
            lacking.insert(name_of(&source).split("__").next().unwrap().to_owned());
        }
    }
    let explained = [
        "Adsimka",
        "BiggerBrain",
        "asayers",
        "geraldine999",
        "seanorth",
        "xpxwo100",
    ];
    assert!(lacking.iter().eq(explained), "{lacking:?}");
}
