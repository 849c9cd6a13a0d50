//! Log directories of a chosen shape, and the doctor's report on them.

use std::ffi::OsStr;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::Value;
use tempfile::TempDir;

use crate::support::*;

pub const NOW: i64 = 1_800_000_000_000;
pub const HOUR: i64 = 3_600_000;
pub const DAY: i64 = 24 * HOUR;
/// Nothing about retention is left to assume.
pub const WEEK: &[&str] = &[
    "--set=retention.ms=604800000",
    "--set=cleanup.policy=delete",
];
/// The size of a batch that [`Disk::partition`] writes.
pub const BATCH: i64 = 170;

pub const fn days_ago(days: i64) -> i64 {
    NOW - days * DAY
}

/// A log directory.
pub struct Disk(TempDir);

impl Disk {
    pub fn new() -> Self {
        Self(TempDir::new().unwrap())
    }

    pub fn path(&self) -> &Path {
        self.0.path()
    }

    /// A segment for each list and a batch of producer 7 for each timestamp. All files are as fresh as
    /// a copy's.
    pub fn partition(&self, name: &str, segments: &[&[i64]]) -> PathBuf {
        let mut offsets = 0..;
        let mut batch = |&timestamp: &i64| TestBatch {
            producer_id: Some(7),
            ..TestBatch::new(offsets.next().unwrap(), &[timestamp], &[b'x'; 100])
        };
        let segments = segments
            .iter()
            .map(|stamps| stamps.iter().map(&mut batch).collect());
        self.batches(name, segments.collect())
    }

    pub fn batches(&self, name: &str, segments: Vec<Vec<TestBatch>>) -> PathBuf {
        let directory = self.path().join(name);
        for batches in segments {
            let log = write_segment(&directory, batches[0].base_offset, &encode_all(batches));
            set_mtime(&log, NOW);
        }
        directory
    }

    /// A checkpoint with one entry, such as `events 0 12`.
    pub fn checkpoint(&self, file: &str, entry: &str) {
        fs::write(self.path().join(file), format!("0\n1\n{entry}\n")).unwrap();
    }

    pub fn doctor(&self, flags: &[&str]) -> Report {
        doctor(self.path(), NOW, flags)
    }
}

pub fn run(path: impl AsRef<OsStr>, now: i64, flags: &[&str]) -> Ran {
    let now = format!("--now={now}");
    finish(
        kseg_command()
            .args(["doctor", &now])
            .args(flags)
            .arg("--")
            .arg(path),
    )
}

pub fn doctor(path: impl AsRef<OsStr>, now: i64, flags: &[&str]) -> Report {
    let ran = run(path, now, &[flags, &["--json"]].concat());
    Report {
        json: ran.json(),
        status: ran.status,
    }
}

#[derive(Debug)]
pub struct Report {
    pub json: Value,
    pub status: i32,
}

impl Report {
    pub fn findings(&self) -> &[Value] {
        self.json["findings"].as_array().unwrap()
    }

    pub fn all(&self, code: &str) -> Vec<&Value> {
        self.findings()
            .iter()
            .filter(|it| it["code"] == code)
            .collect()
    }

    #[track_caller]
    pub fn only(&self, code: &str) -> &Value {
        match self.all(code)[..] {
            [finding] => finding,
            _ => panic!("not exactly one {code}: {:#}", self.json["findings"]),
        }
    }

    /// The errors and warnings as `code directory`, sorted.
    pub fn troubles(&self) -> Vec<String> {
        let troubles = self.findings().iter().filter(|it| it["severity"] != "info");
        let mut troubles: Vec<_> = troubles
            .map(|it| format!("{} {}", text(&it["code"]), place(it)))
            .collect();
        troubles.sort();
        assert_eq!(self.status, i32::from(!troubles.is_empty()));
        troubles
    }

    pub fn directory(&self, name: &str) -> &Value {
        let mut directories = self.json["log_dirs"][0]["directories"]
            .as_array()
            .unwrap()
            .iter();
        directories.find(|it| place(it) == name).unwrap()
    }
}

pub fn text(value: &Value) -> &str {
    value
        .as_str()
        .unwrap_or_else(|| panic!("{value} is no text"))
}

pub fn place(finding: &Value) -> &str {
    name_of(Path::new(text(&finding["path"])))
}

pub fn commands(finding: &Value) -> Vec<&str> {
    let remedies = finding["remedies"].as_array().unwrap().iter();
    remedies
        .filter_map(|remedy| remedy["command"].as_str())
        .collect()
}

/// Whether a finding's JSON has these words anywhere.
pub fn says(finding: &Value, words: &str) -> bool {
    finding.to_string().contains(words)
}

/// Runs a line as an operator would paste it, and gives its output.
pub fn paste(line: &str) -> String {
    let ran = finish(Command::new("bash").args(["-c", line]).current_dir("/"));
    assert_eq!(ran.status, 0, "{line}: {ran:?}");
    ran.stdout
}

/// Asserts that each of the fields has the given value.
#[track_caller]
pub fn assert_has(finding: &Value, fields: Value) {
    for (name, value) in fields.as_object().unwrap() {
        assert_eq!(finding.get(name), Some(value), "{name} in {finding:#}");
    }
}
