//! Decoding, seeking and retention through the library.
#![cfg(all(
    feature = "gzip",
    feature = "snappy",
    feature = "lz4",
    feature = "zstd"
))]

#[path = "../support/mod.rs"]
mod support;

mod kafka_answers;
