//! An index read whole, with nothing taken on trust.

use std::path::Path;

use super::reader::{Reader, Source};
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
        let mut reader = Reader::new(&source);
        let entries: Vec<E> = ordered_entries(&mut reader, base);
        let (size, end) = (E::SIZE as u64, (entries.len() * E::SIZE) as u64);
        let last_at = (source.length / size)
            .checked_sub(1)
            .map(|slot| slot * size);
        let last: Option<[u8; 12]> = last_at.map(|at| source.peek(at));
        let rest = Rest {
            is_padded: end + size <= source.length
                && last.is_some_and(|slot| all_zero(&slot[..E::SIZE])),
            is_disordered: source.length % size != 0
                || (entries.len() < MOST_ENTRIES && !reader.is_zero_from(end)),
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

fn ordered_entries<E: IndexEntry>(reader: &mut Reader<'_>, base: i64) -> Vec<E> {
    let slots = reader.source.left(0) / E::SIZE;
    let mut entries: Vec<E> = Vec::with_capacity(slots.min(1 << 18));
    // Timestamp 0 at the base offset is all zeros. It is real if it stands alone or is followed.
    let zero_is_real = E::MAY_START_WITH_ZERO
        && (reader.source.length == E::SIZE as u64
            || !all_zero(&reader.source.peek::<12>(E::SIZE as u64)));
    while entries.len() < MOST_ENTRIES {
        let position = (entries.len() * E::SIZE) as u64;
        let bytes = reader.until(position, E::SIZE, 2 * position + 4096);
        if bytes.len() < E::SIZE {
            break;
        }
        for slot in bytes.chunks_exact(E::SIZE) {
            let entry = E::parse(slot, base);
            let in_order = match entries.last() {
                Some(previous) => entry.follows(previous),
                None => entry.can_be_first(base) && (zero_is_real || !all_zero(slot)),
            };
            if !in_order {
                return entries;
            }
            entries.push(entry);
        }
    }
    entries
}
