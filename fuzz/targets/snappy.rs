#![no_main]

use kafka_segment_fuzz::reference::{Snappy, check};

libfuzzer_sys::fuzz_target!(|input: &[u8]| check::<Snappy>(input));
