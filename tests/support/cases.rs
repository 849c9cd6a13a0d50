//! Files that Kafka wrote, with Kafka's own answers about them.
//!
//! `testdata/` is always there. `KAFKA_SEGMENT_SHARED` may name a folder that holds a larger
//! `corpus/` of the same layout, and `public-segments/`.

use std::fs::{self, File};
use std::io::{Read, Write};
use std::path::{Path, PathBuf};
use std::time::{Duration, UNIX_EPOCH};

use base64::prelude::{BASE64_STANDARD, Engine};
use kafka_segment::Record;
use serde_json::{Value, json};
use tempfile::TempDir;

use super::log_name;

pub fn testdata() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("testdata")
}

/// A folder of the shared data, or `None` after saying that it is skipped.
pub fn shared(folder: &str) -> Option<PathBuf> {
    let root = std::env::var_os("KAFKA_SEGMENT_SHARED");
    if root.is_none() {
        let test = std::thread::current().name().unwrap_or_default().to_owned();
        // Written past the test runner's capture, so that it shows.
        let notice =
            format!("skipped: the shared {folder} in {test} (KAFKA_SEGMENT_SHARED is not set)\n");
        std::io::stderr().write_all(notice.as_bytes()).unwrap();
    }
    Some(Path::new(&root?).join(folder))
}

/// The entries of a directory, sorted.
pub fn children(directory: &Path) -> Vec<PathBuf> {
    let entries = fs::read_dir(directory).unwrap_or_else(|error| panic!("{directory:?}: {error}"));
    let mut paths: Vec<_> = entries.map(|entry| entry.unwrap().path()).collect();
    paths.sort();
    paths
}

/// Every file below a directory, sorted.
pub fn files_below(directory: &Path) -> Vec<PathBuf> {
    let entries = walkdir::WalkDir::new(directory)
        .sort_by_file_name()
        .into_iter()
        .map(Result::unwrap);
    entries
        .filter(|entry| entry.file_type().is_file())
        .map(|entry| entry.into_path())
        .collect()
}

pub fn name_of(path: &Path) -> &str {
    path.file_name().unwrap().to_str().unwrap()
}

/// A writable copy.
pub fn copy_tree(from: &Path, to: &Path) {
    for file in files_below(from) {
        let target = to.join(file.strip_prefix(from).unwrap());
        fs::create_dir_all(target.parent().unwrap()).unwrap();
        fs::write(target, fs::read(&file).unwrap()).unwrap();
    }
}

pub fn set_mtime(path: &Path, milliseconds: i64) {
    let time = UNIX_EPOCH + Duration::from_millis(milliseconds as u64);
    File::open(path).unwrap().set_modified(time).unwrap();
}

/// Cuts a file short, or pads it with zeros.
pub fn set_length(path: &Path, length: u64) {
    let file = File::options().write(true).open(path).unwrap();
    file.set_len(length).unwrap();
}

pub fn offsets_of<'a>(
    records: impl Iterator<Item = kafka_segment::Result<kafka_segment::Record<'a>>>,
) -> impl Iterator<Item = i64> {
    records.map(|record| record.unwrap().offset())
}

/// A file's bytes, or those of its gzipped form.
pub fn read_maybe_gzipped(path: &Path) -> Option<Vec<u8>> {
    fs::read(path).ok().or_else(|| {
        let mut bytes = Vec::new();
        let file = File::open(format!("{}.gz", path.display())).ok()?;
        flate2::read::GzDecoder::new(file)
            .read_to_end(&mut bytes)
            .unwrap();
        Some(bytes)
    })
}

pub fn parse_lines(bytes: &[u8]) -> Vec<Value> {
    serde_json::Deserializer::from_slice(bytes)
        .into_iter()
        .map(Result::unwrap)
        .collect()
}

/// A record as `records.jsonl` has it.
pub fn record_json(record: &Record<'_>) -> Value {
    let base64 = |bytes: Option<&[u8]>| bytes.map(|bytes| BASE64_STANDARD.encode(bytes));
    let headers = record
        .headers()
        .map(|header| json!({"key": header.key_str(), "value": base64(header.value())}));
    json!({
        "offset": record.offset(),
        "timestamp": record.timestamp().unwrap_or(-1),
        "key": base64(record.key()),
        "value": base64(record.value()),
        "headers": headers.collect::<Vec<_>>(),
    })
}

/// A copy of one case's `data/`, with its modification times restored.
pub struct Case {
    pub name: String,
    /// The original folder, with `expected/`.
    pub source: PathBuf,
    /// Its `case.json`.
    pub json: Value,
    copy: TempDir,
}

impl Case {
    pub fn open(source: &Path) -> Self {
        let json = serde_json::from_slice(&fs::read(source.join("case.json")).unwrap()).unwrap();
        let case = Self {
            name: name_of(source).into(),
            source: source.into(),
            json,
            copy: TempDir::new().unwrap(),
        };
        copy_tree(&source.join("data"), &case.data());
        for partition in case.partitions() {
            for segment in case.expected(&partition, "segments.json")[0]["segments"]
                .as_array()
                .unwrap()
            {
                let log = case
                    .data()
                    .join(&partition)
                    .join(log_name(segment["baseOffset"].as_i64().unwrap()));
                if log.exists() {
                    set_mtime(&log, segment["mtime"].as_i64().unwrap());
                }
            }
        }
        case
    }

    /// A case of `testdata/`.
    pub fn own(name: &str) -> Self {
        Self::open(&testdata().join(name))
    }

    /// A case of the shared corpus.
    pub fn corpus(name: &str) -> Option<Self> {
        Some(Self::open(&shared("corpus")?.join(name)))
    }

    /// Every case that has a `data/`, from `testdata/` and from the shared corpus.
    pub fn all() -> impl Iterator<Item = Self> {
        let roots = [Some(testdata()), shared("corpus")].into_iter().flatten();
        let folders = roots.flat_map(|root| children(&root));
        folders
            .filter(|folder| folder.join("data").is_dir())
            .map(|folder| Self::open(&folder))
    }

    pub fn undamaged() -> impl Iterator<Item = Self> {
        Self::all().filter(|case| case.json["damage"].is_null())
    }

    /// The copied log directory.
    pub fn data(&self) -> PathBuf {
        self.copy.path().join("data")
    }

    pub fn now(&self) -> i64 {
        self.json["captureTimeMs"].as_i64().unwrap()
    }

    /// The directory names of the partitions that Kafka gave answers for.
    pub fn partitions(&self) -> Vec<String> {
        let answered = children(&self.source.join("expected")).into_iter();
        answered
            .filter(|path| path.join("segments.json").exists())
            .map(|path| name_of(&path).into())
            .collect()
    }

    /// The JSON values in one of a partition's expected files.
    pub fn expected(&self, partition: &str, file: &str) -> Vec<Value> {
        let path = self.source.join("expected").join(partition).join(file);
        parse_lines(&read_maybe_gzipped(&path).unwrap_or_else(|| panic!("{path:?} is missing")))
    }
}
