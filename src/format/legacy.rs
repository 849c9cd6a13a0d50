//! Messages of magic 0 and 1, and the compressed wrappers that hold sets of them.

use nom::bytes::complete::take;

use super::Parsed;
use super::checksum::Crc;
use super::field::be_i32;
use super::frame::{self, Fault};
use super::header::BatchHeader;
use super::record::{Flaw, Headers, Record};

const CUT_SHORT: Flaw = &"the message is cut short";

/// Takes a message off `input`, with the offset and timestamp that it stores.
#[inline(always)]
pub(crate) fn parse<'a>(input: &mut &'a [u8]) -> Result<Record<'a>, Flaw> {
    let message = split(input, None)?;
    let (body, header) = BatchHeader::legacy(message).map_err(|_| CUT_SHORT)?;
    let (body, key) = sized(body).map_err(|_| CUT_SHORT)?;
    let (body, value) = sized(body).map_err(|_| CUT_SHORT)?;
    if !body.is_empty() {
        return Err(&"the message is longer than its fields");
    }
    Ok(Record {
        offset: header.offset,
        timestamp: header.max_timestamp,
        key,
        value,
        headers: Headers::NONE,
        message: Some(message),
    })
}

/// The compressed message set inside a wrapper.
pub(crate) fn wrapped(mut wrapper: &[u8]) -> Result<&[u8], Flaw> {
    parse(&mut wrapper)?
        .value
        .ok_or(&"the compressed wrapper has a null value")
}

/// Checks a decompressed message set, and gives what to add to each offset in it.
///
/// A flaw comes with the position of its message.
pub(crate) fn offset_shift(
    wrapper: &BatchHeader,
    set: &[u8],
    crc: Option<Crc>,
) -> Result<i64, (usize, Flaw)> {
    let (mut rest, mut last_offset) = (set, None);
    while !rest.is_empty() {
        let position = set.len() - rest.len();
        let message = split(&mut rest, crc).map_err(|flaw| (position, flaw))?;
        let header = BatchHeader::parse(message, 0);
        if header.magic() > 1 || header.codec_id() != 0 {
            return Err((
                position,
                &"a wrapper may hold only uncompressed messages of magic 0 or 1",
            ));
        }
        last_offset = Some(header.offset);
    }
    let last_offset = last_offset.ok_or((0, &"the compressed wrapper holds no message"))?;
    // Some clients leave a magic 1 wrapper's offset at 0; Kafka then takes the inner ones as they are.
    if wrapper.magic() == 0 || wrapper.offset == 0 {
        return Ok(0);
    }
    if wrapper.offset < last_offset {
        return Err((0, &"the wrapper's offset is below that of its last message"));
    }
    Ok(wrapper.offset.wrapping_sub(last_offset))
}

#[inline(always)]
fn split<'a>(input: &mut &'a [u8], crc: Option<Crc>) -> Result<&'a [u8], Flaw> {
    let message = frame::split(input, crc).map_err(|fault| match fault {
        Fault::Short { .. } => CUT_SHORT,
        Fault::Length(_) => &"the message's length is too small",
        Fault::Magic(_) => &"the message has an unknown magic",
        Fault::Checksum(_) => &"the message's own checksum is wrong",
    })?;
    *input = &input[message.len()..];
    Ok(message)
}

#[inline(always)]
fn sized(input: &[u8]) -> Parsed<'_, Option<&[u8]>> {
    let (input, length) = be_i32(input)?;
    match usize::try_from(length) {
        Ok(length) => take(length)(input).map(|(rest, bytes)| (rest, Some(bytes))),
        Err(_) => Ok((input, None)),
    }
}
