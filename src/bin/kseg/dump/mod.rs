//! `kseg dump`: the text of `kafka-dump-log`, file by file.

mod batch;
mod check;
mod flags;
mod gaps;
mod index;
mod log;
mod printer;
mod producers;

use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use crate::output::Status;
use check::Checker;
pub use flags::Args;
use flags::Options;
use printer::{Printer, putln};

pub fn run(args: Args) -> Result<Status> {
    let options = args.options()?;
    let mut out = Printer::new();
    let paths: Vec<PathBuf> = args.paths().collect();
    let mut checker = Checker::new(&paths);
    for (at, path) in paths.iter().enumerate() {
        checker.waiting = &paths[at..];
        if let Err(error) = dump(path, &options, &mut checker, &mut out) {
            out.fail(&error);
        }
        if out.is_closed() {
            break;
        }
    }
    let (status, closed) = out.finish();
    status.after(closed.map_or(Ok(()), Err))
}

/// The last extension alone decides what a file is taken for.
fn dump(
    path: &Path,
    options: &Options,
    checker: &mut Checker<'_>,
    out: &mut Printer,
) -> Result<()> {
    putln!(out, "Dumping ", path);
    let mut parts = path.as_os_str().as_bytes().rsplitn(2, |byte| *byte == b'.');
    match parts.next().filter(|_| parts.next().is_some()) {
        Some(b"log") => log::segment(path, options, out),
        Some(b"checkpoint") => log::metadata_snapshot(path, options, out),
        Some(b"index") => index::offsets(path, options.index, checker, out),
        Some(b"timeindex") => index::times(path, options.index, checker, out),
        Some(b"txnindex") => producers::aborted_transactions(path, checker, out),
        Some(b"snapshot") => producers::snapshot(path, checker, out),
        _ => {
            out.remark([format_args!("Ignoring unknown file {}", path.display())]);
            Ok(())
        }
    }
}

fn name_of(path: &Path) -> std::borrow::Cow<'_, str> {
    path.file_name().unwrap_or_default().to_string_lossy()
}

/// The number before the first dot, of any length.
fn offset_in_name(path: &Path) -> Result<i64> {
    let name = name_of(path);
    let offset = name.split('.').next().and_then(|stem| stem.parse().ok());
    offset.with_context(|| {
        format!(
            "{}: the name must be the segment's base offset, as in 00000000000000000000.log",
            path.display()
        )
    })
}
