#![no_main]

use kafka_segment_fuzz::checks::internal_records;

libfuzzer_sys::fuzz_target!(|input: &[u8]| internal_records::check(input));
