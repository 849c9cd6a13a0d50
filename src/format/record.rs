//! One record, and the magic 2 encoding of it.

use std::fmt;

use super::checksum::{Checksum, Crc};
use super::frame::Frame;
use super::varint::Input;
use super::{prefetch, present, rarely, usual};

/// What is wrong with a record.
pub(crate) type Flaw = &'static &'static str;

const CUT_SHORT: Flaw = &"a field is cut short, or a varint is too long";
const NEGATIVE: Flaw = &"a length or count is negative";
const SURPLUS: Flaw = &"the record is longer than its fields";

/// A record, borrowed from its batch or from the [`Scratch`](crate::Scratch).
#[derive(Clone, Copy)]
pub struct Record<'a> {
    pub(crate) offset: i64,
    pub(crate) timestamp: i64,
    pub(crate) key: Option<&'a [u8]>,
    pub(crate) value: Option<&'a [u8]>,
    pub(crate) headers: Headers<'a>,
    /// The whole message in magic 0 and 1, which has a checksum of its own.
    pub(crate) message: Option<&'a [u8]>,
}

impl<'a> Record<'a> {
    /// The record's offset in its partition.
    #[inline]
    pub fn offset(&self) -> i64 {
        self.offset
    }

    /// The timestamp that a consumer sees, in epoch milliseconds. `None` where Kafka says -1.
    #[inline]
    pub fn timestamp(&self) -> Option<i64> {
        present(self.timestamp)
    }

    /// The key. A null key differs from an empty one.
    #[inline]
    pub fn key(&self) -> Option<&'a [u8]> {
        self.key
    }

    /// The value. `None` is a tombstone.
    #[inline]
    pub fn value(&self) -> Option<&'a [u8]> {
        self.value
    }

    /// The headers in their stored order, duplicates included.
    #[inline]
    pub fn headers(&self) -> Headers<'a> {
        self.headers
    }

    /// The checksum of a message of magic 0 or 1. Magic 2 has checksums on batches only.
    pub fn legacy_checksum(&self) -> Option<Checksum> {
        let message = self.message?;
        Some(
            Frame::measure(message)
                .ok()?
                .checksum(message, Crc::detect()),
        )
    }

    /// Takes a magic 2 record off `input`. Its offset and timestamp are still the deltas.
    ///
    /// This is the hot loop, where plain slices are more than twice as fast as nom.
    #[inline(always)]
    pub(crate) fn parse(input: &mut &'a [u8], prefetch_distance: usize) -> Result<Self, Flaw> {
        let front = match usual::front(input) {
            Some(front) => front,
            None => Front::parse(input)?,
        };
        let mut fields = front.fields;
        *input = front.after;
        prefetch::ahead(fields.bytes, prefetch_distance);
        let (value, headers) = match usual::last_value(fields) {
            Some(value) => (Some(value), Headers::NONE),
            None => (sized(&mut fields)?, Headers::checked(fields)?),
        };
        Ok(Self {
            offset: front.offset,
            timestamp: front.timestamp,
            key: front.key,
            value,
            headers,
            message: None,
        })
    }
}

/// A magic 2 record up to its value.
pub(super) struct Front<'a> {
    pub(super) timestamp: i64,
    pub(super) offset: i64,
    pub(super) key: Option<&'a [u8]>,
    /// The whole record, read as far as this.
    pub(super) fields: Input<'a>,
    /// What follows the record.
    pub(super) after: &'a [u8],
}

impl<'a> Front<'a> {
    #[inline(always)]
    pub(super) fn parse(input: &'a [u8]) -> Result<Self, Flaw> {
        let mut whole = Input::new(input);
        let length = sized(&mut whole)?.ok_or(NEGATIVE)?.len();
        let (bytes, after) = input.split_at(whole.at);
        let at = whole.at - length;
        let mut fields = Input { bytes, at };
        let _attributes = fields.byte().ok_or(CUT_SHORT)?;
        Ok(Self {
            timestamp: fields.long().ok_or(CUT_SHORT)?,
            offset: fields.int().ok_or(CUT_SHORT)?.into(),
            key: sized(&mut fields)?,
            fields,
            after,
        })
    }
}

impl fmt::Debug for Record<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Record")
            .field("offset", &self.offset)
            .field("timestamp", &self.timestamp())
            .field("key_len", &self.key.map(<[u8]>::len))
            .field("value_len", &self.value.map(<[u8]>::len))
            .field("headers", &self.headers.len())
            .finish()
    }
}

/// Takes a varint length and that many bytes. Any negative length means null.
#[inline(always)]
fn sized<'a>(input: &mut Input<'a>) -> Result<Option<&'a [u8]>, Flaw> {
    let zigzag = input.zigzag().ok_or(CUT_SHORT)?;
    if zigzag & 1 == 1 {
        return Ok(None);
    }
    Ok(Some(input.take((zigzag >> 1) as usize).ok_or(CUT_SHORT)?))
}

/// One header of a record.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Header<'a> {
    key: &'a [u8],
    value: Option<&'a [u8]>,
}

impl<'a> Header<'a> {
    /// The name. It is meant to be UTF-8, but a broker stores whatever it was sent.
    #[inline]
    pub fn key(&self) -> &'a [u8] {
        self.key
    }

    /// The name as text, if it is UTF-8.
    #[inline]
    pub fn key_str(&self) -> Option<&'a str> {
        str::from_utf8(self.key).ok()
    }

    /// The value, which may be null.
    #[inline]
    pub fn value(&self) -> Option<&'a [u8]> {
        self.value
    }

    #[inline(always)]
    fn parse(input: &mut Input<'a>) -> Result<Self, Flaw> {
        Ok(Self {
            key: sized(input)?.ok_or(NEGATIVE)?,
            value: sized(input)?,
        })
    }
}

/// The headers of a record. They were checked with the record, so reading them cannot fail.
#[derive(Clone, Copy)]
pub struct Headers<'a> {
    pub(crate) encoded: &'a [u8],
    pub(crate) remaining: u32,
}

impl<'a> Headers<'a> {
    pub(crate) const NONE: Self = Self {
        encoded: &[],
        remaining: 0,
    };

    /// `input` must be a count and exactly that many headers.
    #[inline(always)]
    fn checked(mut input: Input<'a>) -> Result<Self, Flaw> {
        let count = input.int().ok_or(CUT_SHORT)?;
        let headers = Self {
            encoded: input.rest(),
            remaining: count.try_into().map_err(|_| NEGATIVE)?,
        };
        for _ in 0..count {
            Header::parse(&mut input)?;
        }
        if input.rest().is_empty() {
            Ok(headers)
        } else {
            Err(SURPLUS)
        }
    }
}

impl<'a> Iterator for Headers<'a> {
    type Item = Header<'a>;

    #[inline(always)]
    fn next(&mut self) -> Option<Header<'a>> {
        if self.remaining == 0 {
            return None;
        }
        // The hint leaves the caller's registers to the records that have no headers.
        rarely();
        self.remaining -= 1;
        let mut input = Input::new(self.encoded);
        let header = Header::parse(&mut input).ok();
        self.encoded = input.rest();
        header
    }

    #[inline]
    fn size_hint(&self) -> (usize, Option<usize>) {
        (self.remaining as usize, Some(self.remaining as usize))
    }
}

impl ExactSizeIterator for Headers<'_> {}
impl std::iter::FusedIterator for Headers<'_> {}

impl fmt::Debug for Headers<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(*self).finish()
    }
}
