//! `.index` and `.timeindex` files.

use std::fmt;
use std::marker::PhantomData;
use std::path::{Path, PathBuf};

use bytes::Bytes;

use super::content::Content;
use super::map::Stable;
use super::names::FileName;
use super::pieces;
use crate::format::index;
use crate::{Error, ErrorKind, IndexEntry, OffsetEntry, Result, TimeEntry};

/// A `.index` file.
pub type OffsetIndex = Index<OffsetEntry>;
/// A `.timeindex` file.
pub type TimeIndex = Index<TimeEntry>;

const LARGEST_SLOT: usize = 12;
/// The slots that a search reads at once when it has come close.
const BLOCK_SLOTS: usize = 256;

/// A sparse index over one segment. See [`OffsetIndex`] and [`TimeIndex`].
///
/// An index has no header and no checksum. Its file may go on past the true entries, with zeros
/// or with stale ones, and it may belong to another log altogether. The seeks of
/// [`Segment`](crate::Segment) check an entry against the log before they use it.
pub struct Index<E> {
    path: Option<PathBuf>,
    content: Content,
    length: u64,
    base_offset: i64,
    entry: PhantomData<E>,
}

impl<E: IndexEntry> Index<E> {
    /// Opens an index on its own, mapped or read as [`Segment::open`](crate::Segment::open) would.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        let name = FileName::of_path(path).ok_or_else(|| {
            Error::invalid_input("an index must be named after its segment's base offset")
                .in_file(path)
        })?;
        Self::open_with(path.to_owned(), name.offset, Stable::for_file(path))
    }

    /// An index held in memory, for the segment that starts at `base_offset`.
    pub fn from_bytes(bytes: impl Into<Bytes>, base_offset: i64) -> Self {
        let bytes = bytes.into();
        let length = bytes.len() as u64;
        Self {
            path: None,
            content: Content::Memory(bytes),
            length,
            base_offset,
            entry: PhantomData,
        }
    }

    pub(crate) fn open_with(
        path: PathBuf,
        base_offset: i64,
        stable: Option<Stable>,
    ) -> Result<Self> {
        let (content, stat) = Content::open(&path, stable)?;
        Ok(Self {
            path: Some(path),
            content,
            length: stat.length,
            base_offset,
            entry: PhantomData,
        })
    }

    pub(crate) fn mapped_bytes(&self) -> Option<&Bytes> {
        match &self.content {
            Content::Memory(bytes) => Some(bytes),
            Content::File(_) => None,
        }
    }

    /// The file's length when it was opened.
    pub fn file_size(&self) -> u64 {
        self.length
    }

    /// The entries that the file has room for. A starting broker takes all of them for real.
    pub fn slot_count(&self) -> u64 {
        self.length / E::SIZE as u64
    }

    /// Every slot as it is stored, zeros and stale entries included.
    pub fn slots(&self) -> impl Iterator<Item = Result<E>> {
        let blocks = (0..self.slot_count())
            .step_by(BLOCK_SLOTS * 16)
            .map(|first| {
                let mut buffer = vec![0; BLOCK_SLOTS * 16 * E::SIZE];
                let slots = self.read(first, &mut buffer)?.chunks_exact(E::SIZE);
                Ok(slots
                    .map(|slot| E::parse(slot, self.base_offset))
                    .collect::<Vec<E>>())
            });
        blocks.flat_map(|block: Result<Vec<E>>| {
            let (entries, error) =
                block.map_or_else(|error| (Vec::new(), Some(error)), |all| (all, None));
            entries.into_iter().map(Ok).chain(error.map(Err))
        })
    }

    /// The entries before the first slot that is zero or out of order.
    ///
    /// Stale entries that happen to be in order show only against the log: see
    /// [`Segment::offset_entries`](crate::Segment::offset_entries).
    pub fn entries(&self) -> Result<Vec<E>> {
        pieces::index_entries(self.base_offset, usize::MAX, |buffer, position| {
            self.read_at(buffer, position)
        })
    }

    /// Whether the file ends in unused slots, as the indexes of an active segment do.
    pub fn is_preallocated(&self) -> Result<bool> {
        let Some(last) = self.slot_count().checked_sub(1) else {
            return Ok(false);
        };
        Ok(self.written(last)?.is_none())
    }

    /// The last slot of the file, which a starting broker believes even if it is zero.
    pub(crate) fn last_slot(&self) -> Result<Option<E>> {
        let Some(last) = self.slot_count().checked_sub(1) else {
            return Ok(None);
        };
        let mut buffer = [0; LARGEST_SLOT];
        let slot = self.read(last, &mut buffer[..E::SIZE])?;
        Ok((slot.len() == E::SIZE).then(|| E::parse(slot, self.base_offset)))
    }

    /// The last slot that is not zero.
    pub(crate) fn last_written(&self) -> Result<Option<E>> {
        let Some(last) = self.slot_count().checked_sub(1) else {
            return Ok(None);
        };
        match self.written(last)? {
            Some(entry) => Ok(Some(entry)),
            None => Ok(self.search(|_| true)?.map(|(_, entry)| entry)),
        }
    }

    /// The last entry whose offset or timestamp is at most `key`.
    pub(crate) fn floor(&self, key: i64) -> Result<Option<E>> {
        Ok(self
            .search(|entry| entry.key() <= key)?
            .map(|(_, entry)| entry))
    }

    /// Finds the last written slot that `accept` takes, by bisection.
    fn search(&self, accept: impl Fn(&E) -> bool) -> Result<Option<(u64, E)>> {
        let (mut low, mut high, mut best) = (0, self.slot_count(), None);
        let mut buffer = [0; BLOCK_SLOTS * LARGEST_SLOT];
        // The first slot and the length of what `buffer` holds.
        let mut block: Option<(u64, usize)> = None;
        while low < high {
            if block.is_none() && high - low <= BLOCK_SLOTS as u64 {
                block = Some((
                    low,
                    self.read(low, &mut buffer[..(high - low) as usize * E::SIZE])?
                        .len(),
                ));
            }
            let middle = low + (high - low) / 2;
            let entry = match block.filter(|_| middle > 0) {
                Some((first, length)) => buffer[..length]
                    .get((middle - first) as usize * E::SIZE..)
                    .and_then(|slots| index::written(slots, false, self.base_offset)),
                None => self.written(middle)?,
            };
            match entry.filter(&accept) {
                Some(entry) => (low, best) = (middle + 1, Some((middle, entry))),
                None => high = middle,
            }
        }
        Ok(best)
    }

    /// The entry in `slot`, unless the slot is unused.
    fn written(&self, slot: u64) -> Result<Option<E>> {
        let mut buffer = [0; 2 * LARGEST_SLOT];
        let slots = self.read(slot, &mut buffer[..2 * E::SIZE])?;
        Ok(index::written(slots, slot == 0, self.base_offset))
    }

    fn read<'b>(&self, slot: u64, buffer: &'b mut [u8]) -> Result<&'b [u8]> {
        let count = self.read_at(buffer, slot * E::SIZE as u64)?;
        Ok(&buffer[..count])
    }

    fn read_at(&self, buffer: &mut [u8], position: u64) -> Result<usize> {
        let read = self.content.read_at(buffer, position, self.length);
        read.map_err(|error| match &self.path {
            Some(path) => Error::io(error, path).at(position),
            None => ErrorKind::Io(error).into(),
        })
    }
}

impl<E> fmt::Debug for Index<E> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Index")
            .field("path", &self.path)
            .field("file_size", &self.length)
            .finish()
    }
}
