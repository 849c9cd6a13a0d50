//! Compares each codec with the C library that Kafka's clients use.

mod gzip;
mod lz4;
mod snappy;
mod zstd;

use std::io::Read;

use arbitrary::{Result, Unstructured};
use kafka_segment::Codec;

pub use self::{gzip::Gzip, lz4::Lz4, snappy::Snappy, zstd::Zstd};
use crate::checks::codec::{self, LIMIT};

/// In the first byte: the rest is a recipe for a valid payload, rather than the payload.
const RECIPE: u8 = 0x80;

/// A codec's C library.
pub trait Reference {
    /// The codec that it implements.
    const CODEC: Codec;
    /// Whether all that it accepts is valid, so that we must accept it too.
    const IS_STRICT: bool;

    /// Compresses `data` for a batch of this magic, with parameters and a dialect from `choices`.
    fn compress(data: &[u8], magic: i8, choices: &mut Unstructured<'_>) -> Result<Vec<u8>>;

    /// `None` if it refuses the payload, or if the result is over the limit.
    fn decompress(payload: &[u8]) -> Option<Vec<u8>>;

    /// The payload with right checksums, where wrong ones would hide the decoder's result.
    fn reseal(_payload: &[u8]) -> Option<Vec<u8>> {
        None
    }
}

/// Runs one input through a codec and its C library.
pub fn check<R: Reference>(input: &[u8]) {
    let (magic, rest) = codec::magic_and_payload(input);
    if input.first().is_some_and(|options| options & RECIPE != 0) {
        // The choices come first, so that changing the data leaves them as they were.
        let (choices, recipe) = rest.split_at(rest.len().min(48));
        round_trip::<R>(magic, &mut Unstructured::new(choices), recipe).ok();
    } else {
        compare::<R>(magic, rest);
    }
}

fn round_trip<R: Reference>(
    magic: i8,
    choices: &mut Unstructured<'_>,
    recipe: &[u8],
) -> Result<()> {
    let (place, flipped): (u16, u8) = choices.arbitrary()?;
    let data = expand(&mut Unstructured::new(recipe))?;
    let mut payload = R::compress(&data, magic, choices)?;
    let decoded = codec::check(R::CODEC, magic, &payload).expect("a valid payload is refused");
    assert!(decoded == data, "a valid payload gives other bytes");
    if flipped != 0 {
        let place = usize::from(place) % payload.len();
        payload[place] ^= flipped;
        compare::<R>(magic, &payload);
    }
    Ok(())
}

fn compare<R: Reference>(magic: i8, payload: &[u8]) {
    let resealed = R::reseal(payload);
    for payload in resealed.as_deref().into_iter().chain([payload]) {
        match (
            codec::check(R::CODEC, magic, payload),
            R::decompress(payload),
        ) {
            (Ok(ours), Some(theirs)) => assert!(ours == theirs, "the C library gives other bytes"),
            (Err(error), Some(_)) => assert!(!R::IS_STRICT, "the C library accepts: {error}"),
            (_, None) => {}
        }
    }
}

/// Makes data of literals, repeats and noise, so that a short input can reach any size.
fn expand(recipe: &mut Unstructured<'_>) -> Result<Vec<u8>> {
    const MOST: usize = 300 << 10;
    let mut data = Vec::new();
    while !recipe.is_empty() && data.len() < MOST {
        let (step, length, detail): (u8, u8, u16) = recipe.arbitrary()?;
        // Long steps are rare, because they are slow.
        let length = usize::from(length) << if step >= 0xf8 { 9 } else { 0 };
        match step % 4 {
            0 => data.extend(recipe.bytes(length.min(recipe.len()))?),
            1 => push_noise(&mut data, length, detail),
            _ => {
                let distance = usize::from(detail) << (step & 1);
                push_repeat(&mut data, length, distance + 1);
            }
        }
    }
    Ok(data)
}

/// The seed also sets how skewed the bytes are, from one value to incompressible.
fn push_noise(data: &mut Vec<u8>, length: usize, seed: u16) {
    let mut random = fastrand::Rng::with_seed(seed.into());
    let start = data.len();
    data.resize(start + length, 0);
    random.fill(&mut data[start..]);
    let mask = seed as u8;
    data[start..].iter_mut().for_each(|byte| *byte &= mask);
}

fn push_repeat(data: &mut Vec<u8>, length: usize, distance: usize) {
    let (start, end) = (data.len().saturating_sub(distance), data.len() + length);
    while !data.is_empty() && data.len() < end {
        let count = (data.len() - start).min(end - data.len());
        data.extend_from_within(start..start + count);
    }
}

/// Cuts `data` into one to four pieces, any of which may be empty.
fn pieces<'a>(mut data: &'a [u8], choices: &mut Unstructured<'_>) -> Result<Vec<&'a [u8]>> {
    let mut pieces = Vec::new();
    for _ in 0..choices.int_in_range(0..=3)? {
        let (piece, rest) = data.split_at(choices.int_in_range(0..=data.len())?);
        pieces.push(piece);
        data = rest;
    }
    pieces.push(data);
    Ok(pieces)
}

fn read_within_limit(reader: impl Read) -> Option<Vec<u8>> {
    let mut bytes = Vec::new();
    reader.take(LIMIT as u64 + 1).read_to_end(&mut bytes).ok()?;
    (bytes.len() <= LIMIT).then_some(bytes)
}
