//! Hostile sizes, and many threads.

use std::fs::File;
use std::io::Write;
use std::path::Path;
use std::process::Command;

use kafka_segment::audit::verify::{Code, verify};

use crate::fixture::*;
use crate::support::*;

/// Runs verify with 1 GiB of memory and 256 files, and gives the codes.
fn capped(path: &Path, threads: &str) -> Vec<String> {
    let mut command = Command::new("sh");
    command.args([
        "-c",
        r#"ulimit -d 1048576 && ulimit -n 256 && exec "$@""#,
        "sh",
    ]);
    command.arg(kseg_command().get_program());
    let ran = finish(
        command
            .args(["verify", "--json", "--threads", threads])
            .arg(path),
    );
    assert_eq!((ran.status, &*ran.stderr), (1, ""));
    let findings = ran.json()["findings"].as_array().unwrap().clone();
    (findings
        .iter()
        .map(|found| found["code"].as_str().unwrap().to_owned()))
    .collect()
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
    let bomb = |base| TestBatch::new(base, &[LONG_AGO], b"").encode_with(4, &zstd_bomb());
    let log: Vec<u8> = (0..66)
        .flat_map(bomb)
        .chain(batch(66, 1, b"after"))
        .collect();
    let fixture = Fixture::of_segments(&[(0, &log)]);
    for threads in ["1", "2", "64"] {
        assert_eq!(capped(&fixture.partition, threads), ["not-decoded"]);
    }
}

#[test]
fn lying_sizes_get_no_memory() {
    let batch_with =
        |codec, payload: &[u8]| TestBatch::new(0, &[LONG_AGO], b"").encode_with(codec, payload);
    let mut count = batch(0, 1, b"x");
    count[57..61].copy_from_slice(&i32::MAX.to_be_bytes());
    reseal(&mut count);
    let huge = [0xfe, 0xff, 0xff, 0xff, 0x07, 0, 0, 0];
    for liar in [batch_with(0, &huge), batch_with(2, &huge), count] {
        let fixture = Fixture::unindexed(&liar);
        for threads in ["1", "2", "64"] {
            assert_eq!(capped(&fixture.partition, threads), ["undecodable-batch"]);
        }
    }
    // The file is as long as the batch says, but sparse.
    let mut length = batch(0, 1, b"x");
    length[8..12].copy_from_slice(&(i32::MAX - 100).to_be_bytes());
    let fixture = Fixture::unindexed(&length);
    let file = File::options().write(true).open(fixture.log(0)).unwrap();
    file.set_len(i32::MAX as u64).unwrap();
    set_mtime(&fixture.log(0), LONG_AGO);
    for threads in ["1", "2", "64"] {
        assert_eq!(capped(&fixture.partition, threads), ["bad-framing"]);
    }
}

#[test]
fn large_batches_are_decoded_and_copied() {
    let inflating = TestBatch::new(2, &[LONG_AGO + 2], &vec![0; 5 << 20]);
    let mut gzip = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    gzip.write_all(&inflating.payload()).unwrap();
    let log = [
        batch(0, 2, &vec![1; 3 << 20]),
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
        let [one, two, many] = [1, 2, 64].map(|threads| {
            let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build();
            pool.unwrap().install(|| verify(&fixture.partition))
        });
        let blamed = places(&one).into_iter().map(|(_, bytes, _)| bytes);
        assert!(blamed.eq(headers.iter().skip(20).step_by(37).map(bytes_of)));
        assert!(codes(&one).contains(&Code::BadOffset) && one == two && one == many);
    }
}
