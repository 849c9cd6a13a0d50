//! The doctor's remedies, pasted into a shell against a running broker, and its metrics in Prometheus.

use std::fs;
use std::path::Path;
use std::process::Command;
use std::time::{SystemTime, UNIX_EPOCH};

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::support::kafka::{Broker, wait_until};
use crate::support::*;

const DAY: i64 = 86_400_000;
const PROMPT: &[&str] = &[
    "log.initial.task.delay.ms=100",
    "log.retention.check.interval.ms=200",
    "log.segment.delete.delay.ms=100",
    "replica.high.watermark.checkpoint.interval.ms=200",
    "log.flush.start.offset.checkpoint.interval.ms=200",
];

fn now() -> i64 {
    SystemTime::now()
        .duration_since(UNIX_EPOCH)
        .unwrap()
        .as_millis() as i64
}

/// The errors and warnings.
fn troubles(broker: &Broker) -> Vec<Value> {
    let report = kseg!(
        "doctor",
        "--json",
        broker.log_dir(),
        "--config",
        broker.server_properties()
    );
    let findings = report.json()["findings"].take();
    let findings = findings.as_array().unwrap().iter();
    findings
        .filter(|it| it["severity"] != "info")
        .cloned()
        .collect()
}

#[track_caller]
fn only_trouble(broker: &Broker, code: &str) -> Value {
    let mut troubles = troubles(broker);
    assert!(
        troubles.len() == 1 && troubles[0]["code"] == code,
        "{troubles:#?}"
    );
    troubles.remove(0)
}

