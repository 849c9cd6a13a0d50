//! Reading the files that are parsed whole.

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
    if stat.length > LARGEST_FILE as u64 {
        return Err(Error::from(ErrorKind::LimitExceeded {
            limit: LARGEST_FILE,
        })
        .in_file(path));
    }
    let mut bytes = Vec::with_capacity(stat.length as usize + 1);
    file.take(LARGEST_FILE as u64)
        .read_to_end(&mut bytes)
        .map_err(|error| Error::io(error, path))?;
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
