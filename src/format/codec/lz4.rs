//! One LZ4 frame, as Kafka reads it.
//!
//! Kafka wants independent blocks, checks the header and block checksums, and ignores the content
//! size, the content checksum's value and whatever follows the end mark.

use lz4rip_decode::{DecompressError, decompress_into};
use twox_hash::XxHash32;

use super::output::{Failure, Output};

const FRAME_MAGIC: u32 = 0x184d_2204;
const VERSION_AND_RESERVED: u8 = 0b1100_0011;
const VERSION_1: u8 = 0b0100_0000;
const INDEPENDENT_BLOCKS: u8 = 0x20;
const BLOCK_CHECKSUMS: u8 = 0x10;
const CONTENT_SIZE: u8 = 0x08;
const CONTENT_CHECKSUM: u8 = 0x04;
const STORED: u32 = 1 << 31;

struct Descriptor {
    block_checksums: bool,
    content_checksum: bool,
    largest_block: usize,
}

pub(super) fn decompress(mut input: &[u8], magic: i8, output: &mut Output) -> Result<(), Failure> {
    let frame = descriptor(&mut input, magic)?;
    loop {
        let size = word(&mut input)?;
        let length = (size & !STORED) as usize;
        if length == 0 {
            if frame.content_checksum {
                word(&mut input)?;
            }
            return Ok(());
        }
        let block = take(&mut input, length)?;
        if frame.block_checksums && word(&mut input)? != XxHash32::oneshot(0, block) {
            return Err(Failure::corrupt("a block's checksum is wrong"));
        }
        let produced = if size & STORED == 0 {
            inflate(block, output)?
        } else {
            copy(block, output)?
        };
        if length.max(produced) > frame.largest_block {
            return Err(Failure::corrupt("a block is larger than its frame allows"));
        }
        output.advance(produced);
    }
}

fn descriptor(input: &mut &[u8], magic: i8) -> Result<Descriptor, Failure> {
    if word(input)? != FRAME_MAGIC {
        return Err(Failure::corrupt("not an LZ4 frame"));
    }
    let flags = input.first().copied().unwrap_or_default();
    let fields = take(input, if flags & CONTENT_SIZE == 0 { 2 } else { 10 })?;
    let checksum = take(input, 1)?[0];
    // Writers of magic 0 hashed the wrong bytes, so Kafka does not check theirs.
    if magic > 0 && checksum != (XxHash32::oneshot(0, fields) >> 8) as u8 {
        return Err(Failure::corrupt("the frame header's checksum is wrong"));
    }
    if flags & VERSION_AND_RESERVED != VERSION_1 || flags & INDEPENDENT_BLOCKS == 0 {
        return Err(Failure::corrupt(
            "Kafka reads only version 1 frames with independent blocks",
        ));
    }
    let size_code @ (0x40 | 0x50 | 0x60 | 0x70) = fields[1] else {
        return Err(Failure::corrupt("invalid block size code"));
    };
    Ok(Descriptor {
        block_checksums: flags & BLOCK_CHECKSUMS != 0,
        content_checksum: flags & CONTENT_CHECKSUM != 0,
        largest_block: 1 << (8 + 2 * (size_code >> 4)),
    })
}

fn inflate(block: &[u8], output: &mut Output) -> Result<usize, Failure> {
    const LARGEST_OF_ANY_FRAME: usize = 4 << 20;
    loop {
        match decompress_into(block, output.room()) {
            Err(DecompressError::OutputTooSmall { .. })
                if output.room().len() < LARGEST_OF_ANY_FRAME =>
            {
                output.grow()?;
            }
            other => return other.map_err(Failure::corrupt),
        }
    }
}

fn copy(block: &[u8], output: &mut Output) -> Result<usize, Failure> {
    output.reserve(block.len())?;
    output.room()[..block.len()].copy_from_slice(block);
    Ok(block.len())
}

fn take<'a>(input: &mut &'a [u8], length: usize) -> Result<&'a [u8], Failure> {
    input
        .split_off(..length)
        .ok_or_else(|| Failure::corrupt("the frame is cut short"))
}

fn word(input: &mut &[u8]) -> Result<u32, Failure> {
    let bytes = take(input, 4)?;
    Ok(u32::from_le_bytes([bytes[0], bytes[1], bytes[2], bytes[3]]))
}
