//! The bytes of one file, mapped or read.

use std::fs::File;
use std::io;
use std::os::unix::fs::FileExt;
use std::path::Path;

use bytes::Bytes;
use rustix::fs::{Mode, OFlags};

use super::map::Stable;
use super::stat::Stat;
use crate::{Error, Result};

pub(crate) enum Content {
    Memory(Bytes),
    File(File),
}

/// Opens a regular file for reading. A named pipe is refused rather than waited for.
pub(crate) fn open(path: &Path) -> Result<(File, Stat)> {
    let flags = OFlags::RDONLY | OFlags::CLOEXEC | OFlags::NONBLOCK;
    let file = File::from(
        rustix::fs::open(path, flags, Mode::empty()).map_err(|error| Error::io(error, path))?,
    );
    let stat = Stat::of(&file).map_err(|error| Error::io(error, path))?;
    Ok((file, stat))
}

impl Content {
    pub(crate) fn open(path: &Path, stable: Option<Stable>) -> Result<(Self, Stat)> {
        let (file, mut stat) = open(path)?;
        // Some file systems cannot map, and address space can run out. Reading gives the same bytes.
        let Some(bytes) = stable.and_then(|stable| stable.map(&file).ok()) else {
            return Ok((Self::File(file), stat));
        };
        stat.length = bytes.len() as u64;
        Ok((Self::Memory(bytes), stat))
    }

    /// Fills `buffer` from `position` as far as the file goes, and gives the count.
    ///
    /// A short read that reaches `known_length` is taken for the end, which saves a system call.
    pub(crate) fn read_at(
        &self,
        buffer: &mut [u8],
        position: u64,
        known_length: u64,
    ) -> io::Result<usize> {
        let file = match self {
            Self::File(file) => file,
            Self::Memory(bytes) => return io::Read::read(&mut from(bytes, position), buffer),
        };
        let mut filled = 0;
        while filled < buffer.len() {
            match file.read_at(&mut buffer[filled..], position + filled as u64) {
                Ok(0) => break,
                Ok(count) => filled += count,
                Err(error) if error.kind() == io::ErrorKind::Interrupted => continue,
                Err(error) => return Err(error),
            }
            if position + filled as u64 == known_length {
                break;
            }
        }
        Ok(filled)
    }

    /// The first position at or after `position` that is not in a hole of a sparse file.
    pub(crate) fn skip_hole(&self, position: u64) -> Option<u64> {
        #[cfg(any(target_os = "linux", target_vendor = "apple"))]
        if let Self::File(file) = self {
            match rustix::fs::seek(file, rustix::fs::SeekFrom::Data(position)) {
                Err(rustix::io::Errno::NXIO) => return None,
                found => return Some(found.unwrap_or(position)),
            }
        }
        Some(position)
    }
}

/// What `bytes` holds from `position` on, which is nothing past its end.
#[inline]
pub(crate) fn from(bytes: &[u8], position: u64) -> &[u8] {
    usize::try_from(position)
        .ok()
        .and_then(|position| bytes.get(position..))
        .unwrap_or_default()
}
