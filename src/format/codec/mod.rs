//! Kafka's four codecs, in every framing that its clients write.
#![cfg_attr(
    not(all(
        feature = "gzip",
        feature = "snappy",
        feature = "lz4",
        feature = "zstd"
    )),
    allow(
        dead_code,
        unused_variables,
        reason = "each codec uses its own part of what they share"
    )
)]

#[cfg(feature = "gzip")]
mod gzip;
#[cfg(feature = "lz4")]
mod lz4;
mod output;
mod shared;
#[cfg(feature = "snappy")]
mod snappy;
#[cfg(feature = "zstd")]
mod zstd;

use std::fmt;

use output::{Failure, Output};

use crate::ErrorKind;
pub(crate) use shared::SharedScratch;

/// How a batch's records are compressed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Codec {
    /// Not at all.
    None,
    /// gzip, of one member or several.
    Gzip,
    /// Snappy, in xerial framing or as one raw block.
    Snappy,
    /// One LZ4 frame.
    Lz4,
    /// Zstandard frames.
    Zstd,
}

impl Codec {
    #[inline]
    pub(crate) fn from_id(id: u8) -> Option<Self> {
        [Self::None, Self::Gzip, Self::Snappy, Self::Lz4, Self::Zstd]
            .get(usize::from(id))
            .copied()
    }
}

impl fmt::Display for Codec {
    /// The name in Kafka's `compression.type`.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::None => "none",
            Self::Gzip => "gzip",
            Self::Snappy => "snappy",
            Self::Lz4 => "lz4",
            Self::Zstd => "zstd",
        })
    }
}

/// Reusable room for decompression. Keep one per thread.
///
/// It allocates nothing until it meets a compressed batch, and then only to grow.
pub struct Scratch {
    output: Output,
    #[cfg(feature = "gzip")]
    gzip: Option<Box<gzip::Decoder>>,
    #[cfg(feature = "zstd")]
    zstd: Option<Box<zstd::Decoder>>,
}

impl Scratch {
    /// The most that one batch may decompress to, unless [`Self::with_limit`] says otherwise: 256 MiB.
    pub const DEFAULT_LIMIT: usize = 256 << 20;

    /// A scratch with the default limit.
    pub fn new() -> Self {
        Self::with_limit(Self::DEFAULT_LIMIT)
    }

    /// A scratch that refuses a batch which decompresses to more than `limit` bytes.
    pub fn with_limit(limit: usize) -> Self {
        Self {
            output: Output::new(limit),
            #[cfg(feature = "gzip")]
            gzip: None,
            #[cfg(feature = "zstd")]
            zstd: None,
        }
    }

    /// Not part of the API: it is public so that the fuzz targets can compare bare payloads.
    #[doc(hidden)]
    pub fn decompress(
        &mut self,
        codec: Codec,
        magic: i8,
        input: &[u8],
    ) -> Result<&[u8], ErrorKind> {
        let output = &mut self.output;
        output.clear();
        let outcome: Option<Result<(), Failure>> = match codec {
            #[cfg(feature = "gzip")]
            Codec::Gzip => Some(self.gzip.get_or_insert_default().decompress(input, output)),
            #[cfg(feature = "snappy")]
            Codec::Snappy => Some(snappy::decompress(input, output)),
            #[cfg(feature = "lz4")]
            Codec::Lz4 => Some(lz4::decompress(input, magic, output)),
            #[cfg(feature = "zstd")]
            Codec::Zstd => Some(self.zstd.get_or_insert_default().decompress(input, output)),
            _ => None,
        };
        match outcome.ok_or(ErrorKind::CodecDisabled(codec))? {
            Ok(()) => Ok(output.written()),
            Err(failure) => Err(failure.kind(codec)),
        }
    }
}

impl Default for Scratch {
    fn default() -> Self {
        Self::new()
    }
}

impl fmt::Debug for Scratch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Scratch")
            .field("limit", &self.output.limit())
            .finish_non_exhaustive()
    }
}
