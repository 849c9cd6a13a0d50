//! The one place that maps a file's contents.
#![allow(unsafe_code)]

use std::fs::File;
use std::io;
use std::path::Path;

use bytes::Bytes;

use super::listing::Listing;
use super::options::OpenOptions;
use super::surroundings;
use crate::{Result, Segment};

/// Proof that a file is not expected to shrink. Only this module can make one.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Stable(());

impl Stable {
    /// For the files of a directory that no broker runs on or could start on.
    pub(crate) fn in_directory(directory: &Path) -> Option<Self> {
        let listing = || Listing::read(directory).ok();
        (!surroundings::broker_could_own(directory, listing)).then_some(Self(()))
    }

    /// For one file. Opening each of thousands must not list them all each time.
    pub(crate) fn for_file(path: &Path) -> Option<Self> {
        let could_be_owned = |path: &Path| {
            let directory = surroundings::directory_of(path);
            let listing = || Listing::if_worth(directory, path.metadata().ok()?.len());
            surroundings::broker_could_own(directory, listing)
        };
        // A link may lead into a broker's directory from anywhere.
        let leads_in = path.is_symlink() && could_be_owned(&path.canonicalize().ok()?);
        (!leads_in && !could_be_owned(path)).then_some(Self(()))
    }

    pub(crate) fn map(self, file: &File) -> io::Result<Bytes> {
        // SAFETY: `self` shows that no broker owns the file, or that the caller of `open_mapped`
        // vouches for it. Brokers are what change segment files in place.
        unsafe { memmap2::Mmap::map(file) }.map(Bytes::from_owner)
    }
}

impl OpenOptions {
    /// Maps a segment wherever it is.
    ///
    /// # Safety
    ///
    /// Neither the log nor its indexes may shrink or change while the segment, or anything taken
    /// from it, lives. Touching a mapped page past a file's new end kills the process.
    pub unsafe fn open_mapped(&self, path: impl AsRef<Path>) -> Result<Segment> {
        Segment::open_with(path.as_ref().into(), *self, Some(Stable(())))
    }
}

impl Segment {
    /// Maps a segment wherever it is, even inside a broker's log directory.
    ///
    /// # Safety
    ///
    /// See [`OpenOptions::open_mapped`].
    pub unsafe fn open_mapped(path: impl AsRef<Path>) -> Result<Self> {
        // SAFETY: the caller makes the same promise.
        unsafe { OpenOptions::new().open_mapped(path) }
    }
}
