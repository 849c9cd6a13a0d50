//! The leader epoch of each batch, which no checksum covers, against `leader-epoch-checkpoint`.

use std::path::Path;

use super::report::{Code, Found, Offsets};
use crate::audit::survey::scan::Run;
use crate::files::LeaderEpoch;

pub(super) struct EpochCheck<'a> {
    /// The checkpoint's entries that the walk has not reached.
    ahead: &'a [LeaderEpoch],
    current: Option<i32>,
    /// The epoch of the run before.
    previous: i32,
    /// Whether the checkpoint may have got newer entries since it was read.
    is_running: bool,
    /// The first run that disagrees, stretched to the last, and what was expected of it.
    mismatch: Option<(Run, String)>,
}

impl<'a> EpochCheck<'a> {
    pub(super) fn new(checkpoint: &'a [LeaderEpoch], is_running: bool) -> Self {
        Self {
            ahead: checkpoint,
            current: None,
            previous: -1,
            is_running,
            mismatch: None,
        }
    }

    #[inline]
    pub(super) fn sound(&mut self, run: &Run) {
        while let Some(entry) = (self.ahead.first()).filter(|entry| entry.start_offset <= run.first)
        {
            (self.current, self.ahead) = (Some(entry.epoch), &self.ahead[1..]);
        }
        // Magic 0 and 1 have no epoch.
        let epoch = run.leader_epoch;
        if epoch == -1 {
            return;
        }
        let may_be_newer = self.is_running && self.ahead.is_empty();
        match self.current {
            Some(current) if epoch == current || (epoch > current && may_be_newer) => {}
            Some(current) => self.disagree(run, || format!("the checkpoint says {current}")),
            None if epoch < self.previous => {
                let previous = self.previous;
                self.disagree(run, || format!("the batch before has {previous}"));
            }
            None => {}
        }
        self.previous = epoch;
    }

    #[cold]
    fn disagree(&mut self, run: &Run, expected: impl FnOnce() -> String) {
        let (all, _) = self.mismatch.get_or_insert_with(|| (*run, expected()));
        (all.end, all.last) = (run.end, run.last);
    }

    /// What was found in the segment that has just been walked.
    pub(super) fn take(&mut self, log: &Path) -> Option<Found> {
        let (run, expected) = self.mismatch.take()?;
        let message = format!(
            "a batch has leader epoch {}, but {expected}; the records are intact",
            run.leader_epoch
        );
        let found = Code::LeaderEpochMismatch.found(log, message);
        Some((found.at(run.start..run.end)).affecting(Offsets::new(run.first, run.last)))
    }
}
