//! The new directory, which appears whole or not at all.

use std::fs::{self, DirBuilder, File, OpenOptions};
use std::io::{self, Write};
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt, PermissionsExt};
use std::path::{Component, Path, PathBuf};

use crate::disk::surroundings::directory_of;
use crate::{EntryKind, Error, LogDir, Partition, Result};

/// The files are written here. No broker takes this name for a partition's.
const STAGING: &str = "salvage.incomplete";

pub(super) struct Staging {
    directory: PathBuf,
    target: PathBuf,
    is_published: bool,
}

/// A file of the new directory.
pub(super) struct NewFile {
    file: File,
    path: PathBuf,
}

fn refuse(path: &Path, reason: impl Into<String>) -> Error {
    Error::invalid_input(reason).in_file(path)
}

/// The copy is never open to more people than its source, and its owner can always write.
fn mode_like(source: &Path, owner: u32) -> u32 {
    let mode = source.metadata().map(|file| file.permissions().mode());
    mode.unwrap_or(0) & 0o777 | owner
}

/// Where `path` leads once its missing directories are made, with every link followed.
fn resolve(path: &Path) -> io::Result<PathBuf> {
    let mut resolved = PathBuf::new();
    for component in std::path::absolute(path)?.components() {
        match component {
            Component::ParentDir => drop(resolved.pop()),
            other => resolved.push(other),
        }
        if resolved.is_symlink() {
            resolved = resolved.canonicalize()?;
        }
    }
    Ok(resolved)
}

/// A folder that merely holds a copied partition is not a log directory.
fn is_log_dir(path: &Path) -> bool {
    let entries = LogDir::at(path.to_owned()).entries();
    entries.is_ok_and(|entries| entries.iter().any(|entry| entry.kind == EntryKind::Kafka))
}

/// Where the salvaged partition will be, if it may be there.
pub(super) fn check(source: &Partition, target: &Path) -> Result<PathBuf> {
    let resolve = |path| resolve(path).map_err(|error| Error::io(error, path));
    let (from, to) = (resolve(source.path())?, resolve(target)?);
    if to.starts_with(&from) {
        return Err(refuse(
            target,
            "it is inside the partition that is being read",
        ));
    }
    for above in [
        resolve(source.log_dir().path())?,
        directory_of(&from).to_owned(),
    ] {
        if to.starts_with(&above) && is_log_dir(&above) {
            let reason =
                "it is inside the log directory that is being read; choose a place outside";
            return Err(refuse(target, reason));
        }
    }
    match fs::read_dir(&to).map(|mut entries| entries.next().is_none()) {
        Ok(true) => Ok(to),
        Ok(false) => Err(refuse(
            target,
            "it is not empty, and nothing is ever overwritten",
        )),
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(to),
        Err(error) => Err(Error::io(error, target)),
    }
}

impl Staging {
    /// Makes a directory beside `target`, which came from [`check`].
    pub(super) fn create(source: &Partition, target: PathBuf) -> Result<Self> {
        let parent = directory_of(&target);
        fs::create_dir_all(parent).map_err(|error| Error::io(error, parent))?;
        let mode = mode_like(source.path(), 0o700);
        let mut attempt = 0u32;
        loop {
            let directory = parent.join(format!(".{attempt}.{STAGING}"));
            match DirBuilder::new().mode(mode).create(&directory) {
                Ok(()) => {
                    return Ok(Self {
                        directory,
                        target,
                        is_published: false,
                    });
                }
                Err(error) if error.kind() == io::ErrorKind::AlreadyExists => attempt += 1,
                Err(error) => return Err(Error::io(error, parent)),
            }
        }
    }

    /// A new file that holds data from `source`.
    pub(super) fn file(&self, name: impl ToString, source: &Path) -> Result<NewFile> {
        let name = name.to_string();
        let mut options = OpenOptions::new();
        options
            .write(true)
            .create_new(true)
            .mode(mode_like(source, 0o600));
        let path = self.target.join(&name);
        match options.open(self.directory.join(name)) {
            Ok(file) => Ok(NewFile { file, path }),
            Err(error) => Err(Error::io(error, &path)),
        }
    }

    pub(super) fn write(&self, name: impl ToString, source: &Path, bytes: &[u8]) -> Result<()> {
        let mut file = self.file(name, source)?;
        file.append(bytes)?;
        file.flush()
    }

    /// Gives the directory its real name. That fails if something has been put there meanwhile.
    pub(super) fn publish(mut self) -> Result<()> {
        let sync = |directory: &Path| File::open(directory)?.sync_all();
        sync(&self.directory)
            .and_then(|()| fs::rename(&self.directory, &self.target))
            .map_err(|error| Error::io(error, &self.target))?;
        self.is_published = true;
        let parent = directory_of(&self.target);
        sync(parent).map_err(|error| Error::io(error, parent))
    }
}

impl Drop for Staging {
    fn drop(&mut self) {
        if !self.is_published {
            // If this fails too, what stays behind has a name that says what it is.
            let _ = fs::remove_dir_all(&self.directory);
        }
    }
}

impl NewFile {
    pub(super) fn append(&mut self, bytes: &[u8]) -> Result<()> {
        let written = self.file.write_all(bytes);
        written.map_err(|error| Error::io(error, &self.path))
    }

    /// Puts what was written on disk, and out of the page cache.
    pub(super) fn flush(&self) -> Result<()> {
        (self.file.sync_all()).map_err(|error| Error::io(error, &self.path))?;
        // Only advice.
        #[cfg(target_os = "linux")]
        let _ = rustix::fs::fadvise(&self.file, 0, None, rustix::fs::Advice::DontNeed);
        Ok(())
    }

    /// Retention goes by this time where a segment has no timestamps.
    pub(super) fn finish_dated(self, modified: std::time::SystemTime) -> Result<()> {
        (self.file.set_modified(modified)).map_err(|error| Error::io(error, &self.path))?;
        self.flush()
    }
}
