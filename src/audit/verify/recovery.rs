//! The broker's recovery of one segment, played through without changing anything.

use std::collections::hash_map::Entry;
use std::collections::{HashMap, HashSet};

use super::forecast::{Restart, SegmentFacts};
use super::loader::{Held, fails};
use crate::audit::Stride;
use crate::audit::survey::indexer::Indexer;
use crate::audit::survey::reader::{Reader, Source};
use crate::disk::transactions::OpenTransactions;
use crate::format::frame;
use crate::{BatchHeader, Batches, ControlType, FileKind, Scratch};

/// `None` if an offset that is to be indexed is not above the one before.
pub(super) fn recover(facts: &SegmentFacts, interval: u32) -> Result<Option<Held<'_>>, Restart> {
    let (base, size) = (
        facts.file.base_offset(),
        facts.invalid_from.unwrap_or(facts.length),
    );
    let mut held = Held {
        size,
        ..Held::empty(facts)
    };
    if facts.is_orderly {
        held.max_timestamp = facts.max_timestamp;
        held.next_offset = facts.next_offset.or(held.next_offset);
        return Ok(Some(held));
    }
    let (source, mut ledger) = (open_log(facts)?, Ledger::before(facts, true));
    let mut indexer = Indexer::new(base);
    let headers = Headers::from(&source, 0).map_while(Result::ok);
    for header in headers.take_while(|header| header.position() < size) {
        if !fits_index(header.last_offset(), base) {
            return Err(overflow(facts, &source));
        }
        indexer.add(&header, header.position(), interval);
        if indexer.has_fallen {
            return Ok(None);
        }
        ledger
            .observe(&header, &source)
            .map_err(|reason| fails(facts, reason))?;
        held.next_offset = Some(header.next_offset());
    }
    indexer.time_entry();
    held.max_timestamp = indexer.largest.timestamp;
    Ok((!indexer.has_fallen).then_some(held))
}

/// The broker's record of open transactions, which misplaced offsets can break.
pub(super) struct Ledger {
    /// The first offset of each producer's transaction.
    open: HashMap<i64, i64>,
    firsts: HashSet<i64>,
    /// The last marker that was put in the `.txnindex`, if that is being rebuilt.
    last_abort: Option<Option<i64>>,
}

impl Ledger {
    /// As the snapshot at the segment's base has it.
    pub(super) fn before(facts: &SegmentFacts, rebuilds_index: bool) -> Self {
        let name = facts.file.name.with_kind(FileKind::ProducerSnapshot);
        let open =
            OpenTransactions::in_snapshot(&facts.file.path().with_file_name(name.to_string()));
        let open = open.unwrap_or_default().first_offsets();
        Self {
            firsts: open.values().copied().collect(),
            open,
            last_abort: rebuilds_index.then_some(None),
        }
    }

    /// Takes in the next batch, or says why the broker throws.
    pub(super) fn observe(
        &mut self,
        header: &BatchHeader,
        source: &Source,
    ) -> Result<(), &'static str> {
        let Some(producer) = header.producer_id().filter(|_| header.is_transactional()) else {
            return Ok(());
        };
        if !header.is_control() {
            if let Entry::Vacant(transaction) = self.open.entry(producer)
                && !self.firsts.insert(*transaction.insert(header.offset))
            {
                return Err("two transactions start at the same offset");
            }
        } else if let Some(first) = self.open.remove(&producer) {
            // Recovery ends transactions batch by batch, and a replay segment by segment.
            if self.last_abort.is_some() {
                self.firsts.remove(&first);
            }
            if let Some(last) = self
                .last_abort
                .as_mut()
                .filter(|_| is_abort(header, source))
                && last.replace(header.offset) >= Some(header.offset)
            {
                return Err("the offsets of its abort markers fall");
            }
        }
        Ok(())
    }
}

fn is_abort(header: &BatchHeader, source: &Source) -> bool {
    let bytes: [u8; 2 * frame::HEADER] = source.peek(header.position());
    let marker = Batches::from_slice(&bytes).next();
    let control = marker.and_then(|batch| batch.ok()?.control(&mut Scratch::with_limit(0)).ok()?);
    control.is_some_and(|control| control.kind == ControlType::Abort)
}

fn fits_index(offset: i64, base: i64) -> bool {
    (offset.checked_sub(base)).is_some_and(|relative| (0..=i32::MAX.into()).contains(&relative))
}

pub(super) fn open_log(facts: &SegmentFacts) -> Result<Source, Restart> {
    let source = Source::open(facts.file.path()).map(Source::without_read_ahead);
    source.map_err(|error| fails(facts, error.kind()))
}

/// The broker can split a segment only if its last batch is the one that overflows.
fn overflow(facts: &SegmentFacts, source: &Source) -> Restart {
    let base_offset = facts.file.base_offset();
    match Headers::from(source, 0).last() {
        Some(Ok(last))
            if last.last_offset() > base_offset && !fits_index(last.last_offset(), base_offset) =>
        {
            Restart::Splits { base_offset }
        }
        _ => fails(facts, "a batch has an offset that the index cannot hold"),
    }
}

/// Headers as a broker walks them, by their lengths alone. An error is where that makes it throw.
pub(super) struct Headers<'a>(Reader<'a>, u64);

impl<'a> Headers<'a> {
    pub(super) fn from(source: &'a Source, position: u64) -> Self {
        Self(Reader::new(source), position)
    }
}

impl Iterator for Headers<'_> {
    type Item = Result<BatchHeader, u64>;

    fn next(&mut self) -> Option<Self::Item> {
        let (position, source) = (std::mem::replace(&mut self.1, u64::MAX), self.0.source);
        let left = source
            .length
            .checked_sub(position)
            .filter(|left| *left > 0)?;
        source.pass(position);
        let mut head = self.0.head(position);
        match Stride::of(&head, left) {
            Stride::Batch(size) => self.1 = position + size,
            Stride::End => return None,
            Stride::Invalid => return Some(Err(position)),
        }
        // Any higher magic is read as 2.
        head[16] = (head[16] as i8).min(2) as u8;
        Some(Ok(BatchHeader::parse(&head, position)))
    }
}
