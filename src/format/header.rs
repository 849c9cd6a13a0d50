//! What a batch says about itself before any record is read.

use super::field::{be_i8, be_i16, be_i32, be_i64, be_u8, be_u16, be_u32};
use super::frame::{HEADER, OVERHEAD};
use super::{Parsed, present};
use crate::Codec;

const CODEC_BITS: u16 = 0x07;
const LOG_APPEND_TIME: u16 = 0x08;
const TRANSACTIONAL: u16 = 0x10;
const CONTROL: u16 = 0x20;
const DELETE_HORIZON: u16 = 0x40;

/// Who chose a batch's timestamps.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum TimestampType {
    /// The producer.
    CreateTime,
    /// The broker, when it appended the batch.
    LogAppendTime,
}

/// The header of a batch of any magic.
///
/// A message of magic 0 or 1 counts as a batch, and so does a compressed wrapper of several.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct BatchHeader {
    position: u64,
    /// The base offset in magic 2, the last offset before that.
    pub(crate) offset: i64,
    length: i32,
    leader_epoch: i32,
    magic: i8,
    checksum: u32,
    attributes: u16,
    last_offset_delta: i32,
    pub(crate) base_timestamp: i64,
    pub(crate) max_timestamp: i64,
    producer_id: i64,
    producer_epoch: i16,
    base_sequence: i32,
    pub(crate) count: i32,
}

impl BatchHeader {
    /// Reads the header of a batch whose frame has been measured, so `bytes` is long enough.
    #[inline(always)]
    pub(crate) fn parse(bytes: &[u8], position: u64) -> Self {
        let parsed = match bytes.first_chunk::<HEADER>() {
            Some(header) if header[16] == 2 => Self::current(header),
            _ => Self::legacy(bytes),
        };
        Self {
            position,
            ..parsed.map(|(_, header)| header).unwrap_or_default()
        }
    }

