//! The parts that payloads are put together from.

use std::io::Write;

use kafka_segment::{Codec, ErrorKind, Scratch};
use twox_hash::XxHash32;

pub const XERIAL_HEADER: &[u8] = b"\x82SNAPPY\0\0\0\0\x01\0\0\0\x01";

pub const LZ4_PLAIN: &[u8] = include_bytes!("fixtures/plain.lz4");
pub const LZ4_CHECKED: &[u8] = include_bytes!("fixtures/size-and-checksums.lz4");
pub const LZ4_LINKED: &[u8] = include_bytes!("fixtures/linked-blocks.lz4");
pub const ZSTD_CHECKED: &[u8] = include_bytes!("fixtures/size-and-checksum.zst");
pub const ZSTD_STREAM: &[u8] = include_bytes!("fixtures/stream.zst");
/// Holds `text(2)`, where the others hold [`long_text`].
pub const ZSTD_ONE_BLOCK: &[u8] = include_bytes!("fixtures/one-block.zst");

pub const CODECS: [Codec; 4] = [Codec::Gzip, Codec::Snappy, Codec::Lz4, Codec::Zstd];

pub fn decompress(codec: Codec, payload: &[u8], limit: usize) -> Result<Vec<u8>, ErrorKind> {
    Scratch::with_limit(limit)
        .decompress(codec, 2, payload)
        .map(Vec::from)
}

pub fn text(repeats: usize) -> Vec<u8> {
    let lines: String = (1..=200).map(|number| format!("{number}\n")).collect();
    lines.repeat(repeats).into_bytes()
}

/// Makes the first buffer double twice.
pub fn long_text() -> Vec<u8> {
    text(250)
}

/// [`long_text`] in the dialect of Kafka's Java client.
pub fn long_payload(codec: Codec) -> Vec<u8> {
    match codec {
        Codec::Gzip => gzip(&long_text()),
        Codec::Snappy => xerial(&long_text()),
        Codec::Lz4 => LZ4_PLAIN.to_vec(),
        _ => ZSTD_STREAM.to_vec(),
    }
}

pub fn with_flipped(payload: &[u8], position: usize, bits: u8) -> Vec<u8> {
    let mut payload = payload.to_vec();
    payload[position] ^= bits;
    payload
}

pub fn gzip(data: &[u8]) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::default());
    encoder.write_all(data).unwrap();
    encoder.finish().unwrap()
}

/// A member whose header has every optional field. Its checksum ends at byte 20.
pub fn gzip_with_fields(data: &[u8]) -> Vec<u8> {
    let header = b"\x1f\x8b\x08\x1e\0\0\0\0\0\xff\x02\0xyn\0c\0";
    let mut checksum = flate2::Crc::new();
    checksum.update(header);
    [
        header,
        &checksum.sum().to_le_bytes()[..2],
        &gzip(data)[10..],
    ]
    .concat()
}

pub fn snappy(data: &[u8]) -> Vec<u8> {
    snap::raw::Encoder::new().compress_vec(data).unwrap()
}

pub fn xerial_chunk(block: &[u8]) -> Vec<u8> {
    [&(block.len() as u32).to_be_bytes(), block].concat()
}

pub fn xerial(data: &[u8]) -> Vec<u8> {
    let chunks = data
        .chunks(32 << 10)
        .flat_map(|chunk| xerial_chunk(&snappy(chunk)));
    XERIAL_HEADER.iter().copied().chain(chunks).collect()
}

/// `descriptor` is the flags, the block size code and the optional fields.
pub fn lz4_frame(descriptor: &[u8], blocks: &[u8]) -> Vec<u8> {
    let checksum = (XxHash32::oneshot(0, descriptor) >> 8) as u8;
    [
        b"\x04\x22\x4d\x18",
        descriptor,
        &[checksum],
        blocks,
        &[0; 4],
    ]
    .concat()
}

pub fn lz4_stored(data: &[u8]) -> Vec<u8> {
    [&(data.len() as u32 | 1 << 31).to_le_bytes(), data].concat()
}

pub fn lz4_block(data: &[u8]) -> Vec<u8> {
    let block = lz4_flex::block::compress(data);
    [&(block.len() as u32).to_le_bytes()[..], &block].concat()
}

#[derive(Clone, Copy)]
pub enum ZstdBlock<'a> {
    Raw(&'a [u8]),
    Run(u8, usize),
    Compressed(&'a [u8]),
}

/// No content size, and a window of 2 MiB.
pub const ZSTD_UNSIZED: &[u8] = &[0x00, 11 << 3];

/// A frame header with the largest window that Kafka takes, and this content size.
pub fn zstd_sized(size: u64) -> Vec<u8> {
    [&[0xc0, 17 << 3][..], &size.to_le_bytes()].concat()
}

pub fn zstd_frame(header: &[u8], blocks: &[ZstdBlock<'_>]) -> Vec<u8> {
    let mut frame = [b"\x28\xb5\x2f\xfd", header].concat();
    for (number, block) in (1..).zip(blocks) {
        let (kind, size, body) = match block {
            ZstdBlock::Raw(body) => (0, body.len(), *body),
            ZstdBlock::Run(byte, length) => (1, *length, std::slice::from_ref(byte)),
            ZstdBlock::Compressed(body) => (2, body.len(), *body),
        };
        let is_last = usize::from(number == blocks.len());
        frame.extend(&(size << 3 | kind << 1 | is_last).to_le_bytes()[..3]);
        frame.extend(body);
    }
    frame
}
