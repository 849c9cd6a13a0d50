//! Hostile sizes, and many threads.

use std::fs::File;
use std::io::Write;
use std::path::Path;
use std::process::Command;

use kafka_segment::audit::verify::{Code, Report, verify};

use crate::fixture::*;
use crate::support::*;

const CAPPED: &str = "KAFKA_SEGMENT_TEST_CAPPED";

fn limited(limit: &str, program: impl AsRef<std::ffi::OsStr>) -> Command {
    let mut command = Command::new("sh");
    let script = format!(r#"ulimit {limit} 1048576 && ulimit -n 256 && exec "$@""#);
    command.args(["-c", &script, "sh"]).arg(program);
    command
}

/// Runs the calling test again with 1 GiB of memory and 256 files. `true` in that run.
fn is_capped() -> bool {
    if std::env::var_os(CAPPED).is_some() {
        return true;
    }
    let mut command = limited("-d", std::env::current_exe().unwrap());
    let ran = finish(
        command
            .env(CAPPED, "1")
            .args(["--exact", std::thread::current().name().unwrap()]),
    );
    assert!(
        ran.status == 0 && ran.stdout.contains("1 passed"),
        "{ran:?}"
    );
    false
}

fn verify_on(threads: usize, path: &Path) -> Report {
    let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build();
    pool.unwrap().install(|| verify(path))
}

fn assert_refused(path: &Path, expected: &[Code]) {
    for threads in [1, 2, 64] {
        assert_eq!(
            codes(&verify_on(threads, path)),
            expected,
            "{threads} threads"
        );
    }
}

/// A zstd frame of run-length blocks, which comes to 4 GiB.
fn zstd_bomb() -> Vec<u8> {
    let block = |is_last: u32| [&(128 << 13 | 2 | is_last).to_le_bytes()[..3], &[0]].concat();
    [
        vec![0x28, 0xb5, 0x2f, 0xfd, 0, 0x58],
        block(0).repeat(32_767),
        block(1),
    ]
    .concat()
}

#[test]
fn bombs_share_one_budget() {
    if !is_capped() {
        return;
    }
    let bomb = |base| TestBatch::new(base, &[LONG_AGO], b"").encode_with(4, &zstd_bomb());
    let log: Vec<u8> = (0..66)
        .flat_map(bomb)
        .chain(batch(66, 1, b"after"))
        .collect();
    let fixture = Fixture::of_segments(&[(0, &log)]);
    assert_refused(&fixture.partition, &[Code::NotDecoded]);
    let mut command = limited("-v", kseg_command().get_program());
    let ran = finish(
        command
            .args(["verify", "--threads", "2"])
            .arg(&fixture.partition),
    );
    assert!(
        ran.status == 1 && ran.stdout.contains("limit of 268435456 bytes"),
        "{ran:?}"
    );
}

#[test]
fn lying_sizes_get_no_memory() {
    if !is_capped() {
        return;
    }
    let batch_with =
        |codec, payload: &[u8]| TestBatch::new(0, &[LONG_AGO], b"").encode_with(codec, payload);
    let mut count = batch(0, 1, b"x");
    count[57..61].copy_from_slice(&i32::MAX.to_be_bytes());
    reseal(&mut count);
    let huge = [0xfe, 0xff, 0xff, 0xff, 0x07, 0, 0, 0];
    for liar in [batch_with(0, &huge), batch_with(2, &huge), count] {
        let fixture = Fixture::unindexed(&liar);
        assert_refused(&fixture.partition, &[Code::UndecodableBatch]);
    }
    // The file is as long as the batch says, but sparse.
    let mut length = batch(0, 1, b"x");
    length[8..12].copy_from_slice(&(i32::MAX - 100).to_be_bytes());
    let fixture = Fixture::unindexed(&length);
    let file = File::options().write(true).open(fixture.log(0)).unwrap();
    file.set_len(i32::MAX as u64).unwrap();
    set_mtime(&fixture.log(0), LONG_AGO);
    assert_refused(&fixture.partition, &[Code::BadFraming]);
}

#[test]
fn large_batches_are_decoded_and_copied() {
    let inflating = TestBatch::new(2, &[LONG_AGO + 2], &vec![0; 5 << 20]);
    let mut gzip = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    gzip.write_all(&inflating.payload()).unwrap();
    let log = [
        batch(0, 2, &vec![1; 9 << 20]),
        inflating.encode_with(1, &gzip.finish().unwrap()),
        batch(3, 1, b"x"),
    ];
    let fixture = Fixture::of_segments(&[(0, &log.concat())]);
    let report = fixture.verify();
    assert_eq!((codes(&report), report.totals.records), (vec![], 4));
    assert!(fixture.salvage().1.batches() == log);
}

#[test]
fn the_report_is_the_same_for_any_number_of_threads() {
    let mut random = noise(11);
    // Values that hold batches mislead the threads' guesses at where a batch starts.
    let decoys = dense(100..140, b"decoy");
    let mut value = || {
        if random().is_multiple_of(4) {
            decoys.clone()
        } else {
            vec![3; random() as usize % 9000]
        }
    };
    let log: Vec<u8> = (0..1500).flat_map(|n| batch(n * 2, 2, &value())).collect();
    for fixture in [Fixture::of_segments(&[(0, &log)]), Fixture::unindexed(&log)] {
        let headers = fixture.headers(0);
        fixture.edit(&fixture.log(0), |log| {
            for (turn, header) in headers.iter().skip(20).step_by(37).enumerate() {
                log[header.position() as usize + [6, 9, 16, 70][turn % 4]] ^= 0x10;
            }
        });
        let [one, two, many] = [1, 2, 64].map(|threads| verify_on(threads, &fixture.partition));
        let blamed = places(&one).into_iter().map(|(_, bytes, _)| bytes);
        assert!(blamed.eq(headers.iter().skip(20).step_by(37).map(bytes_of)));
        assert!(codes(&one).contains(&Code::BadOffset) && one == two && one == many);
    }
}
