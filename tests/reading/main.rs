//! Decoding, seeking and retention through the library.
#![cfg(all(
    feature = "gzip",
    feature = "snappy",
    feature = "lz4",
    feature = "zstd"
))]

#[path = "../support/mod.rs"]
mod support;

mod api;
mod damage;
mod indexes;
mod kafka_answers;
mod layout;
mod live;
mod properties;
mod retention;
mod transactions;
