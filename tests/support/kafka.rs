//! Real Apache Kafka, driven through `tests/kafka/kafka.sh`. Helpers panic when Kafka fails.

// Each test binary uses its own part of this module.
#![allow(dead_code)]

use std::ffi::OsStr;
use std::io::{BufRead, BufReader, Seek, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use serde_json::Value;
use tempfile::TempDir;

/// `kafka.sh VERB SUBJECT`, for callers that want the exit status or standard error.
pub fn script(verb: &str, subject: impl AsRef<OsStr>) -> Command {
    let mut command = Command::new(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/kafka/kafka.sh"));
    command.arg(verb).arg(subject);
    command
}

/// Standard output of one of Kafka's tools, such as `kafka-dump-log`.
pub fn tool(name: &str, args: &[&str]) -> String {
    stdout_of(script("tool", name).args(args))
}

/// Standard output of a class in `tests/kafka`.
pub fn run(class: &str, args: &[&str]) -> String {
    stdout_of(script("run", class).args(args))
}

/// Parses a value from each line.
pub fn json_lines(text: &str) -> Vec<Value> {
    let parse = |line| serde_json::from_str(line).unwrap();
    text.lines().map(parse).collect()
}

/// Polls until `condition` holds, for at most two minutes.
pub fn wait_until(what: &str, mut condition: impl FnMut() -> bool) {
    let deadline = Instant::now() + Duration::from_secs(120);
    while !condition() {
        assert!(Instant::now() < deadline, "timed out waiting for {what}");
        std::thread::sleep(Duration::from_millis(100));
    }
}

fn stdout_of(command: &mut Command) -> String {
    let output = command.output().unwrap();
    let stdout = String::from_utf8(output.stdout).unwrap();
    let stderr = String::from_utf8_lossy(&output.stderr);
    assert!(output.status.success(), "{command:?}:\n{stdout}{stderr}");
    stdout
}

/// A one-node KRaft broker on loopback, in a temporary directory. Dropping it ends the process.
pub struct Broker {
    dir: TempDir,
    bootstrap: String,
}

impl Broker {
    /// Starts a new broker with `name=value` settings.
    pub fn start(settings: &[&str]) -> Self {
        Self::start_in(TempDir::new().unwrap(), settings)
    }

    /// Starts a broker on whatever `dir/data` holds.
    pub fn start_in(dir: TempDir, settings: &[&str]) -> Self {
        let bootstrap = String::new();
        let mut broker = Self { dir, bootstrap };
        broker.restart(settings);
        broker
    }

    /// Starts again after `stop` or `kill`, on a new port, adding to the earlier settings.
    pub fn restart(&mut self, settings: &[&str]) {
        let address = stdout_of(script("start", self.dir()).args(settings));
        self.bootstrap = address.trim().to_owned();
    }

    /// Shuts down cleanly.
    pub fn stop(&self) {
        stdout_of(&mut script("stop", self.dir()));
    }

    /// Crashes the broker.
    pub fn kill(&self) {
        stdout_of(&mut script("kill", self.dir()));
    }

    pub fn bootstrap(&self) -> &str {
        &self.bootstrap
    }

    /// Holds `data`, `server.properties` and `broker.log`.
    pub fn dir(&self) -> &Path {
        self.dir.path()
    }

    pub fn log_dir(&self) -> PathBuf {
        self.dir().join("data")
    }

    pub fn server_properties(&self) -> PathBuf {
        self.dir().join("server.properties")
    }

    /// Runs one of Kafka's tools with `--bootstrap-server` filled in.
    pub fn tool(&self, name: &str, args: &[&str]) -> String {
        let server = ["--bootstrap-server", self.bootstrap()];
        tool(name, &[&server, args].concat())
    }

    /// Runs a class in `tests/kafka` with the broker's address as its first argument.
    pub fn run(&self, class: &str, args: &[&str]) -> String {
        run(class, &[&[self.bootstrap()], args].concat())
    }

    /// Creates a topic with `name=value` settings.
    pub fn create_topic(&self, name: &str, partitions: u32, settings: &[&str]) {
        let partitions = partitions.to_string();
        let mut args = vec!["--create", "--topic", name, "--partitions", &partitions];
        args.extend(settings.iter().flat_map(|setting| ["--config", setting]));
        self.tool("kafka-topics", &args);
    }

    /// Sends records in the form that `Produce.java` describes, and returns their offsets.
    pub fn produce(&self, records: &[Value], settings: &[&str]) -> Vec<i64> {
        let mut input = tempfile::tempfile().unwrap();
        for record in records {
            input.write_all(format!("{record}\n").as_bytes()).unwrap();
        }
        input.rewind().unwrap();
        let mut command = script("run", "Produce");
        let offsets = stdout_of(command.arg(self.bootstrap()).args(settings).stdin(input));
        offsets.lines().map(|line| line.parse().unwrap()).collect()
    }

    /// What a consumer with these settings gets, as `records.jsonl` values.
    pub fn consume(&self, topic: &str, partition: u32, settings: &[&str]) -> Vec<Value> {
        let partition = partition.to_string();
        json_lines(&self.run("Consume", &[&[topic, &partition], settings].concat()))
    }

    /// Commits `topic:partition:offset` entries without joining the group.
    pub fn commit(&self, group: &str, commits: &[&str]) {
        drop(self.join(group, &[], commits, &[]));
    }

    /// Joins a group, commits `topic:partition:offset` entries and stays a member until dropped.
    pub fn join(
        &self,
        group: &str,
        topics: &[&str],
        commits: &[&str],
        settings: &[&str],
    ) -> Member {
        let mut child = script("run", "Member")
            .args([
                self.bootstrap(),
                group,
                &topics.join(","),
                &commits.join(","),
            ])
            .args(settings)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        let mut stdout = BufReader::new(child.stdout.take().unwrap());
        let member = Member(child);
        let mut line = String::new();
        stdout.read_line(&mut line).unwrap();
        assert_eq!(line.trim(), "ready", "could not join {group}");
        member
    }
}

impl Drop for Broker {
    fn drop(&mut self) {
        // The directory is about to go, so a clean shutdown would only cost time.
        let _ = script("kill", self.dir()).status();
    }
}

/// A live group member. Dropping it leaves the group, so drop it while the broker is up.
pub struct Member(Child);

impl Drop for Member {
    fn drop(&mut self) {
        // Waiting closes its standard input, which tells it to leave.
        let _ = self.0.wait();
    }
}