    #[inline(always)]
    fn current(input: &[u8]) -> Parsed<'_, Self> {
        let (input, offset) = be_i64(input)?;
        let (input, length) = be_i32(input)?;
        let (input, leader_epoch) = be_i32(input)?;
        let (input, _magic) = be_i8(input)?;
        let (input, checksum) = be_u32(input)?;
        let (input, attributes) = be_u16(input)?;
        let (input, last_offset_delta) = be_i32(input)?;
        let (input, base_timestamp) = be_i64(input)?;
        let (input, max_timestamp) = be_i64(input)?;
        let (input, producer_id) = be_i64(input)?;
        let (input, producer_epoch) = be_i16(input)?;
        let (input, base_sequence) = be_i32(input)?;
        let (input, count) = be_i32(input)?;
        let header = Self {
            position: 0,
            offset,
            length,
            leader_epoch,
            magic: 2,
            checksum,
            attributes,
            last_offset_delta,
            base_timestamp,
            max_timestamp,
            producer_id,
            producer_epoch,
            base_sequence,
            count,
        };
        Ok((input, header))
    }

    /// Leaves the key's length and what follows it.
    #[inline(always)]
    pub(crate) fn legacy(input: &[u8]) -> Parsed<'_, Self> {
        let (input, offset) = be_i64(input)?;
        let (input, length) = be_i32(input)?;
        let (input, checksum) = be_u32(input)?;
        let (input, magic) = be_i8(input)?;
        let (input, attributes) = be_u8(input)?;
        let (input, timestamp) = if magic == 0 {
            (input, -1)
        } else {
            be_i64(input)?
        };
        let meaningful = if magic == 0 {
            CODEC_BITS
        } else {
            CODEC_BITS | LOG_APPEND_TIME
        };
        let header = Self {
            position: 0,
            offset,
            length,
            leader_epoch: -1,
            magic,
            checksum,
            attributes: u16::from(attributes) & meaningful,
            last_offset_delta: 0,
            base_timestamp: timestamp,
            max_timestamp: timestamp,
            producer_id: -1,
            producer_epoch: -1,
            base_sequence: -1,
            count: 1,
        };
        Ok((input, header))
    }

    /// Where the batch starts in its file.
    #[inline]
    pub fn position(&self) -> u64 {
        self.position
    }

    /// The bytes that the batch takes in its file.
    #[inline]
    pub fn size(&self) -> u64 {
        OVERHEAD as u64 + u64::from(self.length.unsigned_abs())
    }

    /// The format version: 0, 1 or 2.
    #[inline]
    pub fn magic(&self) -> i8 {
        self.magic
    }

    /// The first offset that the batch spans; compaction may have removed that record.
    ///
    /// `None` for a compressed wrapper of magic 0 or 1, where only the records tell.
    #[inline]
    pub fn base_offset(&self) -> Option<i64> {
        (!self.is_wrapper()).then_some(self.offset)
    }

    /// The last offset that the batch spans; compaction may have removed that record.
    #[inline]
    pub fn last_offset(&self) -> i64 {
        self.offset.wrapping_add(self.last_offset_delta.into())
    }

    /// The offset after this batch.
    #[inline]
    pub fn next_offset(&self) -> i64 {
        self.last_offset().saturating_add(1)
    }

    /// The number of records that the header claims. `None` where [`Self::base_offset`] is.
    #[inline]
    pub fn record_count(&self) -> Option<i32> {
        (!self.is_wrapper()).then_some(self.count)
    }

    /// The codec, or `None` if the header names one that does not exist.
    #[inline]
    pub fn codec(&self) -> Option<Codec> {
        Codec::from_id(self.codec_id())
    }

    /// The largest timestamp in the batch, in epoch milliseconds. Retention goes by this.
    #[inline]
    pub fn max_timestamp(&self) -> Option<i64> {
        present(self.max_timestamp)
    }

    /// Who chose the timestamps. `None` in magic 0, which has none.
    #[inline]
    pub fn timestamp_type(&self) -> Option<TimestampType> {
        (self.magic != 0).then_some(match self.has(LOG_APPEND_TIME) {
            true => TimestampType::LogAppendTime,
            false => TimestampType::CreateTime,
        })
    }

    /// When the cleaner may drop this batch's tombstones or marker, once it has seen them.
    #[inline]
    pub fn delete_horizon(&self) -> Option<i64> {
        self.has(DELETE_HORIZON).then_some(self.base_timestamp)
    }

    /// Whether the batch belongs to a transaction.
    #[inline]
    pub fn is_transactional(&self) -> bool {
        self.has(TRANSACTIONAL)
    }

    /// Whether the batch holds Kafka's own control records, which consumers never see.
    #[inline]
    pub fn is_control(&self) -> bool {
        self.has(CONTROL)
    }

    /// The epoch of the leader that appended the batch.
    #[inline]
    pub fn leader_epoch(&self) -> Option<i32> {
        present(self.leader_epoch)
    }

    /// The id of an idempotent or transactional producer.
    #[inline]
    pub fn producer_id(&self) -> Option<i64> {
        present(self.producer_id)
    }

    /// That producer's epoch.
    #[inline]
    pub fn producer_epoch(&self) -> Option<i16> {
        present(self.producer_epoch)
    }

    /// The producer's sequence number for the record at `offset` in this batch.
    #[inline]
    pub fn sequence_at(&self, offset: i64) -> Option<i32> {
        let base = present(self.base_sequence)?;
        let delta = offset.wrapping_sub(self.offset) as i32;
        // Sequences wrap from the largest `i32` to 0.
        Some(match base > i32::MAX.wrapping_sub(delta) {
            true => base.wrapping_add(delta).wrapping_sub(i32::MIN),
            false => base.wrapping_add(delta),
        })
    }

    /// The checksum as stored.
    #[inline]
    pub fn stored_checksum(&self) -> u32 {
        self.checksum
    }

    #[inline]
    pub(crate) fn codec_id(&self) -> u8 {
        (self.attributes & CODEC_BITS) as u8
    }

    /// The timestamp that overrides those of the records, if the broker set one.
    #[inline]
    pub(crate) fn append_time(&self) -> Option<i64> {
        self.has(LOG_APPEND_TIME).then_some(self.max_timestamp)
    }

    #[inline]
    fn is_wrapper(&self) -> bool {
        self.magic < 2 && self.codec_id() != 0
    }

    #[inline]
    fn has(&self, flag: u16) -> bool {
        self.attributes & flag != 0
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sequences_wrap_to_zero() {
        let header = BatchHeader {
            offset: 10,
            base_sequence: i32::MAX - 1,
            ..Default::default()
        };
        let sequences = [10, 11, 12, 13].map(|offset| header.sequence_at(offset).unwrap());
        assert_eq!(sequences, [i32::MAX - 1, i32::MAX, 0, 1]);
    }
}
