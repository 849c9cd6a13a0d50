use std::fs::{self, File};
use std::path::Path;
use std::process::Stdio;

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::support::*;

fn offsets(path: &Path, flags: &str) -> Vec<i64> {
    let ran = finish(
        kseg_command()
            .args(["records", "--json"])
            .arg(path)
            .args(flags.split_whitespace()),
    );
    assert_eq!(ran.status, 0, "{ran:?}");
    ran.json_lines()
        .iter()
        .map(|record| record["offset"].as_i64().unwrap())
        .collect()
}

#[test]
fn base64_json_is_what_kafka_read() {
    for case in Case::undamaged() {
        let ran = kseg!("records", case.data(), "--json", "--encoding", "base64");
        assert_eq!((ran.status, &*ran.stderr), (0, ""));
        let mut printed = ran.json_lines();
        for name in case.partitions() {
            let ours = printed
                .iter_mut()
                .filter(|record| record["partition"] == name)
                .map(|record| {
                    record.as_object_mut().unwrap().remove("partition");
                    record["timestamp"] = record["timestamp"]
                        .as_i64()
                        .inspect(|time| assert_ne!(*time, -1))
                        .unwrap_or(-1)
                        .into();
                    record.take()
                });
            assert_eq!(
                ours.collect::<Vec<_>>(),
                case.expected(&name, "records.jsonl"),
                "{}/{name}",
                case.name
            );
        }
    }
}

#[test]
fn text_stays_text_and_binary_is_never_mangled() {
    let directory = TempDir::new().unwrap();
    let mut batch = TestBatch::new(0, &[-1], "\x1b[2J\u{9b}1m\x7f\n'é\"\\".as_bytes());
    batch.records[0].key = Some(vec![0xff, 0]);
    batch.records[0].headers = vec![(b"a,b:c".to_vec(), None), (vec![0xfe], Some(Vec::new()))];
    let path = write_segment(directory.path(), 0, &batch.encode());
    let (json, text) = (kseg!("records", path, "--json"), kseg!("records", path));
    let expected = json!({
        "offset": 0, "timestamp": null, "key": {"base64": "/wA="}, "value": "\x1b[2J\u{9b}1m\x7f\n'é\"\\",
        "headers": [{"key": "a,b:c", "value": null}, {"key": {"base64": "/g=="}, "value": ""}],
    });
    assert_eq!(json.json(), expected);
    assert!(!json.stdout.trim_end().contains(char::is_control));
    let line = r#"0  no timestamp  key=b'\xff\x00'  value='\u{1b}[2J\u{9b}1m\u{7f}\n\'é"\\'  header 'a,b:c'=null  header b'\xfe'=''"#;
    assert_eq!(text.stdout, format!("{line}\n"));
}

#[test]
fn ranges_are_inclusive_and_exact_when_timestamps_go_back() {
    let directory = TempDir::new().unwrap();
    let first = write_segment(
        directory.path(),
        0,
        &TestBatch::new(0, &[1000, 3000, 2000], b"v").encode(),
    );
    write_segment(
        directory.path(),
        3,
        &encode_all([
            TestBatch::new(3, &[-1, 5000], b"v"),
            TestBatch::new(5, &[2500], b"v"),
        ]),
    );
    assert_eq!(
        offsets(directory.path(), "--from-offset 1 --to-offset 3"),
        [1, 2, 3]
    );
    assert_eq!(
        offsets(directory.path(), "--from-offset 2 --limit 2"),
        [2, 3]
    );
    assert_eq!(offsets(directory.path(), "--from-time 2500"), [1, 4, 5]);
    assert_eq!(
        offsets(
            directory.path(),
            "--from-time 1970-01-01T01:00:02+01:00 --to-time 2500"
        ),
        [2, 5]
    );
    assert_eq!(offsets(&first, "--from-time 2000 --from-offset 2"), [2]);
    for nothing in ["--from-time 5001", "--from-offset 6", "--limit 0"] {
        assert_eq!(offsets(directory.path(), nothing), [0; 0]);
    }
}

#[test]
fn gaps_and_empty_batches_neither_loop_nor_end_the_walk() {
    let directory = TempDir::new().unwrap();
    let mut shortened = TestBatch::new(0, &[1], b"v").encode();
    shortened[26] = 4;
    reseal(&mut shortened);
    let rest = encode_all([TestBatch::new(5, &[], b""), TestBatch::new(9, &[1], b"v")]);
    write_segment(directory.path(), 0, &[shortened, rest].concat());
    assert_eq!(offsets(directory.path(), ""), [0, 9]);
    assert_eq!(offsets(directory.path(), "--from-offset 1"), [9]);
}

#[test]
fn read_committed_prints_what_the_consumer_got() {
    let case = Case::own("broker");
    for (name, consumer) in case.json["consumers"].as_object().unwrap() {
        let directory = case.data().join(name);
        assert_eq!(
            Value::from(offsets(&directory, "--read-committed")),
            consumer["readCommittedOffsets"]
        );
        let logs = children(&directory)
            .into_iter()
            .filter(|path| path.extension() == Some("log".as_ref()));
        let one_by_one: Vec<i64> = logs
            .flat_map(|log| offsets(&log, "--read-committed"))
            .collect();
        assert_eq!(Value::from(one_by_one), consumer["readCommittedOffsets"]);
    }
}

