//! An index read whole, with nothing taken on trust.

use std::path::Path;

use super::reader::Source;
use crate::disk::pieces;
use crate::error::optional;
use crate::format::frame::all_zero;
use crate::{IndexEntry, Result};

/// Three times what Kafka's default index size holds. Later entries are not checked.
const MOST_ENTRIES: usize = 4 << 20;

#[derive(Debug)]
pub(crate) struct IndexFile<E> {
    /// Up to the first slot that is unused or out of order.
    pub(crate) entries: Vec<E>,
    pub(crate) rest: Rest,
    pub(crate) length: u64,
    /// What a starting broker takes for the last entry.
    pub(crate) last_slot: Option<E>,
}

/// What follows an index's entries.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Rest {
    /// The file ends in zeros.
    pub(crate) is_padded: bool,
    /// Something other than zeros follows.
    pub(crate) is_disordered: bool,
}

impl<E: IndexEntry> IndexFile<E> {
    /// `None` if there is no such file.
    pub(crate) fn read(path: &Path, base: i64) -> Result<Option<Self>> {
        let Some(source) = optional(Source::open(path))? else {
            return Ok(None);
        };
        let entries: Vec<E> = pieces::index_entries(base, MOST_ENTRIES, source.reading())?;
        let (size, end) = (E::SIZE as u64, (entries.len() * E::SIZE) as u64);
        let last_at = (source.length / size)
            .checked_sub(1)
            .map(|slot| slot * size);
        let last: Option<[u8; 12]> = last_at.map(|at| source.peek(at));
        let rest = Rest {
            is_padded: end + size <= source.length
                && last.is_some_and(|slot| all_zero(&slot[..E::SIZE])),
            is_disordered: source.length % size != 0
                || (entries.len() < MOST_ENTRIES && !source.is_zero_from(end)),
        };
        source.take_failure().map_or(Ok(()), Err)?;
        Ok(Some(Self {
            entries,
            rest,
            length: source.length,
            last_slot: last.map(|slot| E::parse(&slot[..E::SIZE], base)),
        }))
    }
}
