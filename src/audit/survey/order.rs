//! Which batch is the damaged one when offsets disagree. No checksum covers a base offset.

use std::cmp::Ordering;
use std::collections::VecDeque;

use super::scan::Run;
use super::{Code, Loss, Piece, Witnesses};
use crate::TimeEntry;
use crate::audit::verify::Offsets;

/// A run is judged once this many are waiting, itself included.
const LOOKAHEAD: usize = 3;

enum Verdict {
    Sound,
    Misplaced,
    /// It or the next run is misplaced, and nothing tells which.
    Undecided,
}

pub(super) struct Order<'a, S> {
    witnesses: &'a Witnesses<'a>,
    sink: S,
    /// Each with the damage that follows it.
    waiting: VecDeque<(Run, Option<Loss>)>,
    /// The offset after the last sound run.
    floor: i64,
    /// Where the next run starts if the log has no gap. Unknown after unreadable bytes.
    expected: Option<i64>,
    /// The first offset that the next loss can have held.
    lost_from: i64,
    /// Damage whose last offset shows only at the next sound run.
    loss: Option<Loss>,
}

impl<'a, S: FnMut(Piece<'_>)> Order<'a, S> {
    pub(super) fn new(witnesses: &'a Witnesses<'a>, sink: S) -> Self {
        let start = witnesses.base.map(|base| base.max(witnesses.floor));
        Self {
            witnesses,
            sink,
            waiting: VecDeque::new(),
            floor: witnesses.floor,
            expected: start,
            lost_from: start.unwrap_or(0),
            loss: None,
        }
    }

    #[inline]
    pub(super) fn add_run(&mut self, run: &Run) {
        if self.waiting.is_empty() && self.continues(run) {
            return self.keep(run);
        }
        self.waiting.push_back((*run, None));
        while self.waiting.len() >= LOOKAHEAD
            || (self.waiting.front()).is_some_and(|(run, _)| self.continues(run))
        {
            self.judge_front();
        }
    }

    pub(super) fn add_loss(&mut self, loss: Loss) {
        match self.waiting.back_mut() {
            Some((_, after)) => Loss::join(after, loss),
            None => self.lose_bytes(loss),
        }
    }

    /// The least offset that a batch after everything so far can have.
    pub(super) fn least_next(&self) -> i64 {
        let spans = self.waiting.iter().map(|(run, _)| run.span());
        spans.fold(self.lost_from, i64::saturating_add)
    }

    pub(super) fn finish(mut self) {
        while !self.waiting.is_empty() {
            self.judge_front();
        }
        let claimed = self.loss.as_ref().and_then(|loss| loss.claimed_next);
        let attested = self.witnesses.ends.iter().copied().max().max(claimed);
        let end = attested.filter(|end| *end > self.lost_from);
        self.close_loss(self.witnesses.next_base.or(end));
    }

    #[inline]
    fn continues(&self, run: &Run) -> bool {
        run.first <= run.last && (Some(run.first) == self.expected || run.first == self.lost_from)
    }

    fn judge_front(&mut self) {
        let (count, cause, reason) = match self.verdict() {
            Verdict::Sound => (0, Code::BadOffset, ""),
            Verdict::Misplaced => (1, Code::BadOffset, "which cannot be right in this place"),
            Verdict::Undecided => (
                2,
                Code::OffsetConflict,
                "which the next batch contradicts, and nothing shows which of the two is right",
            ),
        };
        for _ in 0..count.max(1) {
            let Some((run, after)) = self.waiting.pop_front() else {
                return;
            };
            if count == 0 {
                self.keep(&run);
            } else {
                self.expected = self.expected.map(|at| at.saturating_add(run.span()));
                let claim = Offsets::new(run.first, run.last);
                let reason = format!("the batch is intact but claims {claim}, {reason}");
                let loss = Loss::new(run.start..run.end, cause, reason, self.expected);
                Loss::join(&mut self.loss, loss);
            }
            after.into_iter().for_each(|loss| self.lose_bytes(loss));
        }
    }

    fn verdict(&self) -> Verdict {
        let at = |index| self.waiting.get(index).map(|(run, _)| run);
        let (Some(run), next, third) = (at(0), at(1), at(2)) else {
            return Verdict::Sound;
        };
        let sound_if = |sound| {
            if sound {
                Verdict::Sound
            } else {
                Verdict::Misplaced
            }
        };
        if run.first < self.floor || run.last < run.first {
            return Verdict::Misplaced;
        }
        if self.continues(run) {
            return Verdict::Sound;
        }
        let support = self.support(run, run.first, next);
        if run.first < self.lost_from || run.last >= self.witnesses.ceiling() {
            // With a witness on its side, it is a file's name that is wrong.
            return sound_if(support > 0);
        }
        if let Some(next) = next.filter(|next| next.first <= run.last) {
            return self.settle_conflict(run, next, third);
        }
        // A gap. The cleaner leaves gaps, but never in the active segment.
        let against = self.expected.map_or(0, |at| self.support(run, at, next));
        sound_if(against <= support || (against < 2 && !self.witnesses.is_last))
    }

    /// Either run can be right only if that leaves the other room between its neighbours.
    fn settle_conflict(&self, run: &Run, next: &Run, third: Option<&Run>) -> Verdict {
        let bound = third.map_or(self.witnesses.ceiling(), |third| third.first);
        let earliest = self.lost_from.saturating_add(run.span());
        if next.first < earliest || next.last >= bound {
            return Verdict::Sound;
        }
        if run.next().saturating_add(next.span()) > bound {
            return Verdict::Misplaced;
        }
        let for_next = self.support(next, next.first, third)
            + usize::from(next.first == earliest)
            + self.entries_for(run, self.lost_from);
        let for_run = self.entries_for(run, run.first) + self.entries_for(next, run.next());
        match for_run.cmp(&for_next) {
            Ordering::Greater => Verdict::Sound,
            Ordering::Less => Verdict::Misplaced,
            Ordering::Equal => Verdict::Undecided,
        }
    }

    /// How many witnesses would agree if `run` started at `first`.
    fn support(&self, run: &Run, first: i64, next: Option<&Run>) -> usize {
        let witnesses = self.witnesses;
        let end = first.saturating_add(run.span());

        let followed = match (next, witnesses.next_base) {
            (Some(next), _) => usize::from(next.first == end),
            (None, Some(next_base)) => usize::from(next_base == end),
            (None, None) => witnesses.ends.iter().filter(|at| **at == end).count(),
        };
        followed + self.entries_for(run, first)
    }

    /// How many index entries would agree if `run` started at `first`.
    fn entries_for(&self, run: &Run, first: i64) -> usize {
        let witnesses = self.witnesses;
        let offset = first.wrapping_add(run.head.offset.wrapping_sub(run.first));
        let timed = TimeEntry { offset, ..run.head };
        let times = witnesses.times;
        let time = times.binary_search_by_key(&timed.timestamp, |entry| entry.timestamp);
        usize::from(witnesses.indexed_at(run.start) == Some(offset))
            + usize::from(time.is_ok_and(|slot| times[slot] == timed))
    }

    #[inline]
    fn keep(&mut self, run: &Run) {
        if self.loss.is_some() {
            self.close_loss(Some(run.first));
        }
        (self.floor, self.lost_from) = (run.next(), run.next());
        self.expected = Some(run.next());
        (self.sink)(Piece::Sound(run));
    }

    fn lose_bytes(&mut self, loss: Loss) {
        self.expected = None;
        Loss::join(&mut self.loss, loss);
    }

    fn close_loss(&mut self, end: Option<i64>) {
        let Some(mut loss) = self.loss.take() else {
            return;
        };
        let first = self.lost_from;
        loss.offsets = end.is_none_or(|end| end > first).then(|| Offsets {
            first,
            last: end.map(|end| end - 1),
        });
        (self.sink)(Piece::Lost(loss));
    }
}
