//! `kseg dump` against `kafka-dump-log` itself. The tool creates files, so both get copies.

use std::collections::BTreeMap;
use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};

use kafka_segment::Batches;
use tempfile::{NamedTempFile, TempDir};

use crate::support::{
    CONTROL, TestBatch, TestRecord, copy_tree, encode_all, files_below, finish, kafka,
    kseg_command, log_name, name_of, reseal, set_mtime, shared, testdata,
};

const LOG_FLAGS: [&str; 9] = [
    "",
    "--deep-iteration",
    "--print-data-log",
    "--print-data-log --skip-record-metadata",
    "--deep-iteration --skip-record-metadata",
    "--max-bytes 0",
    "--max-bytes=700 --deep-iteration",
    "--max-bytes 2147483647 --verify-index-only --index-sanity-check",
    "--max-bytes 5000 --value-decoder-class --key-decoder-class org.apache.kafka.tools.api.StringDecoder",
];
const INDEX_FLAGS: [&str; 4] = [
    "",
    "--verify-index-only",
    "--index-sanity-check --verify-index-only",
    "--print-data-log --max-bytes 10 --max-message-size 10000000",
];
const DECODERS: [(&str, &str); 3] = [
    ("__consumer_offsets", "--offsets-decoder"),
    ("__transaction_state", "--transaction-log-decoder"),
    ("__cluster_metadata", "--cluster-metadata-decoder"),
];

/// Runs of `kseg dump`, a file at a time, that wait to be compared.
#[derive(Default)]
struct Runs(Vec<(Vec<String>, String)>);

impl Runs {
    /// One process dumps all the files, and its output is cut at their headings.
    fn add(&mut self, flags: &str, files: &[&Path]) {
        for files in files.chunks(500) {
            let mut command = kseg_command();
            command.arg("dump").args(flags.split_whitespace());
            let ran = finish(command.arg("--files").args(files));
            assert!(ran.status <= 2, "{}", ran.stderr);
            let mut rest = ran.stdout.as_str();
            for (number, file) in files.iter().enumerate() {
                let end = files.get(number + 1).map_or(rest.len(), |next| {
                    let heading = format!("Dumping {}\n", next.display());
                    rest.find(&heading).expect("every file gets its turn")
                });
                let arguments = ["--files", file.to_str().unwrap()].into_iter();
                let arguments = arguments.chain(flags.split_whitespace()).map(String::from);
                self.0.push((arguments.collect(), rest[..end].into()));
                rest = &rest[end..];
            }
        }
    }

    /// The output must be the tool's. Where that throws, it must start with the tool's whole lines.
    /// Gives the number of runs in which the tool did not throw.
    fn compare(self, subject: &str) -> usize {
        let mut list = NamedTempFile::new().unwrap();
        for (arguments, _) in &self.0 {
            writeln!(list, "{}", serde_json::json!(arguments)).unwrap();
        }
        let answers = kafka::run("DumpMany", &[list.path().to_str().unwrap()]);
        let mut rest = answers.as_str();
        let (mut exceptions, mut differences) = (BTreeMap::<&str, usize>::new(), Vec::new());
        for (arguments, ours) in &self.0 {
            let (heading, after) = rest.split_once('\n').unwrap();
            let (length, exception) = heading.split_once(' ').unwrap();
            let theirs;
            (theirs, rest) = after.split_at(length.parse().unwrap());
            let theirs = match theirs.contains(" isValid: false ") {
                true => &with_plain_nulls(theirs),
                false => theirs,
            };
            let agrees = if exception.is_empty() {
                ours == theirs
            } else {
                *exceptions.entry(exception).or_default() += 1;
                ours.starts_with(&theirs[..theirs.rfind('\n').unwrap()])
            };
            if !agrees {
                differences.push(format!(
                    "{arguments:?} {exception}{}",
                    contrast(ours, theirs)
                ));
            }
        }
        let count = differences.len();
        differences.truncate(20);
        assert!(count == 0, "{count} differ:\n{}", differences.join("\n"));
        let identical = self.0.len() - exceptions.values().sum::<usize>();
        // Written past the test runner's capture, so that it shows.
        let tally =
            format!("{subject}: {identical} dumps identical; the tool threw {exceptions:?}\n");
        std::io::stderr().write_all(tally.as_bytes()).unwrap();
        identical
    }
}

