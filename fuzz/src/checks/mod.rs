//! What must hold for any input. Each `check` panics if it does not.
//!
//! `tests/fuzz_replay.rs` compiles this module too, so it must need no C library.

pub mod audit;
pub mod codec;
pub mod index;
pub mod internal_records;
pub mod log;
mod plain_records;
pub mod saved_text;
pub mod small_files;

use std::fs::File;
use std::io::Write;
use std::path::Path;
use std::time::{Duration, UNIX_EPOCH};

/// Splits off the first byte, which holds a target's options.
fn options_and_rest(input: &[u8]) -> (u8, &[u8]) {
    input
        .split_first()
        .map_or((0, input), |(options, rest)| (*options, rest))
}

/// Gives every whole batch a right checksum, so that changed bytes reach the parsers behind it.
fn resealed(log: &[u8]) -> Vec<u8> {
    let mut log = log.to_vec();
    let mut rest = &mut log[..];
    while let Some(&[.., a, b, c, d]) = rest.first_chunk::<12>() {
        let size = 12 + u32::from_be_bytes([a, b, c, d]) as usize;
        let Some(batch) = rest.split_off_mut(..size).filter(|_| size > 21) else {
            break;
        };
        if batch[16] == 2 {
            let checksum = crc32c::crc32c(&batch[21..]);
            batch[17..21].copy_from_slice(&checksum.to_be_bytes());
        } else {
            let mut checksum = flate2::Crc::new();
            checksum.update(&batch[16..]);
            batch[12..16].copy_from_slice(&checksum.sum().to_be_bytes());
        }
    }
    log
}

fn reseal_snapshot(snapshot: &mut [u8]) {
    if let Some((head, covered)) = snapshot.split_at_mut_checked(6) {
        head[2..].copy_from_slice(&crc32c::crc32c(covered).to_be_bytes());
    }
}

/// Writes a file with an old time, so that no reader waits for a torn tail to grow.
fn write_settled(path: &Path, bytes: &[u8]) {
    let mut file = File::create(path).unwrap();
    file.write_all(bytes).unwrap();
    let written = UNIX_EPOCH + Duration::from_secs(1_700_000_000);
    file.set_modified(written).unwrap();
}
