//! Each codec's dialects, damage, limits and memory.
#![cfg(all(
    feature = "gzip",
    feature = "snappy",
    feature = "lz4",
    feature = "zstd"
))]

#[path = "../support/mod.rs"]
mod support;

mod dialects;
mod heap;
mod limits;
mod memory;
mod payloads;
