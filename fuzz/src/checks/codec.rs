//! A payload decodes alike whatever the scratch has held, and exactly up to the limit.

use std::cell::RefCell;

use kafka_segment::{Codec, ErrorKind, Scratch};

/// Several doublings above the first buffer, and small enough for a bomb to be cheap.
pub const LIMIT: usize = 512 << 10;

thread_local! {
    static REUSED: RefCell<Scratch> = RefCell::new(dirty_scratch());
}

/// The magic of the batch, from the lowest bit of the first byte, and the payload.
pub fn magic_and_payload(input: &[u8]) -> (i8, &[u8]) {
    let (options, payload) = super::options_and_rest(input);
    (if options & 1 == 0 { 2 } else { 0 }, payload)
}

/// The decompressed bytes, if the payload is accepted.
pub fn check(codec: Codec, magic: i8, payload: &[u8]) -> Result<Vec<u8>, ErrorKind> {
    let within = |limit| {
        let mut scratch = Scratch::with_limit(limit);
        scratch.decompress(codec, magic, payload).map(Vec::from)
    };
    let fresh = within(LIMIT);
    REUSED.with_borrow_mut(|scratch| {
        let reused = scratch.decompress(codec, magic, payload);
        let (reused, fresh) = (reused.as_deref(), fresh.as_deref());
        let sizes = [reused, fresh].map(|outcome| outcome.map(<[u8]>::len));
        assert!(reused.ok() == fresh.ok(), "reuse matters: {sizes:?}");
    });
    let bytes = fresh?;
    assert!(bytes.len() <= LIMIT);
    let exact = within(bytes.len()).expect("a payload at the limit is refused");
    assert!(exact == bytes, "the limit changes the bytes");
    if let Some(less) = bytes.len().checked_sub(1) {
        let refusal = within(less).map(|bytes| bytes.len());
        assert!(
            matches!(refusal, Err(ErrorKind::LimitExceeded { limit }) if limit == less),
            "one byte over the limit gives {refusal:?}"
        );
    }
    Ok(bytes)
}

/// A full buffer with no zeros, so that a codec which leaks old bytes differs from a fresh one.
fn dirty_scratch() -> Scratch {
    let run = |last: u32| [&(128 << 13 | 2 | last).to_le_bytes()[..3], &[0xa5]].concat();
    let header = b"\x28\xb5\x2f\xfd\x00\x58".to_vec();
    let frame = [header, run(0), run(0), run(0), run(1)].concat();
    let mut scratch = Scratch::with_limit(LIMIT);
    let filled = scratch.decompress(Codec::Zstd, 2, &frame).unwrap();
    assert_eq!(filled.len(), LIMIT);
    scratch
}
