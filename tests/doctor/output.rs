//! The three forms of the report.

use std::fs;

use crate::fixture::*;
use crate::groups::{commit, member};
use crate::support::*;

const AWKWARD: [&str; 5] = [
    "it's \"$(false)\" \\",
    "two\nlines\n",
    "\x1b[2J\u{202e}",
    "--help",
    "a b=c*",
];

fn is_command(line: &str) -> bool {
    line.contains("\"$BOOTSTRAP\"") || line.contains("rm -")
}

#[test]
fn the_runbook_shows_real_output() {
    let case = Case::own("incident");
    let stdout = run(case.data(), case.now(), &[]).stdout;
    let runbook = fs::read_to_string(testdata().join("../docs/runbook.md")).unwrap();
    let (_, from_usage) = stdout.split_once("Where the bytes are").unwrap();
    assert!(runbook.contains(from_usage), "{stdout}");
}

#[test]
fn only_commands_are_wider_than_80_columns() {
    let disk = Disk::new();
    let stamps: Vec<[i64; 1]> = (0..400).map(|at| [days_ago(20) + at * HOUR]).collect();
    let mut segments: Vec<&[i64]> = stamps.iter().map(|stamp| &stamp[..]).collect();
    segments[3] = const { &[days_ago(20) * 1000] };
    disk.partition(&format!("{}-0", "t".repeat(249)), &segments);
    disk.partition(
        &format!("{}-0.{}-stray", "s".repeat(200), "0".repeat(32)),
        &[&[NOW]],
    );
    let stdout = run(disk.path(), NOW, &[WEEK, &["--all"]].concat()).stdout;
    assert!(
        stdout.contains(&format!("old [B{}{}] new", "h".repeat(44), ".".repeat(13))),
        "{stdout}"
    );
    for line in stdout.lines().filter(|line| !is_command(line)) {
        assert!(line.len() <= 80, "{line}");
    }
}

#[test]
fn awkward_names_stay_text_in_every_form() {
    for name in AWKWARD {
        let disk = Disk::new();
        let log = vec![commit(0, NOW, name, "--a"), member(1, NOW, name, "b")];
        disk.batches(&format!("{name}/__consumer_offsets-0"), vec![log]);
        let stray = disk.partition(&format!("{name}/--x-0.{}-stray", "0".repeat(32)), &[&[NOW]]);
        let log_dir = disk.path().join(name);
        fs::create_dir(log_dir.join(name)).unwrap();
        for form in ["--all", "--prometheus"] {
            let stdout = run(&log_dir, NOW, &[form]).stdout;
            assert!(
                !stdout.contains(['\x1b', '\u{202e}']) && !stdout.contains("two\n"),
                "{stdout}"
            );
        }
        let report = doctor(&log_dir, NOW, &[]);
        let finding = report.only("abandoned-commit");
        assert_eq!(finding["group"], name);
        let stub = r#"BOOTSTRAP=host:1; kafka-consumer-groups.sh() { printf '<%s>' "$@"; }"#;
        let group = if name.starts_with('-') {
            format!("--group={name}")
        } else {
            format!("--group><{name}")
        };
        assert_eq!(
            paste(&format!("{stub}; {}", commands(finding)[0])),
            format!("<--bootstrap-server><host:1><--delete-offsets><{group}><--topic=--a:0>")
        );
        paste(commands(report.only("stray-directory"))[1]);
        assert!(!stray.exists() && children(&log_dir).len() == 2);
    }
}

#[test]
fn metrics_give_age_held_and_reclaimable_bytes_and_findings() {
    let disk = Disk::new();
    disk.partition(
        "events-0",
        &[&[days_ago(20) * 1000], &[days_ago(10)], &[NOW]],
    );
    disk.partition("events-1", &[&[days_ago(1)]]);
    let stdout = run(disk.path(), NOW, &[WEEK, &["--prometheus"]].concat()).stdout;
    let metrics = stdout.replace(&format!("log_dir={:?},", disk.path()), "");
    for line in [
        r#"kseg_oldest_segment_age_seconds{topic="events"} 1728000"#,
        r#"kseg_held_bytes{topic="events"} 340"#,
        r#"kseg_reclaimable_bytes{code="future-timestamp"} 340"#,
        r#"kseg_findings{code="future-timestamp",severity="error"} 1"#,
        r#"kseg_directory_bytes{standing="live"} 680"#,
    ] {
        assert!(
            metrics.lines().any(|other| other == line),
            "{line} in {metrics}"
        );
    }
}

#[test]
fn advice_that_partitions_share_is_given_once() {
    let disk = Disk::new();
    for name in ["events-0", "events-1"] {
        disk.partition(name, &[&[days_ago(20) * 1000], &[NOW]]);
    }
    let stdout = run(disk.path(), NOW, WEEK).stdout;
    let times = [
        "kafka-configs.sh",
        "As in finding 1.",
        "kafka-delete-records.sh",
    ];
    assert_eq!(times.map(|words| stdout.matches(words).count()), [1, 1, 2]);
}

#[test]
fn findings_are_ranked_by_bytes_at_stake() {
    let disk = Disk::new();
    disk.partition("small-0", &[&[days_ago(20) * 1000], &[NOW]]);
    disk.partition(&format!("large-0.{}-stray", "0".repeat(32)), &[&[NOW; 5]]);
    disk.partition("healthy-0", &[&[days_ago(20); 9], &[NOW]]);
    let report = disk.doctor(WEEK);
    let codes: Vec<_> = report
        .findings()
        .iter()
        .map(|it| text(&it["code"]))
        .collect();
    assert_eq!(
        codes,
        ["stray-directory", "future-timestamp", "expired-segments"]
    );
}
