//! The crate's one error type.

use std::fmt;
use std::io;
use std::path::{Path, PathBuf};

use crate::Codec;

/// A `Result` whose error is this crate's [`Error`].
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// What went wrong, in which file and at which byte.
#[derive(Debug)]
pub struct Error(Box<Located>);

#[derive(Debug)]
struct Located {
    kind: ErrorKind,
    path: Option<PathBuf>,
    position: Option<u64>,
}

/// The cause of an [`Error`].
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum ErrorKind {
    /// The operating system refused or failed.
    #[error("{0}")]
    Io(io::Error),
    /// A file or directory that was listed a moment ago has been deleted or renamed.
    #[error("gone: it was deleted or renamed after it was listed")]
    Gone,
    /// The part of the file that had been read was truncated or rewritten meanwhile.
    #[error("the file was truncated or rewritten while it was being read")]
    Changed,
    /// The file ends inside a batch.
    #[error("torn tail: the batch needs {needed} bytes but only {available} remain")]
    TornTail {
        /// The size that the batch claims, or the least that would show its size.
        needed: u64,
        /// The bytes that are left.
        available: u64,
    },
    /// Only zeros follow, and nothing shows that the broker preallocated the file.
    #[error("zero tail: the last {length} bytes are all zero")]
    ZeroTail {
        /// The number of zero bytes.
        length: u64,
    },
    /// A batch's length field is below the least that its format allows.
    #[error("corrupt batch: its length field says {0}")]
    InvalidLength(i32),
    /// A batch's format version is not 0, 1 or 2.
    #[error("corrupt batch: unknown magic {0}")]
    UnknownMagic(i8),
    /// The bytes are not those that were checksummed.
    #[error("corrupt data: stored checksum {stored:#010x}, computed {computed:#010x}")]
    ChecksumMismatch {
        /// The checksum in the file.
        stored: u32,
        /// The checksum of the bytes in the file.
        computed: u32,
    },
    /// A batch does not start after the one before it. Offsets lie outside the checksum.
    #[error(
        "corrupt offsets: this batch has offset {found}, but the one before reaches {previous}"
    )]
    OffsetsGoBack {
        /// The last offset of the batch before.
        previous: i64,
        /// The offset in this batch's header.
        found: i64,
    },
    /// A batch names a codec that Kafka does not have.
    #[error("corrupt batch: unknown codec {0}")]
    UnknownCodec(u8),
    /// The Cargo feature of a batch's codec is off.
    #[error("the batch is compressed with {0}, and the `{0}` feature is off")]
    CodecDisabled(Codec),
    /// A compressed payload cannot be decompressed.
    #[error("corrupt {codec} payload: {reason}")]
    Decompression {
        /// The batch's codec.
        codec: Codec,
        /// What is wrong with the payload.
        reason: String,
    },
    /// A batch, its decompressed payload or a small file is larger than allowed.
    #[error("larger than the limit of {limit} bytes")]
    LimitExceeded {
        /// The limit in force.
        limit: usize,
    },
    /// A record inside a batch cannot be decoded.
    #[error("corrupt record at byte {payload_position} of the batch's payload: {reason}")]
    MalformedRecord {
        /// Where the record starts in the payload, after decompression.
        payload_position: usize,
        /// What is wrong with the record.
        reason: &'static str,
    },
    /// A file other than a log breaks its format.
    #[error("{0}")]
    Malformed(String),
    /// A path, a name or a setting cannot be used.
    #[error("{0}")]
    InvalidInput(String),
}

impl Error {
    /// The cause.
    pub fn kind(&self) -> &ErrorKind {
        &self.0.kind
    }

    /// The file or directory, unless the bytes came from memory or a stream.
    pub fn path(&self) -> Option<&Path> {
        self.0.path.as_deref()
    }

    /// The byte position in the file. For a log it is the start of the batch.
    pub fn position(&self) -> Option<u64> {
        self.0.position
    }

    /// Whether the stored bytes are at fault: corruption, a torn tail or an unexplained zero tail.
    pub fn is_damage(&self) -> bool {
        use ErrorKind::{Changed, CodecDisabled, Gone, InvalidInput, Io, LimitExceeded};
        !matches!(
            self.kind(),
            Io(_) | Gone | Changed | CodecDisabled(_) | LimitExceeded { .. } | InvalidInput(_)
        )
    }

    /// Whether the file was deleted or rewritten under the reader, as a healthy broker does.
    pub fn is_race(&self) -> bool {
        matches!(self.kind(), ErrorKind::Gone | ErrorKind::Changed)
    }

    pub(crate) fn is_not_found(&self) -> bool {
        matches!(self.kind(), ErrorKind::Io(error) if error.kind() == io::ErrorKind::NotFound)
    }

    pub(crate) fn io(error: impl Into<io::Error>, path: &Path) -> Self {
        Self::from(ErrorKind::Io(error.into())).in_file(path)
    }

    pub(crate) fn malformed(reason: impl Into<String>) -> Self {
        ErrorKind::Malformed(reason.into()).into()
    }

    pub(crate) fn invalid_input(reason: impl Into<String>) -> Self {
        ErrorKind::InvalidInput(reason.into()).into()
    }

    pub(crate) fn at(mut self, position: u64) -> Self {
        self.0.position = Some(position);
        self
    }

    pub(crate) fn in_file(mut self, path: &Path) -> Self {
        self.0.path = Some(path.to_owned());
        self
    }

    /// For a path that came from a listing, "not found" means that it has vanished since.
    pub(crate) fn listed(mut self) -> Self {
        if self.is_not_found() {
            self.0.kind = ErrorKind::Gone;
        }
        self
    }
}

impl From<ErrorKind> for Error {
    #[cold]
    fn from(kind: ErrorKind) -> Self {
        Self(Box::new(Located {
            kind,
            path: None,
            position: None,
        }))
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self.path(), self.position()) {
            (Some(path), Some(position)) => write!(f, "{} at byte {position}: ", path.display())?,
            (Some(path), None) => write!(f, "{}: ", path.display())?,
            (None, Some(position)) => write!(f, "at byte {position}: ")?,
            (None, None) => {}
        }
        self.kind().fmt(f)
    }
}

impl std::error::Error for Error {}

/// Turns "not found" into `None`, for a file that need not exist.
pub(crate) fn optional<T>(result: Result<T>) -> Result<Option<T>> {
    match result {
        Err(error) if error.is_not_found() => Ok(None),
        other => other.map(Some),
    }
}
