//! The records of an uncompressed magic 2 batch, read the slow and obvious way.

use kafka_segment::{Batch, Scratch, TimestampType};

const HEADER: usize = 61;

type Nullable<'a> = Option<&'a [u8]>;
/// Offset, timestamp, key, value and headers.
type Fields<'a> = (
    i64,
    i64,
    Nullable<'a>,
    Nullable<'a>,
    Vec<(&'a [u8], Nullable<'a>)>,
);

/// The library gives the same records, and stops at the same one.
pub fn check(batch: &Batch<'_>) {
    let (header, bytes) = (batch.header(), batch.as_bytes());
    if header.codec() != Some(kafka_segment::Codec::None) || header.magic() < 2 {
        return;
    }
    let long_at = |at: usize| i64::from_be_bytes(bytes[at..at + 8].try_into().unwrap());
    let (mut rest, mut scratch) = (&bytes[HEADER..], Scratch::new());
    let mut records = batch.records(&mut scratch).unwrap();
    for _ in 0..header.record_count().unwrap() {
        let expected = record(&mut rest).map(|mut fields| {
            fields.0 = fields.0.wrapping_add(long_at(0));
            fields.1 = match header.timestamp_type() {
                Some(TimestampType::LogAppendTime) => long_at(35),
                _ => fields.1.wrapping_add(long_at(27)),
            };
            fields
        });
        let found = records.next().unwrap().ok().map(|record| {
            let headers = record.headers().map(|it| (it.key(), it.value())).collect();
            (
                record.offset(),
                record.timestamp().unwrap_or(-1),
                record.key(),
                record.value(),
                headers,
            )
        });
        assert_eq!(found, expected);
        if found.is_none() {
            return;
        }
    }
    let is_whole = rest.is_empty() && header.record_count() >= Some(0);
    assert_eq!(records.next().is_none(), is_whole);
}

fn record<'a>(input: &mut &'a [u8]) -> Option<Fields<'a>> {
    let body = &mut sized(input)??;
    let _attributes = body.split_off_first()?;
    let (timestamp, offset) = (signed(body, 64)?, signed(body, 32)?);
    let (key, value) = (sized(body)?, sized(body)?);
    let count = u32::try_from(signed(body, 32)?).ok()?;
    let headers = (0..count)
        .map(|_| Some((sized(body)??, sized(body)?)))
        .collect::<Option<_>>()?;
    body.is_empty()
        .then_some((offset, timestamp, key, value, headers))
}

fn sized<'a>(input: &mut &'a [u8]) -> Option<Nullable<'a>> {
    match usize::try_from(signed(input, 32)?) {
        Ok(length) => input.split_off(..length).map(Some),
        Err(_) => Some(None),
    }
}

fn signed(input: &mut &[u8], bits: u32) -> Option<i64> {
    let mut zigzag = 0u128;
    for shift in (0..bits).step_by(7) {
        let byte = *input.split_off_first()?;
        zigzag |= u128::from(byte & 0x7f) << shift;
        if byte < 0x80 {
            let half = ((zigzag % (1 << bits)) / 2) as i64;
            return Some(if zigzag % 2 == 1 { -half - 1 } else { half });
        }
    }
    None
}
