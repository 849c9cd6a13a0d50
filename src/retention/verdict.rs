//! What becomes of a segment.

/// One of the broker's three passes, in the order in which it runs them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[cfg_attr(
    feature = "serde",
    derive(serde::Serialize),
    serde(rename_all = "kebab-case")
)]
pub enum Rule {
    /// The segment lies wholly below the log start offset.
    StartOffset,
    /// The log would still have `retention.bytes` without it.
    Size,
    /// Its largest timestamp is more than `retention.ms` ago.
    Time,
}

/// Why a segment stays.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[cfg_attr(
    feature = "serde",
    derive(serde::Serialize),
    serde(rename_all = "kebab-case")
)]
#[non_exhaustive]
pub enum KeepReason {
    /// It is not old enough.
    WithinRetention,
    /// Its largest timestamp is still to come, by more than the hour that Kafka 4 allows a clock.
    FutureTimestamp,
    /// It is old enough, but an older segment stays.
    Blocked,
    /// A rule would delete it, but it reaches the high watermark.
    HighWatermark,
    /// It is the active segment, and empty.
    EmptyActive,
    /// There is no limit on age, and any limit on size is met.
    NoTimeLimit,
    /// The cleanup policy lacks `delete`.
    NoDeletePolicy,
    /// The log is compacted and the cleaner is off.
    CleanerOff,
    /// No topic's rules apply to this directory.
    Exempt,
}

/// Why a segment stays, behind which other, and for how long.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Kept {
    /// Why.
    pub reason: KeepReason,
    /// The base offset of the first segment that expires later than this one, and so holds it up.
    pub behind: Option<i64>,
    /// The first millisecond at which age can delete it, if nothing is appended to it.
    pub until: Option<i64>,
}

/// What the next retention check does with a segment.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fate {
    /// It is deleted.
    Deleted(Rule),
    /// It is deleted if it has been copied to remote storage, which the files do not show.
    DeletedOnceUploaded(Rule),
    /// It stays.
    Kept(Kept),
}

impl Fate {
    /// Whether a rule deletes the segment, at once or after its upload.
    pub fn is_eligible(&self) -> bool {
        self.rule().is_some()
    }

    /// The rule that deletes the segment.
    pub fn rule(&self) -> Option<Rule> {
        match *self {
            Self::Deleted(rule) | Self::DeletedOnceUploaded(rule) => Some(rule),
            Self::Kept(_) => None,
        }
    }

    /// Why the segment stays.
    pub fn kept(&self) -> Option<Kept> {
        match *self {
            Self::Kept(kept) => Some(kept),
            _ => None,
        }
    }
}

/// The answer for one segment.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Verdict {
    /// Its fate by the records, which a broker goes by until it restarts.
    pub fate: Fate,
    /// Its fate after a clean restart, where a time index that the records contradict changes it.
    pub after_restart: Option<Fate>,
}