fn contrast(ours: &str, theirs: &str) -> String {
    let pairs = ours.split('\n').zip(theirs.split('\n'));
    let (ours, theirs) = { pairs }.find(|(a, b)| a != b).unwrap_or_default();
    format!("\n  kseg:  {ours:.400}\n  Kafka: {theirs:.400}")
}

/// The tool syncs each file that it reads, which is slow unless the file is in memory.
fn scratch_folder() -> TempDir {
    TempDir::new_in("/dev/shm")
        .or_else(|_| TempDir::new())
        .unwrap()
}

/// A damaged message of magic 0 or 1 may spell null with any negative size. `kseg` prints -1.
fn with_plain_nulls(dump: &str) -> String {
    let mut pieces = dump.split("Size: -");
    let first = pieces.next().unwrap().to_owned();
    pieces.fold(first, |text, piece| {
        text + "Size: -1" + piece.trim_start_matches(|c: char| c.is_ascii_digit())
    })
}

fn has_extension(path: &Path, extensions: &[&str]) -> bool {
    extensions.iter().any(|end| name_of(path).ends_with(end))
}

/// Compares every file below `folder` under every set of flags that bears on it.
fn compare_folder(subject: &str, folder: &Path) -> usize {
    let copy = scratch_folder();
    copy_tree(folder, copy.path());
    let mut files = files_below(copy.path());
    files.retain(|file| !file.iter().any(|part| part == "expected"));
    files.iter().for_each(|file| set_mtime(file, 1));
    let (logs, others): (Vec<&Path>, Vec<&Path>) = files
        .iter()
        .map(PathBuf::as_path)
        .partition(|file| has_extension(file, &[".log", ".checkpoint"]));
    let mut runs = Runs::default();
    LOG_FLAGS.iter().for_each(|flags| runs.add(flags, &logs));
    let (indexes, others): (Vec<&Path>, Vec<&Path>) = others
        .into_iter()
        .partition(|file| has_extension(file, &["index"]));
    for flags in INDEX_FLAGS {
        runs.add(flags, &indexes);
    }
    runs.add("", &others);
    for (topic, decoder) in DECODERS {
        let mut own = logs.clone();
        own.retain(|log| {
            let path = log.to_str().unwrap();
            path.replace("bootstrap.checkpoint", "__cluster_metadata")
                .contains(topic)
        });
        runs.add(decoder, &own);
        let outranked = "--cluster-metadata-decoder --share-group-state-decoder";
        let flags = format!("{outranked} {decoder} --skip-record-metadata");
        runs.add(&flags, &own);
    }
    runs.compare(subject)
}

/// Compares logs that are made here.
fn compare_logs(subject: &str, flags: &[&str], logs: impl IntoIterator<Item = Vec<u8>>) -> usize {
    let folder = scratch_folder();
    let write = |(number, log)| {
        let directory = folder.path().join(format!("t-{number}"));
        fs::create_dir(&directory).unwrap();
        let path = directory.join(log_name(0));
        fs::write(&path, log).unwrap();
        set_mtime(&path, 1);
        path
    };
    let files: Vec<_> = logs.into_iter().enumerate().map(write).collect();
    let files: Vec<_> = files.iter().map(PathBuf::as_path).collect();
    let mut runs = Runs::default();
    flags.iter().for_each(|flags| runs.add(flags, &files));
    runs.compare(subject)
}

#[test]
#[ignore = "needs Java and Maven; .ci/run runs it"]
fn testdata_is_dumped_as_the_tool_dumps_it() {
    assert!(compare_folder("testdata", &testdata()) > 1000);
}

#[test]
#[ignore = "needs Java and Maven; .ci/run runs it"]
fn the_shared_data_is_dumped_as_the_tool_dumps_it() {
    for name in ["corpus", "public-segments"] {
        if let Some(folder) = shared(name) {
            assert!(compare_folder(name, &folder) > 1000);
        }
    }
}

