//! Zstandard frames. Kafka writes them as a stream, so they seldom state their size.
//!
//! The output is the window, so a large one costs nothing and Kafka's cap of 128 MiB is not needed.

use structured_zstd::decoding::errors::{
    DecodeBlockContentError as Block, DecodeBufferError as Buffer, DecompressBlockError as Section,
    ExecuteSequencesError as Sequences, FrameDecoderError as Frame,
};
use structured_zstd::decoding::{
    ContentChecksum, FrameContentSize, FrameDecoder, FrameSizeError, find_frame_compressed_size,
    read_frame_content_size,
};

use super::output::{Failure, Output};

/// The densest block makes 128 KiB out of 4 bytes.
const BEST_RATIO: u64 = 32 << 10;
/// The longest header, a checksum and a dozen empty blocks.
const LONGEST_EMPTY_FRAME: usize = 64;
const SINGLE_SEGMENT: u8 = 0x20;

/// One decoder for frames of a single segment and one for the rest, because it allocates anew
/// whenever the kind changes, as it does where two clients write to one partition.
pub(super) struct Decoder([FrameDecoder; 2]);

impl Default for Decoder {
    fn default() -> Self {
        Self(std::array::from_fn(|_| {
            let mut decoder = FrameDecoder::new();
            decoder.set_content_checksum(ContentChecksum::Verify);
            decoder
        }))
    }
}

impl Decoder {
    pub(super) fn decompress(
        &mut self,
        mut input: &[u8],
        output: &mut Output,
    ) -> Result<(), Failure> {
        while !input.is_empty() {
            let frame = take_frame(&mut input)?;
            output.reserve(stated_size(frame)?)?;
            self.frame(frame, output)?;
        }
        Ok(())
    }

    fn frame(&mut self, frame: &[u8], output: &mut Output) -> Result<(), Failure> {
        let is_single = frame
            .get(4)
            .is_some_and(|flags| flags & SINGLE_SEGMENT != 0);
        let decoder = &mut self.0[usize::from(is_single)];
        loop {
            match decoder.decode_all(frame, output.room()) {
                Ok(length) => {
                    output.advance(length);
                    return Ok(());
                }
                Err(error) if is_out_of_room(&error, output.room().len()) => output.grow()?,
                Err(error) => return Err(Failure::corrupt(error)),
            }
        }
    }
}

fn take_frame<'a>(input: &mut &'a [u8]) -> Result<&'a [u8], Failure> {
    let frame = find_frame_compressed_size(input)
        .and_then(|length| input.split_off(..length).ok_or(FrameSizeError::Truncated));
    frame.map_err(|error| match error {
        FrameSizeError::Header(error) => Failure::corrupt(error),
        FrameSizeError::Truncated => Failure::corrupt("the frame is cut short"),
        _ => Failure::corrupt("a block has an invalid type or size"),
    })
}

/// The size in the frame's header if it can be true, and 0 if there is none.
fn stated_size(frame: &[u8]) -> Result<usize, Failure> {
    match read_frame_content_size(frame) {
        // The decoder gives a frame that claims to be empty a buffer of its own, past our limit.
        Ok(FrameContentSize::Known(0)) if frame.len() > LONGEST_EMPTY_FRAME => {
            Err(Failure::corrupt("a frame claims to be empty but is not"))
        }
        Ok(FrameContentSize::Known(size)) if size / BEST_RATIO > frame.len() as u64 => Err(
            Failure::corrupt("a frame claims more bytes than it can hold"),
        ),
        Ok(FrameContentSize::Known(size)) => Ok(size.try_into().unwrap_or(usize::MAX)),
        _ => Ok(0),
    }
}

/// A sequence also overflows where its block makes more than a block may, which no room cures.
fn is_out_of_room(error: &Frame, room: usize) -> bool {
    match error {
        Frame::TargetTooSmall => true,
        Frame::FailedToReadBlockBody(Block::DecompressBlockError(
            Section::ExecuteSequencesError(
                Sequences::OutputBufferOverflow { capacity, .. }
                | Sequences::DecodebufferError(Buffer::OutputBufferOverflow { capacity, .. }),
            ),
        )) => *capacity >= room,
        _ => false,
    }
}
