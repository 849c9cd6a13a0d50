//! The limit is exact, and running out of room is never taken for damage.

use kafka_segment::{Batches, Codec, ErrorKind, Scratch};

use crate::payloads::ZstdBlock::{Compressed, Raw, Run};
use crate::payloads::*;
use crate::support::TestBatch;

const FIRST_BUFFER: usize = 64 << 10;

fn assert_over(codec: Codec, payload: &[u8], limit: usize) {
    let outcome = decompress(codec, payload, limit).map(|bytes| bytes.len());
    assert!(
        matches!(outcome, Err(ErrorKind::LimitExceeded { limit: named }) if named == limit),
        "{codec} within {limit}: {outcome:?}"
    );
}

#[test]
fn a_payload_may_fill_the_limit_exactly() {
    let text = long_text();
    let usual = CODECS.map(|codec| (codec, long_payload(codec)));
    let sized = [
        (Codec::Snappy, snappy(&text)),
        (Codec::Lz4, lz4_frame(&[0x60, 0x50], &lz4_stored(&text))),
        (Codec::Zstd, ZSTD_CHECKED.to_vec()),
    ];
    for (codec, payload) in usual.into_iter().chain(sized) {
        assert!(decompress(codec, &payload, text.len()).unwrap() == text);
        for limit in [0, 1, FIRST_BUFFER, text.len() - 1] {
            assert_over(codec, &payload, limit);
        }
    }
}

#[test]
fn members_and_frames_share_the_limit() {
    let size = long_text().len();
    for codec in [Codec::Gzip, Codec::Snappy, Codec::Zstd] {
        let twice = long_payload(codec).repeat(2);
        assert_eq!(decompress(codec, &twice, 2 * size).unwrap().len(), 2 * size);
        assert_over(codec, &twice, 2 * size - 1);
    }
}

#[test]
fn zstd_may_run_out_of_room_anywhere_in_any_block() {
    let (text, literals) = (text(2), b"twenty literal bytes");
    let raw_literals = [&[20 << 3][..], literals, &[0]].concat();
    let blocks = [
        (Raw(literals), &literals[..]),
        (Run(7, 20), &[7; 20]),
        (Compressed(&raw_literals), literals),
        (Compressed(&[20 << 3 | 1, 7, 0]), &[7; 20]),
        // Huffman-coded literals and sequences, without the frame's and the block's header.
        (Compressed(&ZSTD_ONE_BLOCK[9..]), &text),
    ];
    for (block, bytes) in blocks {
        let alone = zstd_frame(ZSTD_UNSIZED, &[block]);
        for room in 0..bytes.len() {
            assert_over(Codec::Zstd, &alone, room);
            let filled = FIRST_BUFFER - room;
            let frame = zstd_frame(ZSTD_UNSIZED, &[Run(0, filled), block]);
            let decoded = decompress(Codec::Zstd, &frame, 2 * FIRST_BUFFER).unwrap();
            assert_eq!(&decoded[filled..], bytes);
        }
        assert_eq!(decompress(Codec::Zstd, &alone, bytes.len()).unwrap(), bytes);
    }
}

#[test]
fn a_batch_over_the_limit_is_located_and_is_no_damage() {
    let batch = TestBatch::new(0, &[1], &[0; 5000]);
    let compressed = batch.encode_with(1, &gzip(&batch.payload()));
    let log = [batch.encode(), compressed].concat();
    let second = Batches::from_slice(&log).nth(1).unwrap().unwrap();
    let error = second.records(&mut Scratch::with_limit(4999)).unwrap_err();
    assert!(matches!(
        error.kind(),
        ErrorKind::LimitExceeded { limit: 4999 }
    ));
    assert_eq!(error.position(), Some(batch.encode().len() as u64));
    assert!(!error.is_damage());
}
