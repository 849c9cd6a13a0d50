//! What verification gives back.

use std::fmt;
use std::ops::{AddAssign, Range};
use std::path::Path;

use super::Forecast;
use crate::audit::{Finding, Severity};
use crate::{Error, ErrorKind};

macro_rules! codes {
    ($($(#[$doc:meta])* $code:ident = $name:literal, $severity:ident;)*) => {
        /// What kind of thing was found.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[cfg_attr(feature = "serde", derive(serde::Serialize))]
        #[non_exhaustive]
        pub enum Code {
            $($(#[$doc])* #[cfg_attr(feature = "serde", serde(rename = $name))] $code,)*
        }

        impl Code {
            fn severity(self) -> Severity {
                match self { $(Self::$code => Severity::$severity,)* }
            }
        }

        impl fmt::Display for Code {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.pad(match self { $(Self::$code => $name,)* })
            }
        }
    };
}

codes! {
    /// A batch's bytes are not those that were checksummed.
    ChecksumMismatch = "checksum-mismatch", Error;
    /// A batch's length or magic is wrong.
    BadFraming = "bad-framing", Error;
    /// The log ends inside a batch.
    TornTail = "torn-tail", Error;
    /// The log ends in zeros, and was not preallocated.
    ZeroTail = "zero-tail", Error;
    /// A batch's checksum is right, but its records cannot be decoded.
    UndecodableBatch = "undecodable-batch", Error;
    /// An intact batch has a base offset that cannot be right.
    BadOffset = "bad-offset", Error;
    /// Two intact batches claim the same offsets, and nothing shows which is right.
    OffsetConflict = "offset-conflict", Error;
    /// A segment's offsets do not fit its name, or reach into the next segment.
    MisnamedSegment = "misnamed-segment", Error;
    /// A snapshot or a checkpoint shows that the log once went further.
    MissingRecords = "missing-records", Warning;
    /// Batches carry a leader epoch that the checkpoint or the batches before them contradict.
    LeaderEpochMismatch = "leader-epoch-mismatch", Warning;
    /// A file has more findings than are listed.
    MoreDamage = "more-damage", Error;
    /// An `.index` or `.timeindex` does not agree with its log.
    IndexMismatch = "index-mismatch", Error;
    /// An index ends in zeros where a broker would have trimmed it.
    PaddedIndex = "padded-index", Warning;
    /// A segment has no `.index` or no `.timeindex`.
    MissingIndex = "missing-index", Warning;
    /// An index has no log.
    OrphanIndex = "orphan-index", Warning;
    /// An aborted transaction is not in the `.txnindex`.
    MissingAbort = "missing-abort", Error;
    /// A `.txnindex` entry does not agree with the markers in its log.
    TransactionIndexMismatch = "transaction-index-mismatch", Error;
    /// A producer snapshot is damaged, or a KRaft snapshot lacks its header or footer.
    BadSnapshot = "bad-snapshot", Error;
    /// A checkpoint or `partition.metadata` cannot be parsed.
    BadCheckpoint = "bad-checkpoint", Error;
    /// Something is beyond a limit, or needs a codec that is switched off, and was not decoded.
    NotDecoded = "not-decoded", Warning;
    /// A file or directory cannot be read, or is not Kafka's.
    Unreadable = "unreadable", Error;
    /// An active segment's index has entries that a truncation may have left, or lacks some.
    StaleIndex = "stale-index", Info;
    /// Offsets are missing between two segments of a partition that the cleaner has not touched.
    OffsetGap = "offset-gap", Info;
    /// A compaction was interrupted.
    LeftoverFile = "leftover-file", Info;
    /// One of Kafka's files, of a kind that has nothing to verify.
    NotChecked = "not-checked", Info;
    /// A file or directory was deleted or renamed after it was listed.
    Gone = "gone", Info;
    /// Files kept changing, so that what looked wrong could not be confirmed.
    Changed = "changed", Info;
}

/// Offsets from `first` to `last`, both included. Compaction may have removed some of them before.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
#[non_exhaustive]
pub struct Offsets {
    /// The lowest.
    pub first: i64,
    /// The highest. `None` at the end of a log, where nothing tells how far it went.
    pub last: Option<i64>,
}

impl Offsets {
    pub(crate) fn new(first: i64, last: i64) -> Self {
        let last = Some(last);
        Self { first, last }
    }

    /// Whether `offset` is among them.
    pub fn contains(&self, offset: i64) -> bool {
        offset >= self.first && self.last.is_none_or(|last| offset <= last)
    }
}

impl fmt::Display for Offsets {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.last {
            None => write!(f, "offsets from {}", self.first),
            Some(last) if last == self.first => write!(f, "offset {last}"),
            Some(last) => write!(f, "offsets {} to {last}", self.first),
        }
    }
}

/// What a starting broker does about a finding.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[cfg_attr(
    feature = "serde",
    derive(serde::Serialize),
    serde(rename_all = "kebab-case")
)]
#[non_exhaustive]
pub enum Action {
    /// It leaves the file as it is.
    Keeps,
    /// It writes the file anew from the log.
    Rebuilds,
    /// It cuts the log here or earlier.
    Truncates,
    /// It deletes the file.
    Deletes,
    /// It splits the segment, since its offsets do not fit its index.
    Splits,
    /// It stops, or takes the log directory offline.
    Fails,
}

