//! The inputs. Kafka's own classes write each one when it is first needed.

use std::fs::File;
use std::io::{self, BufReader};
use std::path::{Path, PathBuf};
use std::process::Command;

use rustix::fs::Advice;

use crate::work::Tally;

pub const SHAPES: [&str; 17] = [
    "plain-200",
    "headers",
    "single",
    "single-600",
    "plain-1k",
    "plain-25",
    "gzip",
    "lz4",
    "zstd",
    "snappy",
    "mixed",
    "broker",
    "binary",
    "unicode",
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
        cached(directory.join(format!("{shape}-0"))).join(FIRST_LOG)
    }

    /// What Kafka wrote into that segment.
    pub fn answer(&self, mebibytes: u32, shape: &str) -> Tally {
        let answer = std::fs::read(self.0.join(format!("{mebibytes}/{shape}/{shape}.json")))
            .expect("an answer file");
        tally_in(&serde_json::from_slice(&answer).expect("JSON"))
    }

    /// A `__consumer_offsets` partition of 1 GiB. Each group has 32 keys, of topics with `partitions` each.
    pub fn offsets(&self, groups: usize, partitions: u32, transactional: bool) -> PathBuf {
        let shape = [
            groups.to_string(),
            partitions.to_string(),
            transactional.to_string(),
        ];
        let directory = made(
            &self.0.join(format!("offsets-{}", shape.join("-"))),
            "BenchOffsets",
            &["1024", &shape[0], &shape[1], &shape[2]],
        );
        cached(directory.join("__consumer_offsets-0"))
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

/// Reads a partition afresh into the page cache. That then holds it in large pieces, which favours
/// mapping; what a writer leaves there is in small ones, and would make every ratio easier.
fn cached(partition: PathBuf) -> PathBuf {
    let reload = |path: PathBuf| -> io::Result<u64> {
        let file = File::open(path)?;
        file.sync_all()?;
        rustix::fs::fadvise(&file, 0, None, Advice::DontNeed)?;
        io::copy(
            &mut BufReader::with_capacity(1 << 20, file),
            &mut io::sink(),
        )
    };
    for entry in partition.read_dir().expect("a partition") {
        entry
            .and_then(|entry| reload(entry.path()))
            .expect("a readable file");
    }
    partition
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