#[test]
fn named_segments_give_the_same_committed_records_together_as_alone() {
    let partition = testdata().join("broker/data/invoices-0");
    let logs = Vec::from_iter(
        children(&partition)
            .into_iter()
            .filter(|path| path.extension() == Some("log".as_ref())),
    );
    let print = |chosen: &[usize]| {
        let paths = chosen.iter().map(|at| &logs[*at]);
        finish(
            kseg_command()
                .args(["records", "--read-committed"])
                .args(paths),
        )
        .stdout
    };
    let alone = [0, 1, 2].map(|at| print(&[at]));
    assert!(alone[..2].iter().all(|text| !text.is_empty()));
    for chosen in [&[0, 1, 2][..], &[0, 1], &[0, 2], &[1, 2, 0], &[1, 1]] {
        assert_eq!(
            print(chosen),
            String::from_iter(chosen.iter().map(|at| &*alone[*at]))
        );
    }
}

#[test]
fn a_long_log_prints_the_same_on_one_core_as_on_many() {
    let directory = TempDir::new().unwrap();
    let batch = |offset: i64| match offset {
        // Too large for a thread, stored or as text.
        1500 => TestBatch::new(offset, &[1], &vec![b'v'; 5 << 20]).encode(),
        2500 => TestBatch::new(offset, &[1], &vec![1; 1 << 20]).encode(),
        // Its checksum is right, but bytes follow its record.
        3500 => {
            let batch = TestBatch::new(offset, &[1], b"printed once");
            batch.encode_with(0, &[batch.payload(), vec![0]].concat())
        }
        4500 => TestBatch::new(7, &[1], b"out of order").encode(),
        _ => TestBatch::new(offset, &[1], &[b'v'; 1000]).encode(),
    };
    write_segment(
        directory.path(),
        0,
        &Vec::from_iter((0..6000).flat_map(batch)),
    );
    let print = |threads: &str, options: &[&str]| {
        let merged = tempfile::NamedTempFile::new().unwrap();
        let file = merged.reopen().unwrap();
        let mut command = kseg_command();
        command
            .env("RAYON_NUM_THREADS", threads)
            .args(["records", "--json"])
            .args(options);
        let status = command
            .arg(directory.path())
            .stdout(file.try_clone().unwrap())
            .stderr(file)
            .status();
        (status.unwrap().code(), fs::read_to_string(merged).unwrap())
    };
    // A limit keeps it from rendering ahead.
    let (status, expected) = print("1", &["--limit", "9999"]);
    let complaints = (0..)
        .zip(expected.lines())
        .filter(|(_, line)| line.starts_with("kseg:"));
    assert_eq!(Vec::from_iter(complaints.map(|(at, _)| at)), [3501, 4501]);
    assert_eq!((status, expected.lines().count()), (Some(1), 6002));
    for threads in ["1", "3", "8"] {
        assert!(
            print(threads, &[]) == (status, expected.clone()),
            "{threads}"
        );
    }
}

#[test]
fn damage_is_located_and_later_segments_still_follow() {
    let directory = TempDir::new().unwrap();
    let mut log = encode_all((0..2).map(|offset| TestBatch::new(offset, &[1], b"value")));
    log[140] ^= 1;
    let damaged = write_segment(directory.path(), 0, &log);
    write_segment(directory.path(), 2, &TestBatch::new(2, &[1], b"v").encode());
    let ran = kseg!("records", directory.path(), "--json");
    assert_eq!((ran.status, ran.json_lines().len()), (1, 2));
    assert!(
        ran.stderr.starts_with(&format!(
            "kseg: {} at byte 73: corrupt data",
            damaged.display()
        )),
        "{ran:?}"
    );
    for unusable in [
        damaged.with_extension("index"),
        directory.path().join("absent"),
    ] {
        assert_eq!(kseg!("records", unusable).status, 2);
    }
}

#[test]
fn it_reads_standard_input_and_ends_quietly_on_a_closed_pipe() {
    let directory = TempDir::new().unwrap();
    let path = directory.path().join("copy.bin");
    fs::write(
        &path,
        encode_all((0..3000).map(|offset| TestBatch::new(offset, &[1], &[b'v'; 200]))),
    )
    .unwrap();
    let piped = finish(
        kseg_command()
            .args(["records", "-"])
            .stdin(File::open(&path).unwrap()),
    );
    assert_eq!(piped.stdout.lines().count(), 3000);

    let incident = testdata().join("incident/data");
    for (command, path, status) in [
        ("records", &path, 0),
        ("retention", &incident, 0),
        ("topics", &incident, 0),
        ("groups", &incident, 0),
        ("doctor", &incident, 1),
    ] {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let ran = finish(
            kseg_command()
                .arg(command)
                .arg(path)
                .stdout(Stdio::from(writer)),
        );
        assert_eq!((ran.status, &*ran.stderr), (status, ""), "{command}");
    }
}

#[test]
fn a_damaged_offset_is_reported_and_does_not_end_a_range() {
    let directory = TempDir::new().unwrap();
    write_segment(
        directory.path(),
        0,
        &encode_all([0, 1 << 24, 2, 3, 4].map(|offset| TestBatch::new(offset, &[1], b"v"))),
    );
    let ran = kseg!("records", directory.path(), "--json", "--to-offset", "3");
    assert_eq!((ran.status, ran.json_lines().len()), (1, 3));
    assert!(
        ran.stderr.contains("at byte 138: corrupt offsets"),
        "{ran:?}"
    );
}
