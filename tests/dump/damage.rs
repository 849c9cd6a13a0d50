//! Damage is shown as the tool shows it, and sets the exit status.

use std::fs;
use std::path::Path;

use rustix::fs::{FlockOperation, fcntl_lock};
use tempfile::TempDir;

use crate::dump;
use crate::support::{
    Case, Ran, TestBatch, children, encode_all, finish, kseg_command, reseal, set_mtime,
    write_segment,
};

const LOG: &str = "00000000000000000000.log";
const INDEX: &str = "00000000000000000000.index";
const TIME_INDEX: &str = "00000000000000000000.timeindex";
/// The size of each batch of [`batches`].
const SIZE: usize = 5070;

fn batches(offsets: &[i64]) -> Vec<u8> {
    let batch = |&offset| TestBatch::new(offset, &[1000 + offset], &[b'v'; 5000]);
    encode_all(offsets.iter().map(batch))
}

/// Dumps `files` of a segment of three batches, after `change` has been made to its directory.
fn dump_changed(files: &str, change: impl FnOnce(&Path)) -> Ran {
    let root = TempDir::new().unwrap();
    let partition = root.path().join("t-0");
    write_segment(&partition, 0, &batches(&[0, 1, 2]));
    change(&partition);
    let before = children(&partition);
    before.iter().for_each(|file| set_mtime(file, 1));
    let ran = dump(&partition, &format!("--files {files}"));
    assert_eq!(children(&partition), before, "nothing is created");
    ran
}

fn edit(name: &str, change: impl FnOnce(&mut Vec<u8>)) -> impl FnOnce(&Path) {
    move |partition| {
        let mut bytes = fs::read(partition.join(name)).unwrap();
        change(&mut bytes);
        fs::write(partition.join(name), bytes).unwrap();
    }
}

fn validity(ran: &Ran) -> Vec<&str> {
    let lines = ran.stdout.lines();
    lines
        .filter_map(|line| Some(line.split_once(" isvalid: ")?.1))
        .collect()
}

#[track_caller]
fn assert_complaint(ran: &Ran, status: i32, words: &str) {
    assert_eq!(ran.status, status, "{}", ran.stderr);
    assert!(ran.stderr.contains(words), "{}", ran.stderr);
}

#[test]
fn a_wrong_checksum_is_printed_and_passed() {
    let change = edit(LOG, |log| log[SIZE + 100] = b'!');
    let ran = dump_changed(&format!("{LOG} --print-data-log"), change);
    assert_eq!(validity(&ran), ["true", "false", "true"]);
    assert!(ran.stdout.contains("v!v"));
    assert_complaint(&ran, 1, &format!("{LOG} at byte {SIZE}: corrupt data"));
}

#[test]
fn a_batch_that_cannot_be_decoded_does_not_hide_the_next() {
    let change = edit(LOG, |log| {
        log[22] = 7;
        reseal(&mut log[..SIZE]);
    });
    let ran = dump_changed(LOG, change);
    assert_eq!(validity(&ran), ["true"; 3]);
    assert!(ran.stdout.contains("compresscodec: unknown"));
    assert_complaint(&ran, 1, "unknown codec 7");
}

#[test]
fn a_torn_tail_is_damage_unless_max_bytes_ends_before_it() {
    let tear = || edit(LOG, |log| log.truncate(2 * SIZE + 40));
    let ran = dump_changed(LOG, tear());
    assert!(
        ran.stdout
            .ends_with(&format!("Found 40 invalid bytes at the end of {LOG}\n"))
    );
    assert_complaint(&ran, 1, "torn tail");
    for (limit, count) in [(2 * SIZE - 1, 1), (2 * SIZE, 2), (2 * SIZE + 30, 2)] {
        let ran = dump_changed(&format!("{LOG} --max-bytes {limit}"), tear());
        assert_eq!(
            (ran.status, validity(&ran).len(), &*ran.stderr),
            (0, count, "")
        );
        assert!(!ran.stdout.contains("Found"));
    }
}

#[test]
fn an_append_in_progress_is_printed_as_the_tool_does_but_is_no_damage() {
    let mut lock = None;
    let ran = dump_changed(LOG, |partition| {
        edit(LOG, |log| log.truncate(2 * SIZE + 40))(partition);
        let file = fs::File::create(partition.with_file_name(".lock")).unwrap();
        fcntl_lock(lock.insert(file), FlockOperation::LockExclusive).unwrap();
    });
    assert!(ran.stdout.contains("\nFound 40 invalid bytes"));
    assert_eq!((ran.status, &*ran.stderr), (0, ""));
}

#[test]
fn a_huge_batch_with_a_wrong_checksum_is_printed_without_its_records() {
    const LENGTH: usize = 33 << 20;
    let change = edit(LOG, |log| {
        log[8..12].copy_from_slice(&(LENGTH as u32 - 12).to_be_bytes());
        log.resize(LENGTH, 0);
        log.extend(batches(&[7]));
    });
    let ran = dump_changed(&format!("{LOG} --deep-iteration"), change);
    assert_eq!(validity(&ran), ["false", "true"]);
    assert_eq!(ran.stdout.matches("| offset").count(), 1);
    assert_complaint(&ran, 1, "at byte 0: not all records could be shown");
}

