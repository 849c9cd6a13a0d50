//! The bounded buffer that the codecs write into.

use std::{fmt, io};

use crate::{Codec, ErrorKind};

const FIRST_SIZE: usize = 64 << 10;

pub(super) enum Failure {
    Corrupt(String),
    TooLarge { limit: usize },
    OutOfMemory,
}

impl Failure {
    #[cold]
    pub(super) fn corrupt(reason: impl fmt::Display) -> Self {
        Self::Corrupt(reason.to_string())
    }

    pub(super) fn kind(self, codec: Codec) -> ErrorKind {
        match self {
            Self::Corrupt(reason) => ErrorKind::Decompression { codec, reason },
            Self::TooLarge { limit } => ErrorKind::LimitExceeded { limit },
            Self::OutOfMemory => ErrorKind::Io(io::ErrorKind::OutOfMemory.into()),
        }
    }
}

/// The buffer keeps its full length between batches, so it is zeroed only when it grows.
pub(super) struct Output {
    buffer: Vec<u8>,
    written: usize,
    limit: usize,
}

impl Output {
    pub(super) fn new(limit: usize) -> Self {
        Self {
            buffer: Vec::new(),
            written: 0,
            limit,
        }
    }

    pub(super) fn limit(&self) -> usize {
        self.limit
    }

    pub(super) fn clear(&mut self) {
        self.written = 0;
    }

    pub(super) fn written(&self) -> &[u8] {
        &self.buffer[..self.written]
    }

    /// The room after what has been written.
    pub(super) fn room(&mut self) -> &mut [u8] {
        &mut self.buffer[self.written..]
    }

    pub(super) fn advance(&mut self, length: usize) {
        self.written += length;
    }

    /// Makes the room at least `length` bytes.
    pub(super) fn reserve(&mut self, length: usize) -> Result<(), Failure> {
        let needed = self.written.saturating_add(length);
        if needed <= self.buffer.len() {
            return Ok(());
        }
        if needed > self.limit {
            return Err(Failure::TooLarge { limit: self.limit });
        }
        let size = needed
            .max(FIRST_SIZE)
            .max(self.buffer.len().saturating_mul(2))
            .min(self.limit);
        self.buffer
            .try_reserve_exact(size - self.buffer.len())
            .map_err(|_| Failure::OutOfMemory)?;
        self.buffer.resize(size, 0);
        Ok(())
    }

    /// Doubles the buffer, for a codec that has found the room too small.
    pub(super) fn grow(&mut self) -> Result<(), Failure> {
        let room = self.room().len();
        self.reserve(room + 1)
    }
}
