//! Finding the next real batch after damage, in time linear in the file.
//!
//! A right checksum does not make a batch real: it may be the value of a record. So the end of the
//! damaged batch is taken from the best evidence there is, and a batch that was found only by
//! searching must fit its place.

use std::ops::Range;

use super::Witnesses;
use super::checksums::Checksums;
use super::inside::{self, Lead, RecordWalk};
use super::reader::{Reader, Source};
use crate::BatchHeader;
use crate::disk::tail;
use crate::format::checksum::{Checksum, Crc};
use crate::format::frame::{self, Frame, all_zero};

type Head = [u8; frame::HEADER];

/// Up to this size it is cheaper to checksum a batch outright.
pub(super) const SMALL: usize = 4 << 10;
/// Batches that follow each other for this long are no record's value.
const CONVINCING: u64 = 16 << 20;

/// Where the damage ends.
pub(super) struct Resume {
    pub(super) position: u64,
    /// Whether the checksum is right for that end, so that only the length field is wrong.
    pub(super) length_lied: bool,
}

pub(super) struct Resync<'a> {
    source: &'a Source,
    witnesses: &'a Witnesses<'a>,
    reader: Reader<'a>,
    checksums: Checksums<'a>,
}

/// The header in `head`, if a broker could have written it.
pub(super) fn plausible(head: &[u8], position: u64) -> Option<BatchHeader> {
    let frame = Frame::measure(head).ok()?;
    let head = head.get(..frame.size.min(frame::HEADER))?;
    let header = BatchHeader::parse(head, position);
    let span = header.last_offset().checked_sub(header.offset)?;
    let unused_attributes = match frame.magic {
        2 => head[21],
        _ => head[17] >> 4,
    };
    let counted = span >= 0 && (0..=span + 1).contains(&header.count.into());
    (header.offset >= 0 && unused_attributes == 0 && header.codec().is_some() && counted)
        .then_some(header)
}

/// The first plausible header that starts in `range`, of a batch that the file has room for.
pub(super) fn next_plausible(reader: &mut Reader<'_>, range: Range<u64>) -> Option<BatchHeader> {
    let (mut position, length) = (range.start, reader.source.length);
    while position < range.end {
        let bytes = reader.until(position, 2 * frame::HEADER, range.end);
        let whole = match bytes.len() < 2 * frame::HEADER {
            true => bytes.len(),
            false => bytes.len() - frame::HEADER,
        };
        let count = whole.min((range.end - position) as usize);
        let is_blank = all_zero(bytes);
        let found = (0..if is_blank { 0 } else { count }).find_map(|skipped| {
            let (head, at) = (&bytes[skipped..], position + skipped as u64);
            // Most bytes fail on the magic or the length, which is quick to see.
            let fits = *head.get(16)? <= 2 && at + Frame::measure(head).ok()?.size as u64 <= length;
            fits.then(|| plausible(head, at))?
        });
        if found.is_some() || count == 0 {
            return found;
        }
        position += count as u64;
        if is_blank {
            let data = reader.source.next_data(position);
            position = position.max(data.saturating_sub(frame::HEADER as u64));
        }
        reader.source.pass(position.saturating_sub(2 * CONVINCING));
    }
    None
}

fn end_of(header: &BatchHeader) -> u64 {
    header.position() + header.size()
}

impl<'a> Resync<'a> {
    pub(super) fn new(source: &'a Source, witnesses: &'a Witnesses<'a>) -> Self {
        Self {
            source,
            witnesses,
            reader: Reader::new(source),
            checksums: Checksums::new(source),
        }
    }

    /// The checksums of a batch of any size, without a buffer of that size.
    pub(super) fn checksum(&mut self, frame: Frame, head: &Head, position: u64) -> Checksum {
        self.checksums.of(frame, head, position)
    }

    /// Finds the end of the damage at `start`. No real batch after it is below offset `least`.
    pub(super) fn resume(&mut self, start: u64, least: i64) -> Resume {
        let head = self.reader.head(start);
        let damaged = plausible(&head, start).filter(|header| self.is_near(header.offset, least));
        let mut records = RecordWalk::of_batch_at(self.source, start);
        let mut stated = self.stated_end(start, &head, least);
        let mut from = start + 1;
        loop {
            let until = stated.unwrap_or(self.source.length);
            let found = self.next_intact(from..until);
            let position = found.map_or(until, |header| header.position());
            let length_lied = self.checksum_ends_at(&head, start..position);
            let resume = Resume {
                position,
                length_lied,
            };
            if length_lied || position == self.source.length {
                return resume;
            }
            let is_inside = records.covers(position);
            let Some(found) = found else {
                if !is_inside {
                    return resume;
                }
                (stated, from) = (None, until);
                continue;
            };
            let indexed = self.witnesses.indexed_at(position);
            if found.offset >= least && indexed.is_some_and(|at| self.is_near(at, found.offset)) {
                return resume;
            }
            let outer = damaged.filter(|outer| position < end_of(outer));
            let is_inside = is_inside
                || stated.is_some()
                || outer.is_some_and(|outer| records.is_cut_off(end_of(&outer)));
            let least = outer.map_or(least, |outer| outer.next_offset());
            from = if is_inside || !self.fits(&found, least) {
                end_of(&found).min(until)
            } else if records.ended_at(position) {
                return resume;
            } else {
                match self.doubt(found, least, outer.is_some()) {
                    Some(end) => end,
                    None => return resume,
                }
            };
        }
    }

