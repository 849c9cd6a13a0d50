//! Snappy in the xerial framing of Java clients, or as the one raw block that librdkafka writes.

use super::output::{Failure, Output};

const XERIAL_MAGIC: &[u8] = b"\x82SNAPPY\0";
/// The magic and two version numbers.
const XERIAL_HEADER: usize = 16;
/// Snappy's densest element makes 64 bytes out of 3.
const BEST_RATIO: usize = 22;

pub(super) fn decompress(mut input: &[u8], output: &mut Output) -> Result<(), Failure> {
    if !skip_header(&mut input) {
        return block(input, output);
    }
    // Kafka ignores a tail that is too short to be a chunk's length.
    while input.len() >= size_of::<u32>() {
        // Concatenated streams repeat the header.
        if !skip_header(&mut input) {
            let chunk =
                chunk(&mut input).ok_or_else(|| Failure::corrupt("a chunk is cut short"))?;
            block(chunk, output)?;
        }
    }
    Ok(())
}

fn skip_header(input: &mut &[u8]) -> bool {
    input.starts_with(XERIAL_MAGIC) && input.split_off(..XERIAL_HEADER).is_some()
}

fn chunk<'a>(input: &mut &'a [u8]) -> Option<&'a [u8]> {
    let (length, rest) = input.split_first_chunk()?;
    *input = rest;
    input.split_off(..u32::from_be_bytes(*length) as usize)
}

fn block(block: &[u8], output: &mut Output) -> Result<(), Failure> {
    let claimed = snap::raw::decompress_len(block).map_err(Failure::corrupt)?;
    if claimed / BEST_RATIO > block.len() {
        return Err(Failure::corrupt(
            "a block claims more bytes than it can hold",
        ));
    }
    output.reserve(claimed)?;
    let length = snap::raw::Decoder::new()
        .decompress(block, output.room())
        .map_err(Failure::corrupt)?;
    output.advance(length);
    Ok(())
}
