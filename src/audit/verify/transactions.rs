//! `.txnindex` against the markers of its log.

use std::collections::HashMap;
use std::path::PathBuf;

use super::report::{Code, Listed, Offsets};
use crate::ControlType;
use crate::audit::survey::Loss;
use crate::audit::survey::scan::{Role, Run};
use crate::files::{AbortedTransaction, TransactionIndex};

/// What the walk along a partition has seen of each transactional producer.
#[derive(Default)]
pub(super) struct Producers {
    /// The first record of each transaction that is open.
    open: HashMap<i64, i64>,
    last_commit: HashMap<i64, i64>,
}

impl Producers {
    /// For when batches were not seen: any transaction may have ended among them.
    pub(super) fn forget_open(&mut self) {
        self.open = HashMap::new();
    }
}

pub(super) struct TransactionCheck<'a> {
    path: PathBuf,
    /// `None` if the index cannot be read, so that there is nothing to compare.
    entries: Option<&'a [AbortedTransaction]>,
    slot: usize,
    producers: &'a mut Producers,
    /// From this position on, a marker's entry may not have been written yet.
    unsettled_from: u64,
    findings: Listed,
}

impl<'a> TransactionCheck<'a> {
    pub(super) fn new(
        path: PathBuf,
        entries: Option<&'a [AbortedTransaction]>,
        producers: &'a mut Producers,
        unsettled_from: u64,
    ) -> Self {
        Self {
            path,
            entries,
            slot: 0,
            producers,
            unsettled_from,
            findings: Listed::default(),
        }
    }

    #[inline]
    pub(super) fn sound(&mut self, run: &Run) {
        match run.role {
            Role::Plain => {}
            Role::Transactional { producer, .. } => {
                self.producers.open.entry(producer).or_insert(run.first);
            }
            Role::Control { producer, kind } => self.marker(run, producer, kind),
        }
    }

    pub(super) fn lost(&mut self, loss: &Loss) {
        self.producers.forget_open();
        let Some(lost) = loss.offsets else { return };
        self.pass_unmatched(lost.first);
        while self
            .next()
            .is_some_and(|entry| lost.contains(entry.last_offset))
        {
            self.slot += 1;
        }
    }

    /// `may_go_on` if the log can have grown since it was opened.
    pub(super) fn finish(mut self, may_go_on: bool) -> Listed {
        while !may_go_on && self.next().is_some() {
            self.mismatch("the log has no such abort marker");
        }
        self.findings
    }

    fn marker(&mut self, run: &Run, producer: i64, kind: Option<ControlType>) {
        let first_seen = self.producers.open.remove(&producer);
        self.pass_unmatched(run.last);
        let entry = self.next().filter(|entry| entry.last_offset == run.last);
        let last_commit = self.producers.last_commit.get(&producer).copied();
        match (entry, kind) {
            (Some(entry), Some(ControlType::Abort) | None) if entry.producer_id == producer => {
                if first_seen.is_some_and(|first| first < entry.first_offset) {
                    self.mismatch("the transaction starts earlier, so aborted records are visible");
                } else if last_commit >= Some(entry.first_offset) {
                    self.mismatch("that covers committed records, which are hidden");
                } else if !(0..=run.last).contains(&entry.first_offset)
                    || !(0..=run.next()).contains(&entry.last_stable_offset)
                {
                    self.mismatch("its offsets cannot be right");
                } else {
                    self.slot += 1;
                }
            }
            (Some(_), _) => self.mismatch("the marker there is not that producer's abort"),
            (None, Some(ControlType::Abort)) => {
                let is_due = self.entries.is_some() && run.start < self.unsettled_from;
                if let Some(first) = first_seen.filter(|_| is_due) {
                    self.missing(producer, Offsets::new(first, run.last));
                }
            }
            (None, _) => {}
        }
        if kind == Some(ControlType::Commit) && first_seen.is_some() {
            self.producers.last_commit.insert(producer, run.last);
        }
    }

    fn next(&self) -> Option<AbortedTransaction> {
        self.entries?.get(self.slot).copied()
    }

    /// Reports the entries that no marker from `offset` on can match.
    fn pass_unmatched(&mut self, offset: i64) {
        while let Some(entry) = self.next() {
            let after = self.entries.and_then(|entries| entries.get(self.slot + 1));
            let is_ahead =
                after.is_some_and(|after| (offset..entry.last_offset).contains(&after.last_offset));
            if entry.last_offset >= offset && !is_ahead {
                return;
            }
            self.mismatch("the log has no such abort marker");
        }
    }

    fn position(&self) -> u64 {
        (self.slot * TransactionIndex::ENTRY_SIZE) as u64
    }

    /// Reports the next entry and passes it.
    fn mismatch(&mut self, reason: &str) {
        let Some(entry) = self.next() else { return };
        let offsets = Offsets::new(entry.first_offset, entry.last_offset);
        let producer = entry.producer_id;
        let message = format!("an entry aborts {offsets} of producer {producer}, but {reason}");
        let start = self.position();
        self.slot += 1;
        let mut found = Code::TransactionIndexMismatch.found(&self.path, message);
        found.detail.producer_id = Some(producer);
        (self.findings).push(found.at(start..self.position()).affecting(offsets));
    }

    fn missing(&mut self, producer: i64, offsets: Offsets) {
        let message = format!(
            "producer {producer} aborted a transaction that has no entry, \
             so committed-only consumers get its records"
        );
        let mut found = Code::MissingAbort.found(&self.path, message);
        found.detail.producer_id = Some(producer);
        let position = self.position();
        (self.findings).push(found.at(position..position).affecting(offsets));
    }
}
