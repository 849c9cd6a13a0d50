#![no_main]

use kafka_segment_fuzz::checks::saved_text;

libfuzzer_sys::fuzz_target!(|input: &[u8]| saved_text::check(input));
