//! The internal topics, saved settings, `kseg groups` and `kseg topics`.
#![cfg(feature = "cli")]

mod decoder;