/// A finding's code and place.
#[derive(Clone, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
#[non_exhaustive]
pub struct Detail {
    /// What was found.
    pub code: Code,
    /// Where in the file.
    pub bytes: Option<Range<u64>>,
    /// The offsets that are affected.
    pub offsets: Option<Offsets>,
    /// Whose transaction it is about.
    #[cfg_attr(feature = "serde", serde(skip_serializing_if = "Option::is_none"))]
    pub producer_id: Option<i64>,
    /// What a broker does at a start after a clean shutdown. `None` if that cannot be foreseen.
    pub clean_start: Option<Action>,
    /// What it does at a start after a crash.
    pub unclean_start: Option<Action>,
}

pub(super) type Found = Finding<Detail>;

impl Code {
    pub(super) fn found(self, path: &Path, message: impl Into<String>) -> Found {
        Finding {
            severity: self.severity(),
            path: path.to_owned(),
            message: message.into(),
            detail: Detail {
                code: self,
                bytes: None,
                offsets: None,
                producer_id: None,
                clean_start: None,
                unclean_start: None,
            },
        }
    }

    /// The finding for an error. It has this code if the file's own bytes are at fault.
    pub(super) fn of_error(self, error: &Error, path: &Path) -> Found {
        let code = match error.kind() {
            ErrorKind::Gone => Self::Gone,
            ErrorKind::Changed => Self::Changed,
            ErrorKind::LimitExceeded { .. } => Self::NotDecoded,
            _ if error.is_damage() => self,
            _ => Self::Unreadable,
        };
        let mut found = code.found(error.path().unwrap_or(path), error.kind().to_string());
        let length = found.path.metadata().map_or(0, |file| file.len());
        found.detail.bytes = error.position().map(|start| start..length.max(start));
        found
    }
}

impl Found {
    pub(super) fn at(mut self, bytes: Range<u64>) -> Self {
        self.detail.bytes = Some(bytes);
        self
    }

    pub(super) fn affecting(mut self, offsets: impl Into<Option<Offsets>>) -> Self {
        self.detail.offsets = offsets.into();
        self
    }
}

/// How much was examined.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
#[non_exhaustive]
pub struct Totals {
    /// Partition directories.
    pub partitions: u64,
    /// Files of batches, KRaft snapshots included.
    pub segments: u64,
    /// The bytes of sound batches.
    pub bytes: u64,
    /// Sound batches.
    pub batches: u64,
    /// The records in them, control records included.
    pub records: u64,
}

impl AddAssign for Totals {
    fn add_assign(&mut self, other: Self) {
        self.partitions += other.partitions;
        self.segments += other.segments;
        self.bytes += other.bytes;
        self.batches += other.batches;
        self.records += other.records;
    }
}

/// The outcome of a verification.
#[derive(Clone, Debug, Default, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
#[non_exhaustive]
pub struct Report {
    /// By partition, file and position.
    pub findings: Vec<Finding<Detail>>,
    /// What a restart makes of each partition that has an error or a warning.
    pub forecasts: Vec<Forecast>,
    /// How much was examined.
    pub totals: Totals,
}

impl Report {
    /// Whether there is neither an error nor a warning.
    pub fn is_sound(&self) -> bool {
        (self.findings.iter()).all(|found| found.severity == Severity::Info)
    }

    /// Whether everything could be read.
    pub fn is_complete(&self) -> bool {
        all_was_read(&self.findings)
    }

    pub(super) fn of(findings: impl IntoIterator<Item = Found>) -> Self {
        Self {
            findings: findings.into_iter().collect(),
            ..Self::default()
        }
    }

    /// By file and position.
    pub(super) fn sort(&mut self) {
        let start = |found: &Found| found.detail.bytes.as_ref().map(|bytes| bytes.start);
        (self.findings).sort_by(|a, b| (&a.path, start(a)).cmp(&(&b.path, start(b))));
    }

    pub(super) fn append(&mut self, other: Self) {
        self.findings.extend(other.findings);
        self.forecasts.extend(other.forecasts);
        self.totals += other.totals;
    }
}

/// The findings about one file, of which only so many are kept.
#[derive(Default)]
pub(super) struct Listed {
    kept: Vec<Found>,
    /// The first of the others, stretched over all of them, and their number.
    others: Option<(Found, u64)>,
}

impl Listed {
    const MOST: usize = 1000;

    pub(super) fn push(&mut self, found: Found) {
        match &mut self.others {
            None if self.kept.len() < Self::MOST => self.kept.push(found),
            None => self.others = Some((found, 1)),
            Some((first, count)) => {
                *count += 1;
                let (all, next) = (&mut first.detail, found.detail);
                if let (Some(all), Some(next)) = (&mut all.bytes, next.bytes) {
                    all.end = all.end.max(next.end);
                }
                if let (Some(all), Some(next)) = (&mut all.offsets, next.offsets) {
                    all.last = next.last;
                }
            }
        }
    }

    pub(super) fn finish(self) -> impl Iterator<Item = Found> {
        let others = self.others.map(|(mut found, count)| {
            found.message = format!("{count} more findings in this range are not listed");
            (found.severity, found.detail.code) = (Severity::Error, Code::MoreDamage);
            found
        });
        self.kept.into_iter().chain(others)
    }
}

pub(super) fn all_was_read(findings: &[Found]) -> bool {
    (findings.iter()).all(|found| found.detail.code != Code::Unreadable)
}
