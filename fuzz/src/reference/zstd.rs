//! libzstd.

use std::io::Write;

use arbitrary::{Result, Unstructured};
use kafka_segment::Codec;
use zstd::zstd_safe::CParameter;

use super::{Reference, pieces};
use crate::checks::codec::LIMIT;

const SKIPPABLE_FRAME: &[u8] = b"\x5a\x2a\x4d\x18\x03\0\0\0abc";

/// Zstandard frames from libzstd.
pub struct Zstd;

impl Reference for Zstd {
    const CODEC: Codec = Codec::Zstd;
    // For speed it lets some invalid frames pass.
    const IS_STRICT: bool = false;

    fn compress(data: &[u8], _magic: i8, choices: &mut Unstructured<'_>) -> Result<Vec<u8>> {
        let mut payload = Vec::new();
        for piece in pieces(data, choices)? {
            payload.extend(frame(piece, choices)?);
            if choices.arbitrary()? {
                payload.extend(SKIPPABLE_FRAME);
            }
        }
        Ok(payload)
    }

    fn decompress(payload: &[u8]) -> Option<Vec<u8>> {
        let mut data = Vec::with_capacity(LIMIT);
        zstd::zstd_safe::decompress(&mut data, payload).ok()?;
        Some(data)
    }
}

fn frame(data: &[u8], choices: &mut Unstructured<'_>) -> Result<Vec<u8>> {
    let mut encoder = zstd::Encoder::new(Vec::new(), choices.int_in_range(-7..=19)?).unwrap();
    for parameter in [
        CParameter::WindowLog(choices.int_in_range(10..=21)?),
        CParameter::MinMatch(choices.int_in_range(3..=7)?),
        CParameter::ChecksumFlag(choices.arbitrary()?),
        // A high level would otherwise clear tens of megabytes for each frame.
        CParameter::HashLog(12),
        CParameter::ChainLog(12),
        CParameter::SearchLog(2),
    ] {
        encoder.set_parameter(parameter).unwrap();
    }
    let size = choices.arbitrary::<bool>()?.then_some(data.len() as u64);
    encoder.set_pledged_src_size(size).unwrap();
    for piece in pieces(data, choices)? {
        encoder.write_all(piece).unwrap();
        encoder.flush().unwrap();
    }
    Ok(encoder.finish().unwrap())
}
