#![no_main]

use kafka_segment_fuzz::checks::log;

libfuzzer_sys::fuzz_target!(|input: &[u8]| log::check(input));
