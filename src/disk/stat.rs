//! What the file system says about a file. Times are epoch milliseconds.

use std::fs::{File, Metadata};
use std::io;
use std::os::unix::fs::MetadataExt;
use std::time::{Duration, UNIX_EPOCH};

/// A file written this recently may have a writer that holds no lock, such as a copy.
const RECENT: Duration = Duration::from_secs(1);

/// A file's length and modification time.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Stat {
    pub(crate) length: u64,
    pub(crate) modified: i64,
}

impl Stat {
    pub(crate) fn of(file: &File) -> io::Result<Self> {
        let metadata = file.metadata()?;
        match metadata.is_file() {
            true => Ok(Self::from(&metadata)),
            false => Err(io::Error::other("not a regular file")),
        }
    }

    pub(crate) fn is_recent(self) -> bool {
        self.was_modified_within(RECENT)
    }

    pub(crate) fn was_modified_within(self, limit: Duration) -> bool {
        let since_epoch = u64::try_from(self.modified).map(Duration::from_millis);
        let time = since_epoch
            .ok()
            .and_then(|since| UNIX_EPOCH.checked_add(since));
        time.is_some_and(|time| time.elapsed().is_ok_and(|age| age < limit))
    }
}

impl From<&Metadata> for Stat {
    fn from(metadata: &Metadata) -> Self {
        Self {
            length: metadata.len(),
            modified: milliseconds(metadata.mtime(), metadata.mtime_nsec()),
        }
    }
}

/// When a file was last written or renamed.
#[cfg(feature = "state")]
pub(crate) fn changed(metadata: &Metadata) -> i64 {
    milliseconds(metadata.ctime(), metadata.ctime_nsec())
}

/// The bytes that a file takes. A sparse index counts for its blocks.
pub(crate) fn size_on_disk(metadata: &Metadata) -> u64 {
    metadata.len().min(metadata.blocks().saturating_mul(512))
}

fn milliseconds(seconds: i64, nanoseconds: i64) -> i64 {
    seconds
        .saturating_mul(1000)
        .saturating_add(nanoseconds / 1_000_000)
}
