#![no_main]

use kafka_segment_fuzz::checks::small_files;

libfuzzer_sys::fuzz_target!(|input: &[u8]| small_files::check(input));