/// Runs every command of a finding as it was printed, with Kafka's tools under their usual names.
fn follow(broker: &Broker, finding: &Value) -> String {
    let tools = [
        "configs",
        "consumer-groups",
        "delete-records",
        "topics",
        "transactions",
    ];
    let tools =
        tools.map(|tool| format!(r#"kafka-{tool}.sh() {{ "$KAFKA" tool kafka-{tool} "$@"; }};"#));
    let remedies = finding["remedies"].as_array().unwrap().iter();
    let run = |line: &str| {
        let mut shell = Command::new("bash");
        shell.args(["-c", &format!("{} {line}", tools.join(" "))]);
        shell.env("KAFKA", testdata().join("../tests/kafka/kafka.sh"));
        let ran = finish(shell.env("BOOTSTRAP", broker.bootstrap()));
        assert_eq!(ran.status, 0, "{line}: {ran:?}");
        ran.stdout
    };
    remedies
        .filter_map(|remedy| remedy["command"].as_str())
        .map(run)
        .collect()
}

fn log_bytes(partition: &Path) -> u64 {
    let logs = children(partition)
        .into_iter()
        .filter(|file| name_of(file).contains(".log"));
    logs.filter_map(|log| log.metadata().ok())
        .map(|log| log.len())
        .sum()
}

fn create(broker: &Broker, topic: &str, settings: &[&str]) {
    let topic = format!("--topic={topic}");
    let settings = settings.iter().flat_map(|setting| ["--config", setting]);
    let arguments: Vec<_> = ["--create", &topic].into_iter().chain(settings).collect();
    broker.tool("kafka-topics", &arguments);
}

#[test]
#[ignore = "needs Java and Maven; .ci/run runs it"]
fn a_poisoned_topic_gets_its_space_back_and_loses_no_record_inside_retention() {
    const TOPIC: &str = "--events";
    let broker = Broker::start(PROMPT);
    let unguarded = "message.timestamp.after.max.ms=9223372036854775807";
    create(
        &broker,
        TOPIC,
        &[
            "retention.ms=604800000",
            "internal.segment.bytes=1000",
            unguarded,
        ],
    );
    assert_eq!(troubles(&broker), [] as [Value; 0]);
    // Two records a day for a month, off the edge of retention. Every tenth is in microseconds.
    let start = now() - 30 * DAY + DAY / 4;
    let times: Vec<i64> = (0..60).map(|at| start + at * DAY / 2).collect();
    let record = |(at, time): (usize, &i64)| {
        let timestamp = if at % 10 == 0 { time * 1000 } else { *time };
        json!({"topic": TOPIC, "timestamp": timestamp, "value": "x".repeat(200), "flush": true})
    };
    broker.produce(&Vec::from_iter(times.iter().enumerate().map(record)), &[]);
    wait_until("the high watermark's checkpoint", || {
        let checkpoint = fs::read_to_string(broker.log_dir().join("replication-offset-checkpoint"));
        checkpoint.unwrap().contains(&format!("{TOPIC} 0 60"))
    });

    let partition = broker.log_dir().join(format!("{TOPIC}-0"));
    let (before, finding) = (
        log_bytes(&partition),
        only_trouble(&broker, "future-timestamp"),
    );
    let promised = finding["reclaimable_bytes"].as_u64().unwrap();
    assert!(promised > before / 2, "{finding:#}");
    follow(&broker, &finding);
    wait_until("the space", || log_bytes(&partition) == before - promised);

    let left = broker.consume(TOPIC, 0, &[]);
    let first_fresh = times
        .iter()
        .position(|time| now() - time <= 7 * DAY)
        .unwrap();
    assert!(left[0]["offset"].as_u64().unwrap() <= first_fresh as u64);
    assert_eq!(left.last().unwrap()["offset"], 59);
    // The one bad record that is still inside retention blocks nothing yet, and the guard is set.
    let rest = only_trouble(&broker, "future-timestamp");
    assert_eq!(
        (&rest["severity"], &rest["offset"]),
        (&json!("warning"), &json!(50))
    );
    assert_eq!(follow(&broker, &rest), "");
}

#[test]
#[ignore = "needs Java and Maven; .ci/run runs it"]
fn an_abandoned_commit_is_deleted_whatever_its_group_is_called() {
    const GROUP: &str = "--it's\n\x1b[2J $(false)";
    let broker = Broker::start(PROMPT);
    ["--dropped", "kept"]
        .into_iter()
        .for_each(|topic| create(&broker, topic, &[]));
    let member = broker.join(GROUP, &["kept"], &["--dropped:0:0", "kept:0:0"], &[]);
    let finding = only_trouble(&broker, "abandoned-commit");
    assert_eq!(
        (&finding["group"], &finding["topic"]),
        (&json!(GROUP), &json!("--dropped"))
    );
    follow(&broker, &finding);
    assert_eq!(troubles(&broker), [] as [Value; 0]);
    let described = broker.tool("kafka-consumer-groups", &["--describe", "--all-groups"]);
    assert!(
        described.contains("kept") && !described.contains("dropped"),
        "{described}"
    );
    drop(member);
}

#[test]
#[ignore = "needs Java and Maven; .ci/run runs it"]
fn a_missed_deletion_is_an_orphan_then_a_stray_and_then_gone() {
    let mut broker = Broker::start(PROMPT);
    ["gone", "kept"]
        .into_iter()
        .for_each(|topic| create(&broker, topic, &[]));
    broker.produce(
        &["gone", "kept"].map(|topic| json!({"topic": topic, "value": "v"})),
        &[],
    );
    let (directory, aside) = (broker.log_dir().join("gone-0"), TempDir::new().unwrap());
    copy_tree(&directory, aside.path());
    broker.tool("kafka-topics", &["--delete", "--topic", "gone"]);
    let log_dir = broker.log_dir();
    let is_gone = || {
        !children(&log_dir)
            .iter()
            .any(|it| name_of(it).starts_with("gone"))
    };
    wait_until("the deletion", is_gone);
    broker.stop();

    copy_tree(aside.path(), &directory);
    follow(&broker, &only_trouble(&broker, "orphan-directory"));
    assert!(is_gone());

    copy_tree(aside.path(), &directory);
    broker.restart(&[]);
    follow(&broker, &only_trouble(&broker, "stray-directory"));
    assert!(is_gone());
    assert_eq!(broker.consume("kept", 0, &[]).len(), 1);
    broker.stop();
    assert_eq!(troubles(&broker), [] as [Value; 0]);
}

#[test]
#[ignore = "needs Java and Maven; .ci/run runs it"]
fn a_padded_index_is_rebuilt_and_a_hanging_transaction_is_aborted() {
    let mut broker = Broker::start(PROMPT);
    create(&broker, "orders", &[]);
    broker.produce(&[json!({"topic": "orders", "value": "first"})], &[]);
    broker.stop();
    let partition = broker.log_dir().join("orders-0");
    let hanging = TestBatch::new(1, &[now() - DAY], b"hanging").transactional(4242);
    write_segment(
        &partition,
        1,
        &encode_all([hanging, TestBatch::new(2, &[now()], b"last")]),
    );
    let index = partition.join(log_name(0)).with_extension("timeindex");
    set_length(&index, 1200);

    let found = troubles(&broker);
    follow(
        &broker,
        found
            .iter()
            .find(|it| it["code"] == "untrusted-time-index")
            .unwrap(),
    );
    broker.restart(&[]);
    let listed = follow(&broker, &only_trouble(&broker, "open-transaction"));
    assert!(listed.contains("4242"), "{listed}");
    assert_eq!(troubles(&broker), [] as [Value; 0]);
    let committed = broker.consume("orders", 0, &["isolation.level=read_committed"]);
    assert_eq!(
        Vec::from_iter(committed.iter().map(|it| &it["offset"])),
        [0, 2]
    );
}

#[test]
#[ignore = "needs promtool; .ci/run runs it"]
fn promtool_accepts_the_metrics_and_the_rules() {
    let (case, folder) = (Case::own("incident"), TempDir::new().unwrap());
    let log_dir = folder.path().join("--a \"b\" \\ \n\x1b[2J} 1");
    fs::rename(case.data(), &log_dir).unwrap();
    let metrics = kseg!(
        "doctor",
        "--prometheus",
        format!("--now={}", case.now()),
        log_dir
    )
    .stdout;
    let file = folder.path().join("kseg.prom");
    fs::write(&file, &metrics).unwrap();
    let rules = testdata().join("../docs/alerts.yml");
    for check in [
        Command::new("promtool")
            .args(["check", "metrics"])
            .stdin(fs::File::open(file).unwrap()),
        Command::new("promtool")
            .args(["check", "rules"])
            .arg(&rules),
    ] {
        let ran = finish(check);
        assert_eq!(ran.status, 0, "{ran:?}");
    }
    let rules = fs::read_to_string(rules).unwrap();
    let words = rules.split(|c: char| !(c.is_ascii_lowercase() || c == '_'));
    for name in words.filter(|word| word.starts_with("kseg_")) {
        assert!(metrics.contains(&format!("# TYPE {name} gauge")), "{name}");
    }
}
