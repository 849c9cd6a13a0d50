//! liblz4.

use std::io::Write;

use arbitrary::{Result, Unstructured};
use kafka_segment::Codec;
use lz4::liblz4::BlockChecksum;
use lz4::{BlockMode, BlockSize, ContentChecksum, Decoder, EncoderBuilder};

use super::{Reference, pieces, read_within_limit};

/// LZ4 frames from liblz4.
pub struct Lz4;

impl Reference for Lz4 {
    const CODEC: Codec = Codec::Lz4;
    // It takes linked blocks and skippable frames, which Kafka refuses.
    const IS_STRICT: bool = false;

    fn compress(data: &[u8], magic: i8, choices: &mut Unstructured<'_>) -> Result<Vec<u8>> {
        use BlockChecksum::{BlockChecksumEnabled, NoBlockChecksum};
        use BlockSize::{Max1MB, Max4MB, Max64KB, Max256KB};
        use ContentChecksum::{ChecksumEnabled, NoChecksum};

        let states_size = choices.arbitrary::<bool>()? && !data.is_empty();
        let mut encoder = EncoderBuilder::new()
            .block_mode(BlockMode::Independent)
            .block_size(choices.choose_iter([Max64KB, Max256KB, Max1MB, Max4MB])?)
            .block_checksum(choices.choose_iter([NoBlockChecksum, BlockChecksumEnabled])?)
            .checksum(choices.choose_iter([NoChecksum, ChecksumEnabled])?)
            .content_size(if states_size { data.len() as u64 } else { 0 })
            .level(choices.int_in_range(0..=10)?)
            .auto_flush(choices.arbitrary()?)
            .build(Vec::new())
            .unwrap();
        for piece in pieces(data, choices)? {
            encoder.write_all(piece).unwrap();
        }
        let (mut payload, outcome) = encoder.finish();
        outcome.unwrap();
        if magic == 0 {
            let header_checksum = if states_size { 14 } else { 6 };
            payload[header_checksum] = choices.arbitrary()?;
        }
        let ignored = choices.int_in_range(0..=8)?;
        payload.extend_from_within(..ignored);
        Ok(payload)
    }

    fn decompress(payload: &[u8]) -> Option<Vec<u8>> {
        let mut decoder = Decoder::new(payload).ok()?;
        let data = read_within_limit(&mut decoder)?;
        decoder.finish().1.ok().map(|()| data)
    }
}
