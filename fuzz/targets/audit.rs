#![no_main]

use kafka_segment_fuzz::checks::audit;

libfuzzer_sys::fuzz_target!(|input: &[u8]| audit::check(input));
