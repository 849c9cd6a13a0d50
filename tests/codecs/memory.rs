//! Memory follows the limit and the real bytes, never what a payload claims.

use kafka_segment::{Codec, ErrorKind, Scratch};

use crate::heap::peak_of;
use crate::payloads::ZstdBlock::{Compressed, Raw, Run};
use crate::payloads::*;

const LIMIT: usize = 1 << 20;
/// A decoder's own tables, and the old buffer while the new one is made.
const OVERHEAD: usize = 1 << 20;
const GIB: usize = 1 << 30;
/// Two sequences of a literal and 131,074 copies of it: twice what a zstd block may make.
const TWO_LONG_MATCHES: &[u8] = b"\x10ab\x02\x54\x01\x00\x34\xff\xff\xff\xff\x01";

/// The error, and the most bytes that were allocated at any time.
fn refusal(codec: Codec, payload: &[u8], limit: usize) -> (ErrorKind, usize) {
    peak_of(|| decompress(codec, payload, limit).err().unwrap())
}

#[test]
fn bombs_stop_at_the_limit() {
    let zeros = vec![0; 2 * LIMIT];
    let runs = vec![Run(0, 128 << 10); GIB >> 17];
    for (codec, bomb) in [
        (Codec::Gzip, gzip(&zeros).repeat(512)),
        (Codec::Snappy, xerial(&zeros).repeat(64)),
        (Codec::Snappy, snappy(&zeros)),
        (
            Codec::Lz4,
            lz4_frame(&[0x60, 0x70], &lz4_block(&zeros).repeat(512)),
        ),
        (Codec::Zstd, zstd_frame(&[0, 17 << 3], &runs)),
        (Codec::Zstd, zstd_frame(&zstd_sized(GIB as u64), &runs)),
        (
            Codec::Zstd,
            zstd_frame(ZSTD_UNSIZED, &runs[..1]).repeat(runs.len()),
        ),
    ] {
        let (error, memory) = refusal(codec, &bomb, LIMIT);
        assert!(
            matches!(error, ErrorKind::LimitExceeded { limit: LIMIT }),
            "{codec}: {error}"
        );
        assert!(memory <= LIMIT + OVERHEAD, "{codec} took {memory} bytes");
    }
}

#[test]
fn lying_sizes_are_damage_and_get_no_memory() {
    let (member, runs) = (gzip(b"one"), vec![Run(0, 128 << 10); GIB >> 17]);
    let claims_128_mib = b"\x80\x80\x80\x40\x08one";
    for (codec, lie) in [
        (Codec::Gzip, with_flipped(&member, member.len() - 1, 0x08)),
        (Codec::Snappy, claims_128_mib.to_vec()),
        (
            Codec::Snappy,
            [XERIAL_HEADER, &xerial_chunk(claims_128_mib)].concat(),
        ),
        (Codec::Snappy, with_flipped(&xerial(b"one"), 16, 0x08)),
        (Codec::Lz4, lz4_frame(&[0x60, 0x70], b"\0\0\0\x88one")),
        (
            Codec::Zstd,
            zstd_frame(&zstd_sized(128 << 20), &[Raw(b"one")]),
        ),
        (
            Codec::Zstd,
            zstd_frame(&zstd_sized(u64::MAX >> 1), &[Raw(b"one")]),
        ),
        (
            Codec::Zstd,
            zstd_frame(&[0, 7 << 3], &[Compressed(TWO_LONG_MATCHES)]),
        ),
        (Codec::Zstd, zstd_frame(&zstd_sized(1), &runs)),
        (Codec::Zstd, zstd_frame(&zstd_sized(0), &runs)),
    ] {
        let (error, memory) = refusal(codec, &lie, Scratch::DEFAULT_LIMIT);
        assert!(
            matches!(error, ErrorKind::Decompression { .. }),
            "{codec}: {error}"
        );
        assert!(memory <= OVERHEAD, "{codec} took {memory} bytes: {error}");
    }
}

#[test]
fn a_zstd_window_gets_no_memory() {
    let frame = zstd_frame(&[0, 21 << 3], &[Raw(b"one"), Raw(b"two")]);
    let (bytes, memory) = peak_of(|| decompress(Codec::Zstd, &frame, LIMIT).unwrap());
    assert_eq!(bytes, b"onetwo");
    assert!(memory <= OVERHEAD, "{memory} bytes");
}

#[test]
fn nothing_is_allocated_after_warm_up() {
    let mut payloads = Vec::from(CODECS.map(|codec| (codec, long_payload(codec))));
    payloads.extend([
        (Codec::Gzip, gzip_with_fields(b"one").repeat(2)),
        (Codec::Snappy, snappy(b"one")),
        (Codec::Lz4, LZ4_CHECKED.to_vec()),
        (Codec::Zstd, ZSTD_ONE_BLOCK.to_vec()),
        (Codec::Zstd, ZSTD_CHECKED.to_vec()),
    ]);
    let mut scratch = Scratch::new();
    let mut allocated = || -> Vec<usize> {
        let bytes = |(codec, payload): &(Codec, Vec<u8>)| {
            peak_of(|| assert!(scratch.decompress(*codec, 2, payload).is_ok())).1
        };
        payloads.iter().map(bytes).collect()
    };
    assert!(allocated().iter().sum::<usize>() > 0);
    // A zstd decoder sizes its block buffers when it meets its second frame.
    allocated();
    assert_eq!(allocated(), vec![0; payloads.len()]);
}
