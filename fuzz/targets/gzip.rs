#![no_main]

use kafka_segment_fuzz::reference::{Gzip, check};

libfuzzer_sys::fuzz_target!(|input: &[u8]| check::<Gzip>(input));
