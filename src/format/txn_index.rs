//! `.txnindex` files.

use nom::number::complete::{be_i16, be_i64};
use nom::sequence::Tuple;

use super::Parsed;
use crate::{Error, Result};

/// A transaction that was aborted.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct AbortedTransaction {
    /// Whose transaction it was.
    pub producer_id: i64,
    /// Its first record, which may be in an earlier segment.
    pub first_offset: i64,
    /// Its abort marker.
    pub last_offset: i64,
    /// The last stable offset once it had ended.
    pub last_stable_offset: i64,
}

/// A `.txnindex` file: the aborted transactions whose markers are in one segment.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct TransactionIndex {
    /// In the order of their markers.
    pub entries: Vec<AbortedTransaction>,
    /// The bytes after the last whole entry: an append in progress, or damage. Kafka ignores them.
    pub trailing_bytes: usize,
}

impl TransactionIndex {
    /// The bytes that one entry takes.
    pub const ENTRY_SIZE: usize = 34;

    /// Reads the file's bytes.
    pub fn parse(bytes: &[u8]) -> Result<Self> {
        let (slots, tail) = bytes.as_chunks::<{ Self::ENTRY_SIZE }>();
        let entries = slots.iter().enumerate().map(|(index, slot)| {
            let fields: Parsed<'_, _> = (be_i16, be_i64, be_i64, be_i64, be_i64).parse(&slot[..]);
            let (_, (version, producer_id, first_offset, last_offset, last_stable_offset)) =
                fields.unwrap_or_default();
            if version != 0 {
                let error =
                    Error::malformed(format!("unknown transaction index version {version}"));
                return Err(error.at((index * Self::ENTRY_SIZE) as u64));
            }
            Ok(AbortedTransaction {
                producer_id,
                first_offset,
                last_offset,
                last_stable_offset,
            })
        });
        Ok(Self {
            entries: entries.collect::<Result<_>>()?,
            trailing_bytes: tail.len(),
        })
    }
}
