//! The inputs. Kafka's own classes write each one when it is first needed.

use std::path::{Path, PathBuf};
use std::process::Command;

use crate::work::Tally;

pub const SHAPES: [&str; 13] = [
    "plain-200",
    "headers",
    "single",
    "plain-1k",
    "plain-25",
    "gzip",
    "lz4",
    "zstd",
    "snappy",
    "mixed",
    "legacy-v0",
    "legacy-v1",
    "legacy-v1-gzip",
];
const SEED: &str = "2027";
pub const FIRST_LOG: &str = "00000000000000000000.log";

pub struct Data(pub PathBuf);

impl Data {
    /// A segment of about `mebibytes` before compression.
    pub fn log(&self, mebibytes: u32, shape: &str) -> PathBuf {
        let directory = self.0.join(format!("{mebibytes}/{shape}"));
        made(
            &directory,
            "BenchData",
            &[&mebibytes.to_string(), SEED, shape],
        );
        directory.join(format!("{shape}-0")).join(FIRST_LOG)
    }

    /// What Kafka wrote into that segment.
    pub fn answer(&self, mebibytes: u32, shape: &str) -> Tally {
        let answer = std::fs::read(self.0.join(format!("{mebibytes}/{shape}/{shape}.json")))
            .expect("an answer file");
        tally_in(&serde_json::from_slice(&answer).expect("JSON"))
    }

    /// A `__consumer_offsets` partition of 1 GiB, in which each group has 32 keys.
    pub fn offsets(&self, groups: usize) -> PathBuf {
        made(
            &self.0.join(format!("offsets-{groups}")),
            "BenchOffsets",
            &["1024", &groups.to_string()],
        )
        .join("__consumer_offsets-0")
    }

    /// A log directory whose partitions have ten segments each.
    pub fn wide(&self, partitions: u32) -> PathBuf {
        made(
            &self.0.join(format!("wide-{partitions}")),
            "BenchWide",
            &[&partitions.to_string()],
        )
    }
}

fn made(directory: &Path, class: &str, arguments: &[&str]) -> PathBuf {
    if !directory.exists() {
        let status = kafka()
            .args(["run", class])
            .arg(directory)
            .args(arguments)
            .status();
        assert!(
            status.expect("kafka.sh runs").success(),
            "remove {directory:?} and try again"
        );
    }
    directory.to_owned()
}

pub fn in_checkout(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR"))
        .join("../..")
        .join(path)
}

pub fn kafka() -> Command {
    Command::new(in_checkout("tests/kafka/kafka.sh"))
}

pub fn tally_in(json: &serde_json::Value) -> Tally {
    Tally {
        records: json["records"].as_u64().expect("a count"),
        digest: json["digest"].as_i64().expect("a digest"),
    }
}