    /// Where the damaged batch says that it ends, if a batch or the end of the file is there.
    fn stated_end(&mut self, start: u64, head: &Head, least: i64) -> Option<u64> {
        let length = self.source.length;
        let legacy_ends: Vec<u64> = inside::legacy_ends(self.source, start).collect();
        let is_legacy = |next: BatchHeader| next.magic() < 2;
        let by_fields =
            (legacy_ends.iter().copied()).find(|&end| self.intact_at(end).is_some_and(is_legacy));
        let is_last_message = head[16] < 2 && legacy_ends.contains(&length);
        let stated = u32::from_be_bytes([head[8], head[9], head[10], head[11]]);
        let end = start + frame::OVERHEAD as u64 + u64::from(stated);
        let next = self.header_at(end);
        let holds = end == length || next.is_some_and(|next| self.fits(&next, least));
        (by_fields.or((stated > 0 && holds).then_some(end))).or(is_last_message.then_some(length))
    }

    fn checksum_ends_at(&mut self, head: &Head, bytes: Range<u64>) -> bool {
        let size = bytes.end - bytes.start;
        let mut mended = *head;
        mended[8..12].copy_from_slice(&(size as u32).wrapping_sub(12).to_be_bytes());
        (size <= CONVINCING && mended != *head && plausible(&mended, 0).is_some())
            && Frame::measure(&mended)
                .is_ok_and(|frame| self.checksum(frame, head, bytes.start).is_valid())
    }

    /// Follows the batches from `first`. If they seem to be a record's value, gives their end.
    fn doubt(&mut self, first: BatchHeader, least: i64, is_claimed: bool) -> Option<u64> {
        let start = first.position();
        let lead = Lead::before(self.source, start);
        // Spans are summed, since any base offset but the first may be damaged too.
        let (mut end, mut next_offset) = (end_of(&first), first.next_offset());
        if lead.is_varint(first.size()) {
            return Some(end);
        }
        loop {
            if lead.is_legacy_length(end - start) {
                return Some(end);
            }
            let Some(next) = self.intact_at(end) else {
                break;
            };
            let is_indexed = self.witnesses.indexed_at(end) == Some(next.last_offset());
            if is_indexed || end - start > CONVINCING {
                return None;
            }
            end = end_of(&next);
            next_offset = next_offset.saturating_add(next.next_offset() - next.offset);
        }
        let after: [u8; frame::PREFIX] = self.source.peek(end);
        let goes_on = (after.first_chunk())
            .is_some_and(|offset| self.is_near(i64::from_be_bytes(*offset), next_offset));
        let may_go_on = all_zero(&after) || (end > end_of(&first) && !is_claimed);
        let is_real = !lead.is_varint(end - start)
            && !self.ends_a_record(end)
            && (goes_on || (may_go_on && !self.is_contradicted(end, least..next_offset)));
        (!is_real).then_some(end)
    }

    /// Whether the rest of a record lies at `position`, and then another record or a batch.
    fn ends_a_record(&mut self, position: u64) -> bool {
        inside::after_value(self.source, position).is_some_and(|(end, has_more)| {
            has_more || end == self.source.length || self.intact_at(end).is_some()
        })
    }

    /// Whether the next intact batch from `position` on has one of the offsets that are `taken`.
    fn is_contradicted(&mut self, position: u64, taken: Range<i64>) -> bool {
        let next = self.next_intact(position..self.source.length.min(position + CONVINCING));
        next.is_some_and(|next| taken.contains(&next.offset))
    }

    fn fits(&self, header: &BatchHeader, least: i64) -> bool {
        header.offset >= least && header.last_offset() < self.witnesses.ceiling()
    }

    /// Whether one segment can hold both offsets, in this order.
    fn is_near(&self, offset: i64, least: i64) -> bool {
        let is_unnamed = self.witnesses.base.is_none() && least == 0;
        offset >= least && (is_unnamed || offset - least <= i32::MAX.into())
    }

    fn header_at(&self, position: u64) -> Option<BatchHeader> {
        plausible(&self.source.peek::<{ frame::HEADER }>(position), position)
    }

    fn intact_at(&mut self, position: u64) -> Option<BatchHeader> {
        let header = self.header_at(position)?;
        (end_of(&header) <= self.source.length && self.is_intact(&header)).then_some(header)
    }

    fn next_intact(&mut self, mut range: Range<u64>) -> Option<BatchHeader> {
        loop {
            let header = next_plausible(&mut self.reader, range.clone())?;
            if self.is_intact(&header) {
                return Some(header);
            }
            range.start = header.position() + 1;
        }
    }

    fn is_intact(&mut self, header: &BatchHeader) -> bool {
        let (position, size) = (header.position(), header.size() as usize);
        if size <= SMALL {
            let bytes = self.reader.until(position, size, position + SMALL as u64);
            return frame::split(bytes, Some(Crc::detect())).is_ok();
        }
        // Little in a legacy header can be wrong, so any bytes pass for one now and then.
        let mut legacy_ends = inside::legacy_ends(self.source, position);
        if header.magic() < 2 && !legacy_ends.any(|end| end == end_of(header)) {
            return false;
        }
        let head = tail::head(self.reader.until(position, frame::HEADER, position));
        Frame::measure(&head).is_ok_and(|frame| self.checksum(frame, &head, position).is_valid())
    }
}
