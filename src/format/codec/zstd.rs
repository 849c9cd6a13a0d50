//! Zstandard frames. Kafka writes them as a stream, so they seldom state their size.

use structured_zstd::decoding::errors::{
    DecodeBlockContentError as Block, DecodeBufferError as Buffer, DecompressBlockError as Section,
    ExecuteSequencesError as Sequences, FrameDecoderError as Frame,
};
use structured_zstd::decoding::{ContentChecksum, FrameDecoder};

use super::output::{Failure, Output};

pub(super) struct Decoder(FrameDecoder);

impl Default for Decoder {
    fn default() -> Self {
        let mut decoder = FrameDecoder::new();
        decoder.set_content_checksum(ContentChecksum::Verify);
        Self(decoder)
    }
}

impl Decoder {
    pub(super) fn decompress(&mut self, input: &[u8], output: &mut Output) -> Result<(), Failure> {
        loop {
            match self.0.decode_all(input, output.room()) {
                Ok(length) => {
                    output.advance(length);
                    return Ok(());
                }
                Err(error) if is_out_of_room(&error) => output.grow()?,
                Err(error) => return Err(Failure::corrupt(error)),
            }
        }
    }
}

/// For a frame that does not state its size, the decoder says so from wherever it had got to.
fn is_out_of_room(error: &Frame) -> bool {
    let section = match error {
        Frame::TargetTooSmall | Frame::FailedToReadBlockBody(Block::BackendOverflow { .. }) => {
            return true;
        }
        Frame::FailedToReadBlockBody(Block::DecompressBlockError(section)) => section,
        _ => return false,
    };
    matches!(
        section,
        Section::LiteralsOutputOverflow { .. }
            | Section::ExecuteSequencesError(
                Sequences::OutputBufferOverflow { .. }
                    | Sequences::DecodebufferError(
                        Buffer::OutputBufferOverflow { .. } | Buffer::BackendOverflow
                    )
            )
    )
}
