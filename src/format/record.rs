//! One record, and the magic 2 encoding of it.

use std::fmt;

use super::checksum::{Checksum, Crc};
use super::frame::Frame;
use super::varint::{self, Input};
use super::{prefetch, present};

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
    pub(crate) fn parse(input: &mut Input<'a>, prefetch_distance: usize) -> Result<Self, Flaw> {
        let body = sized(input)?.ok_or(NEGATIVE)?;
        prefetch::ahead(body, prefetch_distance);
        let mut body = body.iter();
        let _attributes = body.next().ok_or(CUT_SHORT)?;
        let timestamp = varint::long(&mut body).ok_or(CUT_SHORT)?;
        let offset = varint::int(&mut body).ok_or(CUT_SHORT)?.into();
        let key = sized(&mut body)?;
        let value = sized(&mut body)?;
        let headers = if body.as_slice() == [0] {
            Headers::NONE
        } else {
            varint::rarely();
            Headers::checked(body)?
        };
        Ok(Self {
            offset,
            timestamp,
            key,
            value,
            headers,
            message: None,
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
    let zigzag = varint::zigzag(input).ok_or(CUT_SHORT)?;
    if zigzag & 1 == 1 {
        return Ok(None);
    }
    let (bytes, rest) = input
        .as_slice()
        .split_at_checked((zigzag >> 1) as usize)
        .ok_or(CUT_SHORT)?;
    *input = rest.iter();
    Ok(Some(bytes))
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
    ///
    /// Out of line, it leaves its registers to the records that have no headers.
    #[inline(never)]
    fn checked(mut input: Input<'a>) -> Result<Self, Flaw> {
        let count = varint::int(&mut input).ok_or(CUT_SHORT)?;
        let headers = Self {
            encoded: input.as_slice(),
            remaining: count.try_into().map_err(|_| NEGATIVE)?,
        };
        for _ in 0..count {
            Header::parse(&mut input)?;
        }
        if input.len() == 0 {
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
        self.remaining = self.remaining.checked_sub(1)?;
        let mut input = self.encoded.iter();
        let header = Header::parse(&mut input).ok();
        self.encoded = input.as_slice();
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
