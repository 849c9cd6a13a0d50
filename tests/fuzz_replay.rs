//! Replays what the fuzz targets have found, through the checks that they use.
#![cfg(all(
    feature = "state",
    feature = "gzip",
    feature = "snappy",
    feature = "lz4",
    feature = "zstd"
))]

#[path = "../fuzz/src/checks/mod.rs"]
mod checks;

use std::fs;
use std::path::Path;

use kafka_segment::Codec;

#[test]
fn saved_findings_stay_fixed() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("fuzz/regressions");
    let mut replayed = 0;
    for entry in walkdir::WalkDir::new(root).min_depth(2) {
        let path = entry.unwrap().into_path();
        println!("replaying {}", path.display());
        let target = path.parent().and_then(Path::file_name).unwrap();
        let name = path.file_name().unwrap().to_str().unwrap();
        replay(target.to_str().unwrap(), name, &fs::read(&path).unwrap());
        replayed += 1;
    }
    assert!(replayed > 0);
}

fn replay(target: &str, name: &str, input: &[u8]) {
    match target {
        "log" => checks::log::check(input),
        "gzip" => payload(Codec::Gzip, name, input),
        "snappy" => payload(Codec::Snappy, name, input),
        "lz4" => payload(Codec::Lz4, name, input),
        "zstd" => payload(Codec::Zstd, name, input),
        "offset_index" => checks::index::check_offsets(input),
        "time_index" => checks::index::check_times(input),
        "small_files" => checks::small_files::check(input),
        "internal_records" => checks::internal_records::check(input),
        "saved_text" => checks::saved_text::check(input),
        "audit" => checks::audit::check(input),
        _ => panic!("{target} is not a fuzz target"),
    }
}

/// With no C library to ask, the file's name ends in the verdict: the CRC-32C of the
/// decompressed bytes, or `refused`.
fn payload(codec: Codec, name: &str, input: &[u8]) {
    let (magic, payload) = checks::codec::magic_and_payload(input);
    let verdict = match checks::codec::check(codec, magic, payload) {
        Ok(bytes) => format!("{:08x}", crc32c::crc32c(&bytes)),
        Err(_) => "refused".to_owned(),
    };
    assert_eq!(name.rsplit('.').next(), Some(&*verdict));
}
