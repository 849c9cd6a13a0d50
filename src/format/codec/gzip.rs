//! gzip as the JDK reads it.
//!
//! It takes any number of members, ignores reserved flags, and stops without complaint at
//! whatever is not a whole, valid header. Other decoders are stricter, so the framing is read here.

use sirocco::inflate;

use super::output::{Failure, Output};
use crate::format::checksum::Crc;

const HEADER_CHECKSUM: u8 = 0x02;
const EXTRA: u8 = 0x04;
const NAME: u8 = 0x08;
const COMMENT: u8 = 0x10;

pub(super) struct Decoder(inflate::Decoder);

impl Default for Decoder {
    fn default() -> Self {
        Self(inflate::Decoder::new(sirocco::Format::Deflate))
    }
}

impl Decoder {
    pub(super) fn decompress(&mut self, input: &[u8], output: &mut Output) -> Result<(), Failure> {
        let mut body = after_header(input).ok_or_else(|| Failure::corrupt("invalid header"))?;
        loop {
            let length = self.inflate(&mut body, output)?;
            let trailer = [crc32(&output.room()[..length]), length as u32].map(u32::to_le_bytes);
            let rest = body
                .strip_prefix(trailer.as_flattened())
                .ok_or_else(|| Failure::corrupt("the checksum or length is wrong or missing"))?;
            output.advance(length);
            match after_header(rest) {
                Some(next) => body = next,
                None => return Ok(()),
            }
        }
    }

    /// Takes a deflate stream off `input`, and gives the length that it has filled of the room.
    fn inflate(&mut self, input: &mut &[u8], output: &mut Output) -> Result<usize, Failure> {
        self.0.reset();
        let mut length = 0;
        loop {
            match self.0.decompress(input, output.room(), true) {
                Ok(progress) => {
                    *input = &input[progress.consumed..];
                    length += progress.output.len();
                    if progress.done {
                        return Ok(length);
                    }
                }
                Err(inflate::Error::BufferFull) => {}
                Err(error) => return Err(Failure::corrupt(error)),
            }
            output.grow()?;
        }
    }
}

fn after_header(member: &[u8]) -> Option<&[u8]> {
    let (&[0x1f, 0x8b, 8, flags, ..], mut rest) = member.split_first_chunk::<10>()? else {
        return None;
    };
    if flags & EXTRA != 0 {
        let (length, extra) = rest.split_first_chunk()?;
        rest = extra.get(usize::from(u16::from_le_bytes(*length))..)?;
    }
    for text in [NAME, COMMENT] {
        if flags & text != 0 {
            rest = &rest[rest.iter().position(|&byte| byte == 0)? + 1..];
        }
    }
    if flags & HEADER_CHECKSUM != 0 {
        let checksum = crc32(&member[..member.len() - rest.len()]) as u16;
        rest = rest.strip_prefix(&checksum.to_le_bytes())?;
    }
    Some(rest)
}

fn crc32(bytes: &[u8]) -> u32 {
    Crc::detect().crc32(bytes)
}
