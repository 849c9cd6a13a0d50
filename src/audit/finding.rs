//! What verification and diagnosis report.

use std::fmt;
use std::path::PathBuf;

/// How much a finding matters, least first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
#[cfg_attr(
    feature = "serde",
    derive(serde::Serialize),
    serde(rename_all = "lowercase")
)]
pub enum Severity {
    /// Healthy, but worth knowing.
    Info,
    /// Something needs attention.
    Warning,
    /// Data is damaged, or is being lost or held right now.
    Error,
}

impl fmt::Display for Severity {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Info => "info",
            Self::Warning => "warning",
            Self::Error => "error",
        })
    }
}

/// One thing that was found. `D` holds its code and that code's own fields.
#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
#[non_exhaustive]
pub struct Finding<D> {
    /// How much it matters.
    pub severity: Severity,
    /// The file or directory that it is about.
    #[cfg_attr(feature = "serde", serde(serialize_with = "serialize_path"))]
    pub path: PathBuf,
    /// The finding in words.
    pub message: String,
    /// The finding as typed values.
    #[cfg_attr(feature = "serde", serde(flatten))]
    pub detail: D,
}

/// A name that is not UTF-8 must not make the whole report fail.
#[cfg(feature = "serde")]
pub(crate) fn serialize_path<S: serde::Serializer>(
    path: &std::path::Path,
    serializer: S,
) -> Result<S::Ok, S::Error> {
    serializer.collect_str(&path.display())
}