/// Every sequence of up to four of the bytes at which UTF-8's rules change, alone and
/// all in a row.
fn invalid_utf8() -> Vec<u8> {
    const EDGES: &[u8] = b"A\x80\x8f\x90\x9f\xa0\xbf\xc1\xc2\xe0\xe1\xed\xf0\xf1\xf4\xf5";
    let mut texts = vec![Vec::new()];
    for index in 0.. {
        let text: Vec<u8> = texts[index].clone();
        if text.len() == 4 {
            break;
        }
        texts.extend(EDGES.iter().map(|byte| [&text[..], &[*byte]].concat()));
    }
    texts.push(texts.concat());
    let record = |text: &Vec<u8>| TestRecord {
        timestamp: 1,
        key: Some(text.clone()),
        value: Some([b"\0\n", &text[..], "é€".as_bytes()].concat()),
        headers: vec![(text.clone(), None), (Vec::new(), None)],
    };
    let batch = TestBatch {
        records: texts.iter().map(record).collect(),
        ..Default::default()
    };
    batch.encode()
}

fn odd_batches() -> Vec<u8> {
    let mut unknown_control = TestBatch::new(0, &[5], b"?");
    unknown_control.attributes = CONTROL;
    unknown_control.records[0].key = Some(vec![0, 7, 0, 99, 1]);
    let mut nulls = TestBatch::new(1, &[-1, i64::MIN, i64::MAX], b"");
    nulls.records[0].value = None;
    nulls.records[1].key = Some(Vec::new());
    let mut wrapping = TestBatch::new(4, &[1, 2, 3], b"v")
        .transactional(7)
        .encode();
    wrapping[53..57].copy_from_slice(&(i32::MAX - 1).to_be_bytes());
    reseal(&mut wrapping);
    let empty = TestBatch::new(7, &[], b"");
    let abort = TestBatch::marker(8, 4, 7, false);
    [
        encode_all([unknown_control, nulls]),
        wrapping,
        encode_all([empty, abort]),
    ]
    .concat()
}

#[test]
#[ignore = "needs Java and Maven; .ci/run runs it"]
fn odd_records_are_dumped_as_the_tool_dumps_them() {
    let logs = [invalid_utf8(), odd_batches()];
    assert_eq!(compare_logs("odd records", &LOG_FLAGS[2..4], logs), 4);
}

/// The first two batches of a partition of `testdata/`.
fn start_of(partition: &str) -> Vec<u8> {
    let log = fs::read(testdata().join(partition).join(log_name(0))).unwrap();
    let second = Batches::from_slice(&log).nth(1).unwrap().unwrap().header();
    log[..(second.position() + second.size()) as usize].to_vec()
}

/// The wrapper's own checksum is right. Snappy keeps the first payload as it is.
fn wrapper_of_a_damaged_message() -> Vec<u8> {
    let mut log = start_of("legacy/data/v1-snappy-0");
    let size = Batches::from_slice(&log)
        .next()
        .unwrap()
        .unwrap()
        .header()
        .size();
    let word = log.windows(5).position(|word| word == b"event").unwrap();
    log[word] = b'E';
    let mut checksum = flate2::Crc::new();
    checksum.update(&log[16..size as usize]);
    log[12..16].copy_from_slice(&checksum.sum().to_be_bytes());
    log
}

#[test]
#[ignore = "needs Java and Maven; .ci/run runs it"]
fn damaged_logs_are_dumped_as_the_tool_dumps_them() {
    let originals = [
        odd_batches(),
        start_of("broker/data/codec-none-0"),
        start_of("broker/data/codec-lz4-0"),
        start_of("legacy/data/v0-none-0"),
        start_of("legacy/data/v1-none-0"),
    ];
    let mut logs = Vec::new();
    for log in &originals {
        for position in 0..log.len().min(250) {
            let mut flipped = log.clone();
            flipped[position] ^= 1 << (position * 5 % 8);
            logs.extend([flipped, log[..position].to_vec()]);
        }
        logs.extend([17, 18, 100].map(|zeros| [&log[..], &vec![0; zeros]].concat()));
    }
    logs.push(wrapper_of_a_damaged_message());
    assert!(compare_logs("damaged logs", &["", "--print-data-log"], logs) > 3000);
}
