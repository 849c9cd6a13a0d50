#![no_main]

use kafka_segment_fuzz::reference::{Zstd, check};

libfuzzer_sys::fuzz_target!(|input: &[u8]| check::<Zstd>(input));
