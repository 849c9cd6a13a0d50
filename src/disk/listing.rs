//! The names in a partition's directory.

use std::ffi::OsString;
use std::fs;
use std::path::Path;

use super::names::{FileKind, FileName, FileState};
use crate::{Error, Result};

/// A directory this large takes several system calls to list, and a rename in between can hide a file.
const ATOMIC_ENTRIES: usize = 400;
const MOST_ATTEMPTS: usize = 8;
/// Mapping this much saves about the time that listing one more name takes.
const BYTES_AN_ENTRY: u64 = 64 << 10;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Listing {
    /// Sorted. Their names on disk follow from them, so `.part` files are among the others.
    pub(crate) named: Vec<FileName>,
    pub(crate) others: Vec<OsString>,
    /// Whether any entry is a symbolic link.
    pub(crate) has_links: bool,
}

impl Listing {
    pub(crate) fn read(directory: &Path) -> Result<Self> {
        Self::read_once(directory, usize::MAX)
            .and_then(|first| first.confirmed(directory))
            .map_err(|error| Error::io(error, directory))
    }

    /// `None` if that fails, or would take longer than mapping saves on `bytes` of files.
    pub(crate) fn if_worth(directory: &Path, bytes: u64) -> Option<Self> {
        let affordable = usize::try_from(bytes / BYTES_AN_ENTRY).unwrap_or(usize::MAX);
        let most = affordable.max(ATOMIC_ENTRIES);
        let first = Self::read_once(directory, most.saturating_add(1)).ok()?;
        (first.len() <= most).then(|| first.confirmed(directory).ok())?
    }

    /// Lists a large directory again, until two listings agree on its segments.
    fn confirmed(mut self, directory: &Path) -> std::io::Result<Self> {
        if self.len() > ATOMIC_ENTRIES {
            for _ in 1..MOST_ATTEMPTS {
                let previous =
                    std::mem::replace(&mut self, Self::read_once(directory, usize::MAX)?);
                if previous.logs().eq(self.logs()) {
                    break;
                }
            }
        }
        Ok(self)
    }

    fn len(&self) -> usize {
        self.named.len() + self.others.len()
    }

    fn read_once(directory: &Path, most: usize) -> std::io::Result<Self> {
        let mut listing = Self::default();
        for entry in fs::read_dir(directory)?.take(most) {
            let entry = entry?;
            listing.has_links |= entry.file_type().is_ok_and(|kind| kind.is_symlink());
            let name = entry.file_name();
            match name.to_str().and_then(FileName::parse) {
                Some(named) if named.state != FileState::Partial => listing.named.push(named),
                _ => listing.others.push(name),
            }
        }
        listing.named.sort_unstable();
        Ok(listing)
    }

    pub(crate) fn contains(&self, name: FileName) -> bool {
        self.named.binary_search(&name).is_ok()
    }

    pub(crate) fn of(
        &self,
        kind: FileKind,
        state: FileState,
    ) -> impl DoubleEndedIterator<Item = FileName> {
        self.named
            .iter()
            .copied()
            .filter(move |name| name.kind == kind && name.state == state)
    }

    /// The `.log` files with no suffix, oldest first.
    pub(crate) fn logs(&self) -> impl DoubleEndedIterator<Item = FileName> {
        self.of(FileKind::Log, FileState::Live)
    }
}
