#![no_main]

use kafka_segment_fuzz::checks::index;

libfuzzer_sys::fuzz_target!(|input: &[u8]| index::check_times(input));
