//! gzip as the JDK reads it: any number of members, and whatever follows them is ignored.

use sirocco::inflate;

use super::output::{Failure, Output};

const MEMBER_START: [u8; 3] = [0x1f, 0x8b, 8];

pub(super) struct Decoder(inflate::Decoder);

impl Default for Decoder {
    fn default() -> Self {
        Self(inflate::Decoder::new(sirocco::Format::Gzip))
    }
}

impl Decoder {
    pub(super) fn decompress(
        &mut self,
        mut input: &[u8],
        output: &mut Output,
    ) -> Result<(), Failure> {
        loop {
            self.member(&mut input, output)?;
            if !input.starts_with(&MEMBER_START) {
                return Ok(());
            }
        }
    }

    fn member(&mut self, input: &mut &[u8], output: &mut Output) -> Result<(), Failure> {
        self.0.reset();
        let mut length = 0;
        loop {
            match self.0.decompress(input, output.room(), true) {
                Ok(progress) => {
                    *input = &input[progress.consumed..];
                    length += progress.output.len();
                    if progress.done {
                        output.advance(length);
                        return Ok(());
                    }
                }
                Err(inflate::Error::BufferFull) => {}
                Err(error) => return Err(Failure::corrupt(error)),
            }
            output.grow()?;
        }
    }
}
