#![no_main]

use kafka_segment_fuzz::reference::{Lz4, check};

libfuzzer_sys::fuzz_target!(|input: &[u8]| check::<Lz4>(input));
