//! Reading the files that are parsed whole.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use super::content;
use crate::files::{
    LeaderEpochCheckpoint, OffsetCheckpoint, PartitionMetadata, ProducerSnapshot, TransactionIndex,
};
use crate::{Error, ErrorKind, Result};

/// Room for five million producers in a snapshot.
const LARGEST_FILE: usize = 256 << 20;

/// Reads a whole file and parses it. An error of either step names the file.
pub(crate) fn read<T>(path: &Path, parse: impl FnOnce(&[u8]) -> Result<T>) -> Result<T> {
    let (file, stat) = content::open(path)?;
    read_open(file, stat.length, path, parse)
}

/// As [`read`], for a path that a person named. It may be a pipe, such as a shell's `<(...)`.
#[cfg(feature = "state")]
pub(crate) fn read_given<T>(path: &Path, parse: impl FnOnce(&[u8]) -> Result<T>) -> Result<T> {
    let file = File::open(path).map_err(|error| Error::io(error, path))?;
    let length = file.metadata().map_or(0, |metadata| metadata.len());
    read_open(file, length, path, parse)
}

fn read_open<T>(
    file: File,
    length: u64,
    path: &Path,
    parse: impl FnOnce(&[u8]) -> Result<T>,
) -> Result<T> {
    let mut bytes = Vec::new();
    if length <= LARGEST_FILE as u64 {
        bytes.reserve_exact(length as usize + 1);
        file.take(LARGEST_FILE as u64 + 1)
            .read_to_end(&mut bytes)
            .map_err(|error| Error::io(error, path))?;
    }
    if length.max(bytes.len() as u64) > LARGEST_FILE as u64 {
        return Err(Error::from(ErrorKind::LimitExceeded {
            limit: LARGEST_FILE,
        })
        .in_file(path));
    }
    parse(&bytes).map_err(|error| error.in_file(path))
}

macro_rules! readable {
    ($($file:ty),*) => {$(
        impl $file {
            /// Reads and parses the file at `path`, which may have up to 256 MiB.
            pub fn read(path: impl AsRef<Path>) -> Result<Self> {
                read(path.as_ref(), Self::parse)
            }
        }
    )*};
}

readable!(
    LeaderEpochCheckpoint,
    OffsetCheckpoint,
    PartitionMetadata,
    ProducerSnapshot,
    TransactionIndex
);