#[test]
fn zeros_are_padding_only_beside_preallocated_indexes() {
    let pad = |name| edit(name, |bytes| bytes.resize(24_000, 0));
    let ran = dump_changed(LOG, pad(LOG));
    assert_eq!(validity(&ran).len(), 3);
    assert_complaint(&ran, 1, "zero tail");

    let padded = dump_changed(LOG, |partition| {
        for name in [LOG, INDEX, TIME_INDEX] {
            pad(name)(partition);
        }
    });
    assert_eq!((padded.status, &*padded.stderr), (0, ""));
    assert_eq!(padded.stdout, ran.stdout);
}

#[test]
fn a_gap_is_listed_but_is_no_damage() {
    let change = edit(LOG, |log| *log = batches(&[3, 4, 9]));
    let ran = dump_changed(&format!("{LOG} --deep-iteration"), change);
    assert_complaint(&ran, 0, &format!("{LOG}\n  4 is followed by 9\n"));
    assert_eq!(ran.stderr.lines().count(), 2);
}

#[test]
fn a_flipped_offset_is_damage_although_the_checksum_holds() {
    let ran = dump_changed(LOG, edit(LOG, |log| log[SIZE + 6] ^= 1));
    assert_eq!(validity(&ran), ["true"; 3]);
    assert_complaint(&ran, 1, &format!("{LOG} at byte {SIZE}: "));
}

#[test]
fn an_index_that_contradicts_its_log_is_printed_and_reported() {
    let ran = dump_changed(INDEX, edit(INDEX, |index| index[7] += 1));
    assert!(
        ran.stdout
            .ends_with("offset: 1 position: 5071\noffset: 2 position: 10140\n")
    );
    assert_complaint(&ran, 1, INDEX);

    let change = edit(TIME_INDEX, |index| index[18] ^= 4);
    let ran = dump_changed(&format!("{TIME_INDEX} --verify-index-only"), change);
    assert_eq!(ran.stdout, format!("Dumping {TIME_INDEX}\n"));
    assert_complaint(&ran, 1, TIME_INDEX);

    let change = edit(INDEX, |index| index.truncate(13));
    let ran = dump_changed(&format!("{INDEX} --index-sanity-check"), change);
    assert_eq!(ran.stdout, format!("Dumping {INDEX}\n"));
    assert_complaint(&ran, 1, INDEX);
}

#[test]
fn among_many_indexes_only_the_damaged_one_fails() {
    let root = TempDir::new().unwrap();
    let logs = [0, 3, 6, 9]
        .map(|base| write_segment(root.path(), base, &batches(&[base, base + 1, base + 2])));
    let indexes = logs.map(|log| ["index", "timeindex"].map(|kind| log.with_extension(kind)));
    fs::write(&indexes[2][0], [1; 13]).unwrap();
    let ran = finish(
        kseg_command()
            .args(["dump", "--index-sanity-check", "--files"])
            .args(indexes.as_flattened()),
    );
    assert_eq!(ran.stdout.matches("passed sanity check").count(), 7);
    assert_eq!(ran.stderr.lines().count(), 1);
    assert_complaint(&ran, 1, "06.index at byte 0");
}

#[test]
fn a_missing_file_is_not_created_and_the_others_are_dumped() {
    let remove = |partition: &Path| fs::remove_file(partition.join(INDEX)).unwrap();
    let files = format!("{INDEX},00000000000000000000.txnindex,copy.log,{TIME_INDEX},{LOG}");
    let ran = dump_changed(&files, remove);
    assert!(ran.stdout.contains("timestamp: 1002 offset: 2\n"));
    assert_eq!(validity(&ran).len(), 3);
    assert_complaint(&ran, 2, &format!("{INDEX}: No such file"));
    assert_complaint(&ran, 2, ".txnindex: No such file");
    assert_complaint(
        &ran,
        2,
        "copy.log: the name must be the segment's base offset",
    );
}

#[test]
fn a_damaged_producer_snapshot_is_reported() {
    for name in ["00000000000000000003.snapshot", "copy.snapshot"] {
        let write = |partition: &Path| {
            fs::write(partition.join(name), [0, 1, 9, 9, 9, 9, 0, 0, 0, 0]).unwrap();
        };
        let ran = dump_changed(name, write);
        assert_eq!(ran.stdout, format!("Dumping {name}\n"));
        assert_complaint(&ran, 1, "checksum");
    }
}

#[test]
fn the_wrong_decoder_is_reported_once() {
    let ran = dump_changed(&format!("{LOG} --offsets-decoder"), |_| {});
    assert_eq!(ran.stdout.matches("headerKeys: []\n").count(), 3);
    assert_complaint(
        &ran,
        1,
        "3 record(s) could not be decoded, the first at offset 0",
    );
}

#[test]
fn the_damaged_files_of_the_corpus_give_status_1() {
    for case in Case::all().filter(|case| !case.json["damage"].is_null()) {
        let damage = &case.json["damage"];
        let files = damage["files"].as_array().cloned();
        for file in files.unwrap_or_else(|| vec![damage["file"].clone()]) {
            let file = file.as_str().unwrap();
            let status = if case.data().join(file).exists() {
                1
            } else {
                2
            };
            assert_complaint(
                &dump(&case.data(), &format!("--files {file}")),
                status,
                file,
            );
        }
    }
}
