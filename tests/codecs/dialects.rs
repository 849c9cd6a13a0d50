//! What is accepted and what is refused. The same table is put to Kafka's own classes.

use kafka_segment::{Codec, ErrorKind, Scratch};

use crate::payloads::ZstdBlock::{Raw, Run};
use crate::payloads::*;
use crate::support::kafka;

/// A name, a payload, and its bytes unless it is refused.
type Case = (&'static str, Vec<u8>, Option<Vec<u8>>);

fn accepted(name: &'static str, parts: &[&[u8]], bytes: &[u8]) -> Case {
    (name, parts.concat(), Some(bytes.to_vec()))
}

fn refused(name: &'static str, parts: &[&[u8]]) -> Case {
    (name, parts.concat(), None)
}

fn gzip_cases() -> Vec<Case> {
    let (one, two, long) = (gzip(b"one"), gzip_with_fields(b"two"), gzip(&long_text()));
    let members = [b"one", &long_text()[..], b"two"].concat();
    let flipped = |position| with_flipped(&two, position, 1);
    vec![
        accepted(
            "several members",
            &[&one, &long, &gzip(b""), &two],
            &members,
        ),
        accepted("reserved flags", &[&with_flipped(&one, 3, 0xe0)], b"one"),
        accepted("trailing zeros", &[&one, &[0; 40]], b"one"),
        accepted("member after junk", &[&one, b"x", &two], b"one"),
        accepted("second header cut", &[&one, &two[..15]], b"one"),
        accepted("second header's checksum", &[&one, &flipped(19)], b"one"),
        refused("first header's checksum", &[&flipped(19)]),
        refused("second body cut", &[&one, &two[..22]]),
        refused("second checksum", &[&one, &flipped(two.len() - 8)]),
        refused("length", &[&flipped(two.len() - 1)]),
        refused("trailer cut", &[&one[..one.len() - 1]]),
        refused("nothing", &[]),
    ]
}

fn snappy_cases() -> Vec<Case> {
    let (one, long) = (xerial(b"one"), long_text());
    vec![
        accepted("raw", &[&snappy(&long)], &long),
        accepted("raw, shorter than a header", &[&snappy(b"one")], b"one"),
        accepted("several chunks", &[&xerial(&long)], &long),
        accepted("repeated header", &[&one, XERIAL_HEADER, &one], b"oneone"),
        accepted("empty chunk", &[&one, &xerial_chunk(&snappy(b""))], b"one"),
        accepted("three trailing bytes", &[&one, b"abc"], b"one"),
        accepted("first version 0", &[&with_flipped(&one, 11, 1)], b"one"),
        refused("four trailing bytes", &[&one, b"\0\0\0\x01"]),
        refused("chunk of no bytes", &[&one, &[0; 4]]),
        refused("chunk cut", &[&one[..one.len() - 1]]),
        refused("repeated header cut", &[&one, &XERIAL_HEADER[..12]]),
        refused("raw with trailing bytes", &[&snappy(b"one"), b"\0x"]),
        refused("official frame format", &[b"\xff\x06\0\0sNaPpY"]),
        refused("nothing", &[]),
    ]
}

/// The header checksum of old writers, which also covered the magic number.
fn lz4_of_magic_0() -> Vec<u8> {
    let checksum = (twox_hash::XxHash32::oneshot(0, &LZ4_PLAIN[..6]) >> 8) as u8;
    [&LZ4_PLAIN[..6], &[checksum], &LZ4_PLAIN[7..]].concat()
}

fn lz4_cases() -> Vec<Case> {
    let (long, stored, end) = (long_text(), lz4_stored(b"one"), LZ4_CHECKED.len());
    let mixed = [stored.clone(), lz4_block(b"two")].concat();
    let (plain, oversized) = (&[0x60, 0x40], [7; (64 << 10) + 1]);
    let wrong_size = b"\x68\x40\xff\xff\xff\xff\xff\xff\xff\x7f";
    vec![
        accepted("plain", &[LZ4_PLAIN], &long),
        accepted("size and checksums", &[LZ4_CHECKED], &long),
        accepted("stored block", &[&lz4_frame(plain, &mixed)], b"onetwo"),
        accepted("second frame", &[LZ4_PLAIN, LZ4_PLAIN], &long),
        accepted("content size", &[&lz4_frame(wrong_size, &stored)], b"one"),
        accepted(
            "content checksum",
            &[&with_flipped(LZ4_CHECKED, end - 1, 1)],
            &long,
        ),
        refused("content checksum cut", &[&LZ4_CHECKED[..end - 1]]),
        refused("block checksum", &[&with_flipped(LZ4_CHECKED, end - 9, 1)]),
        refused("header checksum of magic 0", &[&lz4_of_magic_0()]),
        refused("no end mark", &[&LZ4_PLAIN[..LZ4_PLAIN.len() - 4]]),
        refused("linked blocks", &[LZ4_LINKED]),
        refused("reserved flag", &[&lz4_frame(&[0x62, 0x40], &stored)]),
        refused("version 2", &[&lz4_frame(&[0xa0, 0x40], &stored)]),
        refused("block size code 3", &[&lz4_frame(&[0x60, 0x30], &stored)]),
        refused(
            "stored block too large",
            &[&lz4_frame(plain, &lz4_stored(&oversized))],
        ),
        refused(
            "block too large",
            &[&lz4_frame(plain, &lz4_block(&oversized))],
        ),
        refused("skippable frame", &[b"\x50\x2a\x4d\x18\0\0\0\0", LZ4_PLAIN]),
        refused("nothing", &[]),
    ]
}

fn zstd_cases() -> Vec<Case> {
    let (long, skippable) = (long_text(), b"\x5a\x2a\x4d\x18\x03\0\0\0abc");
    let one = |header: &[u8]| zstd_frame(header, &[Raw(b"one")]);
    let empty = zstd_frame(&zstd_sized(0), &[Raw(b"")]);
    let frames = [&long, &b"one"[..], &long].concat();
    let last = ZSTD_CHECKED.len() - 1;
    vec![
        accepted("stream", &[ZSTD_STREAM], &long),
        accepted("size and checksum", &[ZSTD_CHECKED], &long),
        accepted(
            "several frames",
            &[ZSTD_STREAM, &empty, &one(ZSTD_UNSIZED), ZSTD_CHECKED],
            &frames,
        ),
        accepted(
            "skippable frames",
            &[skippable, ZSTD_STREAM, skippable],
            &long,
        ),
        accepted("window of 128 MiB", &[&one(&[0, 17 << 3])], b"one"),
        refused(
            "block above its window",
            &[&zstd_frame(&[0, 0], &[Run(7, 1025)])],
        ),
        refused("dictionary", &[&one(&[1, 11 << 3, 9])]),
        refused("checksum", &[&with_flipped(ZSTD_CHECKED, last, 1)]),
        refused("size 0", &[&one(&zstd_sized(0))]),
        refused("size too small", &[&one(&zstd_sized(2))]),
        refused("size too large", &[&one(&zstd_sized(4))]),
        refused("trailing bytes", &[ZSTD_STREAM, b"trailing"]),
        refused("frame cut", &[&ZSTD_STREAM[..ZSTD_STREAM.len() - 1]]),
    ]
}

fn all_cases() -> impl Iterator<Item = (Codec, i8, Case)> {
    let old_lz4 = || accepted("old header checksum", &[&lz4_of_magic_0()], &long_text());
    let tables = [
        (Codec::Gzip, 2, gzip_cases()),
        (Codec::Snappy, 2, snappy_cases()),
        (Codec::Lz4, 2, lz4_cases()),
        (Codec::Lz4, 1, lz4_cases()),
        (
            Codec::Lz4,
            0,
            vec![old_lz4(), accepted("plain", &[LZ4_PLAIN], &long_text())],
        ),
        (Codec::Zstd, 2, zstd_cases()),
    ];
    tables
        .into_iter()
        .flat_map(|(codec, magic, cases)| cases.into_iter().map(move |case| (codec, magic, case)))
}

#[test]
fn each_dialect_is_read_and_each_fault_refused() {
    let mut reused = Scratch::new();
    for (codec, magic, (name, payload, expected)) in all_cases() {
        for scratch in [&mut Scratch::new(), &mut reused] {
            let bytes = match scratch.decompress(codec, magic, &payload) {
                Ok(bytes) => Some(bytes),
                Err(ErrorKind::Decompression { codec: named, .. }) if named == codec => None,
                Err(other) => panic!("{codec}, {name}: {other}"),
            };
            assert!(bytes == expected.as_deref(), "{codec}, {name}");
        }
    }
}

#[test]
#[ignore = "needs Java and Maven; .ci/run runs it"]
fn kafka_gives_the_same_verdicts() {
    let directory = tempfile::tempdir().unwrap();
    let (mut paths, mut expected) = (Vec::new(), Vec::new());
    for (codec, magic, (name, payload, bytes)) in all_cases() {
        let path = directory.path().join(format!("{codec}.{magic}.{name}"));
        std::fs::write(&path, payload).unwrap();
        paths.push(path.to_str().unwrap().to_owned());
        let verdict = bytes.map_or("refused".into(), |bytes| crc32c::crc32c(&bytes).to_string());
        expected.push(format!("{codec}.{magic}.{name}: {verdict}"));
    }
    let paths: Vec<&str> = paths.iter().map(String::as_str).collect();
    let printed = kafka::run("Decompress", &paths);
    assert_eq!(printed.lines().count(), expected.len());
    let differences = printed
        .lines()
        .zip(&expected)
        .filter(|(kafka, ours)| kafka != ours);
    assert_eq!(differences.collect::<Vec<_>>(), []);
}
