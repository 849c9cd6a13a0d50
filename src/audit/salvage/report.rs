//! What a salvage gives back.

use std::ops::Range;
use std::path::PathBuf;

use crate::audit::verify::{Code, Offsets};

/// What was kept and what was lost.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
#[non_exhaustive]
pub struct Salvaged {
    /// In the order of the log.
    pub lost: Vec<Lost>,
    /// The only batches that were not copied from the source.
    pub restored_markers: Vec<RestoredMarker>,
    /// Transactions whose marker may be among the losses, with nothing to tell how they ended.
    pub undecided_transactions: Vec<UndecidedTransaction>,
    /// Files that can be neither rebuilt nor copied, such as a damaged `partition.metadata`.
    #[cfg_attr(feature = "serde", serde(serialize_with = "serialize_paths"))]
    pub left_out: Vec<PathBuf>,
    /// The batches that were copied.
    pub batches: u64,
    /// The records in them, control records included.
    pub records: u64,
    /// Those of the batches that are beyond a limit, so that only their checksums were checked.
    pub undecoded_batches: u64,
    /// The size of the batches.
    pub bytes: u64,
    /// The source's log start. It is kept by the log directory, so the copy does not carry it.
    pub log_start_offset: i64,
    /// The offset that the copy's next record gets.
    pub log_end_offset: i64,
}

/// Bytes of the source that were not copied.
#[derive(Clone, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
#[non_exhaustive]
pub struct Lost {
    /// The source's log file.
    #[cfg_attr(
        feature = "serde",
        serde(serialize_with = "crate::audit::finding::serialize_path")
    )]
    pub path: PathBuf,
    /// Where in it.
    pub bytes: Range<u64>,
    /// The offsets that they held. `None` if the batches around them leave room for none.
    pub offsets: Option<Offsets>,
    /// What is wrong at their start.
    pub code: Code,
    /// The same in words.
    pub message: String,
}

/// A transaction marker that was lost, and was written anew.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
#[non_exhaustive]
pub struct RestoredMarker {
    /// Whose transaction it ends.
    pub producer_id: i64,
    /// The transaction's first surviving record.
    pub first_offset: i64,
    /// The marker's offset, which is one of the lost ones.
    pub offset: i64,
    /// Whether it commits, rather than aborts.
    pub commits: bool,
}

/// A transaction that was left as the surviving batches have it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
#[non_exhaustive]
pub struct UndecidedTransaction {
    /// Whose it is.
    pub producer_id: i64,
    /// Its first surviving record.
    pub first_offset: i64,
}

impl Salvaged {
    /// Whether the copy holds everything that the source did.
    pub fn is_lossless(&self) -> bool {
        self.lost.is_empty() && self.left_out.is_empty()
    }
}

#[cfg(feature = "serde")]
fn serialize_paths<S: serde::Serializer>(paths: &[PathBuf], out: S) -> Result<S::Ok, S::Error> {
    out.collect_seq(paths.iter().map(|path| path.to_string_lossy()))
}
