//! What a finding holds, and how the checks put one together.

use std::path::{Path, PathBuf};

use serde::Serialize;

use super::{Cause, shell};
use crate::Error;
use crate::audit::Severity;
use crate::display::Safe;

/// One thing that the doctor found. Its texts are safe to print: what came from files is escaped.
pub type Finding = crate::audit::Finding<Trouble>;

/// What a finding is about, and what to do.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Trouble {
    /// The code, with its own fields.
    #[serde(flatten)]
    pub cause: Cause,
    /// The bytes at stake: held, wasted or about to be lost.
    pub bytes: u64,
    /// The bytes that a remedy, or the broker by itself, would give back.
    pub reclaimable_bytes: u64,
    /// What the finding rests on, a sentence or two each.
    pub evidence: Vec<String>,
    /// Whether it clears by itself.
    pub outlook: Outlook,
    /// What to do, in order.
    pub remedies: Vec<Remedy>,
}

/// What happens if nobody acts.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Outlook {
    /// Whether it clears by itself. `None` if the files do not show.
    pub clears: Option<bool>,
    /// When, in epoch milliseconds, if a time is known.
    pub at: Option<i64>,
    /// The same in words. It may be empty.
    pub text: String,
}

/// One step towards a cure.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Remedy {
    /// The step in words.
    pub action: String,
    /// One line for bash or zsh. It takes a broker's address from `$BOOTSTRAP`.
    pub command: Option<String>,
    /// What the step throws away, if anything.
    pub discards: Option<String>,
}

impl Remedy {
    pub(super) fn advice(action: impl Into<String>) -> Self {
        Self::command(action, None)
    }

    pub(super) fn command(action: impl Into<String>, command: impl Into<Option<String>>) -> Self {
        Self {
            action: action.into(),
            command: command.into(),
            discards: None,
        }
    }

    pub(super) fn discarding(self, what: impl Into<String>) -> Self {
        let discards = Some(what.into());
        Self { discards, ..self }
    }
}

impl Finding {
    pub(super) fn of(
        cause: Cause,
        severity: Severity,
        path: impl Into<PathBuf>,
        message: impl Into<String>,
    ) -> Self {
        Self {
            severity,
            path: path.into(),
            message: message.into(),
            detail: Trouble {
                cause,
                bytes: 0,
                reclaimable_bytes: 0,
                evidence: Vec::new(),
                outlook: Outlook::default(),
                remedies: Vec::new(),
            },
        }
    }

    /// `None` for a race with a running broker, which is nothing wrong.
    pub(super) fn of_error(error: &Error, within: &Path) -> Option<Self> {
        if error.is_race() {
            return None;
        }
        let path = error.path().unwrap_or(within);
        let place = error.position().map(|at| format!(" at byte {at}"));
        let cause = format!("{}: {}.", place.unwrap_or_default(), Safe(error.kind()));
        Some(if error.is_damage() {
            let message = format!("The file is damaged{cause}");
            let action = "See how far the damage goes.";
            Self::of(Cause::DamagedFile, Severity::Error, path, message)
                .remedies([Remedy::command(action, shell::verify(path))])
        } else {
            let message = format!("It could not be examined{cause}");
            Self::of(Cause::Unreadable, Severity::Error, path, message)
        })
    }

    pub(super) fn stake(mut self, bytes: u64, reclaimable: u64) -> Self {
        (self.detail.bytes, self.detail.reclaimable_bytes) = (bytes, reclaimable);
        self
    }

    pub(super) fn evidence(mut self, lines: impl IntoIterator<Item = String>) -> Self {
        self.detail.evidence.extend(lines);
        self
    }

    pub(super) fn remedies(mut self, steps: impl IntoIterator<Item = Remedy>) -> Self {
        self.detail.remedies.extend(steps);
        self
    }

    pub(super) fn clears(self, at: Option<i64>, text: impl Into<String>) -> Self {
        self.outlook(Some(true), at, text)
    }

    pub(super) fn stays(self, text: impl Into<String>) -> Self {
        self.outlook(Some(false), None, text)
    }

    pub(super) fn outlook(
        mut self,
        clears: Option<bool>,
        at: Option<i64>,
        text: impl Into<String>,
    ) -> Self {
        let text = text.into();
        self.detail.outlook = Outlook { clears, at, text };
        self
    }
}

/// `worse` if `condition` holds, and otherwise one step milder.
pub(super) fn severity_if(condition: bool, worse: Severity) -> Severity {
    match (condition, worse) {
        (true, _) => worse,
        (false, Severity::Error) => Severity::Warning,
        (false, _) => Severity::Info,
    }
}
