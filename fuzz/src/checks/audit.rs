//! Verify notices what a reader trips over, and salvage makes a sound partition of real batches.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use kafka_segment::audit::Severity;
use kafka_segment::audit::salvage::{Salvaged, salvage};
use kafka_segment::audit::verify::verify;
use kafka_segment::retention::Policy;
use kafka_segment::{Partition, Result, Scratch};

/// A partition's files, by name.
type Files = BTreeMap<PathBuf, Vec<u8>>;

static PARTITIONS: LazyLock<[Files; 6]> = LazyLock::new(|| {
    [
        "broker/data/invoices-0",
        "broker/data/compacted-0",
        "broker/data/codec-lz4-0",
        "broker/data/trimmed-0",
        "legacy/data/mixed-magic-0",
        "legacy/data/v1-snappy-0",
    ]
    .map(real_partition)
});

fn real_partition(name: &str) -> Files {
    let packages = Path::new(env!("CARGO_MANIFEST_DIR")).ancestors();
    let mut places = packages.map(|package| package.join("testdata").join(name));
    let entries = places.find_map(|place| place.read_dir().ok()).unwrap();
    entries
        .map(|entry| entry.unwrap())
        .map(|entry| (entry.file_name().into(), fs::read(entry.path()).unwrap()))
        .collect()
}

fn is_log(name: &Path) -> bool {
    name.extension().is_some_and(|extension| extension == "log")
}

/// The first byte chooses a real partition. Edits of its files follow: see [`edit`].
pub fn check(input: &[u8]) {
    let (choice, mut edits) = super::options_and_rest(input);
    let real = &PARTITIONS[usize::from(choice) % PARTITIONS.len()];
    let mut files = real.clone();
    for _ in 0..16 {
        edit(&mut files, &mut edits);
    }
    let place = tempfile::tempdir().unwrap();
    let [source, copy] = ["source/t-0", "copy/t-0"].map(|name| place.path().join(name));
    fs::create_dir_all(&source).unwrap();
    for (name, bytes) in &files {
        super::write_settled(&source.join(name), bytes);
    }
    let partition = Partition::open(&source).unwrap();
    if partition.segments().is_empty() {
        return;
    }

    let report = verify(&source);
    assert!(report.is_complete(), "{report:#?}");
    assert!(files != *real || report.is_sound(), "{report:#?}");
    let ranges = report.findings.iter().flat_map(|found| &found.detail.bytes);
    assert!(ranges.into_iter().all(|bytes| bytes.start <= bytes.end));
    let (read, asked) = (read_all(&partition), ask_everything(&partition));
    assert!(
        read.is_ok() && asked.is_ok() || !report.is_sound(),
        "verify misses {read:?} {asked:?}"
    );

    let salvaged = salvage(&source, &copy).unwrap();
    assert!(
        salvaged.is_lossless() || !report.is_sound(),
        "verify misses {salvaged:#?}"
    );
    check_copy(&copy, &salvaged, &files);
}

/// Applies one edit: its kind, a file, a position of two bytes, a length and that many bytes.
fn edit(files: &mut Files, edits: &mut &[u8]) -> Option<()> {
    let (&[kind, file, low, high, length], rest) = edits.split_first_chunk()?;
    let (bytes, rest) = rest.split_at(rest.len().min(usize::from(length % 16)));
    *edits = rest;
    let name = files
        .keys()
        .nth(usize::from(file).checked_rem(files.len())?)?
        .clone();
    let mut content = files.remove(&name)?;
    let at = usize::from(u16::from_le_bytes([low, high])) % (content.len() + 1);
    let span = at..content.len().min(at + usize::from(length));
    match kind % 8 {
        0 | 1 => content[at..]
            .iter_mut()
            .zip(bytes)
            .for_each(|(old, new)| *old = *new),
        2 => content[span].fill(0),
        3 => drop(content.drain(span)),
        4 => content.resize(at + usize::from(length), 0),
        5 => drop(content.splice(at..at, content[span].to_vec())),
        6 => content.extend(
            files
                .values()
                .nth(usize::from(length) % files.len().max(1))?,
        ),
        _ => return Some(()),
    }
    if kind % 8 == 1 {
        content = resealed(&name, content);
    }
    files.insert(name, content);
    Some(())
}

fn resealed(name: &Path, mut content: Vec<u8>) -> Vec<u8> {
    if is_log(name) {
        return super::resealed(&content);
    }
    if name
        .extension()
        .is_some_and(|extension| extension == "snapshot")
    {
        super::reseal_snapshot(&mut content);
    }
    content
}

/// The number of batches.
fn read_all(partition: &Partition) -> Result<u64> {
    let (mut scratch, mut batches) = (Scratch::new(), 0);
    partition.batches().lend(|batch| {
        batches += 1;
        batch
            .records(&mut scratch)?
            .try_for_each(|record| record.map(drop))
    })?;
    Ok(batches)
}

fn ask_everything(partition: &Partition) -> Result<()> {
    let policy = Policy::delete()
        .with_retention_ms(1000)
        .with_retention_bytes(1000);
    let answers = [
        partition.retention_eligible(&policy, 1 << 41).map(drop),
        partition.find_time(1 << 40).map(drop),
        partition.open_transactions().map(drop),
        partition
            .read_committed()
            .and_then(|mut walk| walk.try_for_each(|batch| batch.map(drop))),
    ];
    answers.into_iter().collect()
}

fn check_copy(copy: &Path, salvaged: &Salvaged, source: &Files) {
    let report = verify(copy);
    let is_error = |found: &&kafka_segment::audit::Finding<_>| found.severity == Severity::Error;
    assert_eq!(report.findings.iter().find(is_error), None, "{salvaged:#?}");

    let partition = Partition::open(copy).unwrap();
    let restored = &salvaged.restored_markers;
    assert_eq!(
        read_all(&partition).unwrap(),
        salvaged.batches + restored.len() as u64
    );
    let mut next_offset = 0;
    for batch in partition.batches().map(Result::unwrap) {
        let (header, bytes) = (batch.header(), batch.as_bytes());
        assert!(header.base_offset().unwrap_or(header.last_offset()) >= next_offset);
        next_offset = header.next_offset();
        let mut logs = source.iter().filter(|(name, _)| is_log(name));
        let is_copied = logs.any(|(_, log)| {
            log.windows(bytes.len())
                .any(|part| part[..8] == bytes[..8] && part == bytes)
        });
        let is_restored = restored
            .iter()
            .any(|marker| marker.offset == header.last_offset());
        assert!(is_copied || is_restored, "{header:?} is made up");
    }
    assert!(next_offset <= salvaged.log_end_offset);
}
