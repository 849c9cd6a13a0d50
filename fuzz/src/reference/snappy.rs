//! Google's Snappy.
#![allow(unsafe_code, reason = "the library has only raw bindings")]

use arbitrary::{Result, Unstructured};
use kafka_segment::Codec;
use snappy_src::{snappy_compress_with_level, snappy_uncompress, snappy_uncompressed_length};

use super::{Reference, pieces};
use crate::checks::codec::LIMIT;

const XERIAL_HEADER: &[u8] = b"\x82SNAPPY\0\0\0\0\x01\0\0\0\x01";

/// Snappy blocks from Google's library, raw or in xerial framing.
pub struct Snappy;

impl Reference for Snappy {
    const CODEC: Codec = Codec::Snappy;
    const IS_STRICT: bool = true;

    fn compress(data: &[u8], _magic: i8, choices: &mut Unstructured<'_>) -> Result<Vec<u8>> {
        let level = choices.int_in_range(1..=2)?;
        if choices.arbitrary()? {
            return Ok(compress_block(data, level));
        }
        let chunk_size = 1 << choices.int_in_range(10..=17)?;
        let mut payload = Vec::new();
        for stream in pieces(data, choices)? {
            payload.extend(XERIAL_HEADER);
            for chunk in stream.chunks(chunk_size) {
                let block = compress_block(chunk, level);
                payload.extend((block.len() as u32).to_be_bytes());
                payload.extend(block);
            }
        }
        Ok(payload)
    }

    fn decompress(payload: &[u8]) -> Option<Vec<u8>> {
        let Some(mut chunks) = payload.strip_prefix(XERIAL_HEADER) else {
            return decompress_block(payload);
        };
        let mut data = Vec::new();
        while let Some((length, rest)) = chunks.split_first_chunk() {
            let (block, rest) = rest.split_at_checked(u32::from_be_bytes(*length) as usize)?;
            data.extend(decompress_block(block)?);
            chunks = rest;
        }
        (data.len() <= LIMIT).then_some(data)
    }
}

fn compress_block(data: &[u8], level: i32) -> Vec<u8> {
    let mut block = vec![0_u8; 64 + 2 * data.len()];
    let mut length = block.len();
    let (from, to) = (data.as_ptr().cast(), block.as_mut_ptr().cast());
    // SAFETY: each pointer comes with the length of its slice.
    let status = unsafe { snappy_compress_with_level(from, data.len(), level, to, &mut length) };
    assert_eq!(status, 0);
    block.truncate(length);
    block
}

fn decompress_block(block: &[u8]) -> Option<Vec<u8>> {
    let (from, mut length) = (block.as_ptr().cast(), 0);
    // SAFETY: the pointer comes with the length of its slice.
    let status = unsafe { snappy_uncompressed_length(from, block.len(), &mut length) };
    if status != 0 || length > LIMIT {
        return None;
    }
    let mut data = vec![0_u8; length];
    let to = data.as_mut_ptr().cast();
    // SAFETY: each pointer comes with the length of its slice.
    let status = unsafe { snappy_uncompress(from, block.len(), to, &mut length) };
    (status == 0).then_some(data)
}
