//! Signs that a batch is only the value of a record in another batch.

use super::reader::Source;
use crate::format::frame;
use crate::format::varint::Input;

/// A record with more headers than this is not followed.
const MOST_HEADERS: i32 = 256;

/// Follows the records of a damaged, uncompressed batch by their lengths alone.
pub(super) struct RecordWalk<'a> {
    source: &'a Source,
    start: u64,
    reached: u64,
    stuck: bool,
}

impl<'a> RecordWalk<'a> {
    pub(super) fn of_batch_at(source: &'a Source, position: u64) -> Self {
        let start = position + frame::HEADER as u64;
        Self {
            source,
            start,
            reached: start,
            stuck: false,
        }
    }

    /// Whether a record lies across `position`. Ask in rising order.
    pub(super) fn covers(&mut self, position: u64) -> bool {
        while !self.stuck && self.reached <= position {
            match record_end(self.source, self.reached) {
                Some(end) => self.reached = end,
                None => self.stuck = true,
            }
        }
        self.reached > self.start && self.reached > position
    }

    pub(super) fn ended_at(&self, position: u64) -> bool {
        self.stuck && self.reached > self.start && self.reached == position
    }

    /// Whether the walk stopped at a record that the file cuts off, and that would end by `limit`.
    pub(super) fn is_cut_off(&self, limit: u64) -> bool {
        let mut fields = Fields(self.source, self.reached);
        let end = fields.length().map(|length| fields.1 + length);
        end.is_some_and(|end| end > self.source.length && end <= limit) && fields.attributes()
    }
}

/// Reads a record's lengths and jumps over what they measure, so a lying one costs nothing.
struct Fields<'a>(&'a Source, u64);

impl Fields<'_> {
    fn number(&mut self) -> Option<i64> {
        let bytes: [u8; 10] = self.0.peek(self.1);
        let mut input = Input::new(&bytes);
        let number = input.long()?;
        self.1 += input.at as u64;
        Some(number)
    }

    fn length(&mut self) -> Option<u64> {
        u32::try_from(self.number()?).ok().map(u64::from)
    }

    fn attributes(&mut self) -> bool {
        self.number() == Some(0)
    }

    fn skip_sized(&mut self) -> Option<()> {
        let length = self.number().filter(|length| *length >= -1)?;
        self.1 += u64::from(u32::try_from(length.max(0)).ok()?);
        Some(())
    }

    fn skip_headers(&mut self) -> Option<()> {
        let count = self
            .length()
            .filter(|count| *count <= MOST_HEADERS as u64)?;
        (0..2 * count).try_for_each(|_| self.skip_sized())
    }
}

/// The end of the magic 2 record at `position`, if its fields fill it exactly.
fn record_end(source: &Source, position: u64) -> Option<u64> {
    let mut fields = Fields(source, position);
    let end = fields.length()? + fields.1;
    (end <= source.length && fields.attributes()).then_some(())?;
    let (_timestamp, _offset) = (fields.number()?, fields.length()?);
    let (_key, _value) = (fields.skip_sized()?, fields.skip_sized()?);
    fields.skip_headers()?;
    (fields.1 == end).then_some(end)
}

/// Where a message of magic 0 or 1 at `position` would end, going by its key and value.
pub(super) fn legacy_ends(source: &Source, position: u64) -> impl Iterator<Item = u64> {
    const KEY_AT: [u64; 2] = [26, 18];
    let skip_sized = |at: u64| {
        let length = i32::from_be_bytes(source.peek(at));
        (length >= -1).then(|| at + 4 + length.max(0) as u64)
    };
    let ends = KEY_AT.map(|key| skip_sized(skip_sized(position + key)?));
    ends.into_iter().flatten()
}

/// The bytes before a batch, which in a record's value would be the value's length.
pub(super) struct Lead([u8; 5]);

impl Lead {
    pub(super) fn before(source: &Source, position: u64) -> Self {
        Self(position.checked_sub(5).map_or([0; 5], |at| source.peek(at)))
    }

    pub(super) fn is_legacy_length(&self, length: u64) -> bool {
        u32::try_from(length).is_ok_and(|length| self.0.ends_with(&length.to_be_bytes()))
    }

    pub(super) fn is_varint(&self, length: u64) -> bool {
        (0..self.0.len()).any(|start| {
            let mut input = Input::new(&self.0[start..]);
            input.long() == Some(length as i64) && input.rest().is_empty()
        })
    }
}

/// Where a record would end if its value ended at `position`, and whether another record follows.
pub(super) fn after_value(source: &Source, position: u64) -> Option<(u64, bool)> {
    let mut fields = Fields(source, position);
    fields.skip_headers()?;
    Some((fields.1, record_end(source, fields.1).is_some()))
}
