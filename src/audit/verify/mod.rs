//! Finds all damage in files, partitions and log directories, and says what a restart would do.
//!
//! ```
//! let report = kafka_segment::audit::verify::verify("testdata/broker/data");
//! for finding in &report.findings {
//!     println!("{} {}: {}", finding.detail.code, finding.path.display(), finding.message);
//! }
//! assert!(report.is_sound());
//! ```
//!
//! It is safe beside a running broker, and reports none of that broker's work as damage.

mod epochs;
mod file;
mod forecast;
mod indexes;
mod jobs;
mod loader;
mod log;
mod named;
mod partition;
mod recovery;
mod report;
mod segment;
mod settle;
mod transactions;

use std::fmt;
use std::path::Path;

use std::sync::atomic::{AtomicU64, Ordering};

pub use forecast::{Forecast, LoadedSegment, Restart};
use jobs::{Job, failure};
pub use report::{Action, Code, Detail, Offsets, Report, Totals};
use settle::{Stamps, settled};

use super::survey::Means;

use crate::format::codec::SharedScratch;
use crate::{Error, Partition, threads};

/// Partitions up to this size get a thread each. A larger one gets all threads, so that memory and
/// open files do not grow with their number.
const SMALL_PARTITION: u64 = 2 << 20;
/// The partitions that are sorted into small and large at a time.
const GROUP: usize = 256;

/// Verifies a file of any kind, a partition, or the log directories at or below `path`.
///
/// Whatever cannot be read is a finding, and the rest is still examined.
pub fn verify(path: impl AsRef<Path>) -> Report {
    Verifier::new().verify([path])
}

type Progress<'a> = Box<dyn Fn(u64, u64) + Send + Sync + 'a>;

/// [`verify`] with choices, and for several paths.
#[derive(Default)]
#[must_use]
pub struct Verifier<'a> {
    index_interval: Option<u32>,
    progress: Option<Progress<'a>>,
}

impl<'a> Verifier<'a> {
    /// The choices of [`verify`].
    pub fn new() -> Self {
        Self::default()
    }

    /// The topics' `index.interval.bytes`, for the forecast. Otherwise it is told from the indexes.
    pub fn index_interval(mut self, bytes: u32) -> Self {
        self.index_interval = Some(bytes);
        self
    }

    /// Calls `progress` from any thread, with the bytes that are done and the bytes in all.
    pub fn on_progress(mut self, progress: impl Fn(u64, u64) + Send + Sync + 'a) -> Self {
        self.progress = Some(Box::new(progress));
        self
    }

    /// With the feature `parallel` this uses rayon's current pool. The report is the same for any.
    pub fn verify(&self, paths: impl IntoIterator<Item = impl AsRef<Path>>) -> Report {
        let jobs = jobs::plan(paths);
        let total = (self.progress.as_ref()).map_or(0, |_| jobs.iter().map(Job::size).sum());
        let done = AtomicU64::new(0);
        let run = Shared {
            index_interval: self.index_interval,
            scratch: SharedScratch::default(),
            progress: &|bytes| {
                if let Some(progress) = &self.progress {
                    let done = done.fetch_add(bytes, Ordering::Relaxed) + bytes;
                    progress(done.min(total), total);
                }
            },
        };
        let mut report = Report::default();
        for group in jobs.chunks(GROUP) {
            let small = threads::map_with_files(group, |job| run.job(job, false));
            for (job, small) in group.iter().zip(small) {
                report.append(small.or_else(|| run.job(job, true)).unwrap_or_default());
            }
        }
        report
    }
}

impl fmt::Debug for Verifier<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Verifier")
            .field("index_interval", &self.index_interval)
            .finish_non_exhaustive()
    }
}

/// What the jobs of one verification share.
struct Shared<'a> {
    index_interval: Option<u32>,
    scratch: SharedScratch,
    progress: &'a (dyn Fn(u64) + Sync),
}

impl Shared<'_> {
    fn means(&self, spread: bool, counts: bool) -> Means<'_> {
        let progress: &(dyn Fn(u64) + Sync) = if counts { self.progress } else { &|_| {} };
        Means::new(&self.scratch, progress, spread)
    }

    /// `None` for a large job, unless it may be spread over all threads.
    fn job(&self, job: &Job, spread: bool) -> Option<Report> {
        let (path, directory) = match job {
            Job::Done(report) => return Some(report.clone()),
            Job::File(path) => return spread.then(|| file::verify(path, self)),
            Job::Named(directory, files) => {
                return spread.then(|| named::verify(directory, files, self));
            }
            Job::Partition(path, directory) => (path, directory),
        };
        let stamps = Stamps::take(path);
        if stamps.log_bytes() > SMALL_PARTITION && !spread {
            return None;
        }
        Some(settled(stamps, |is_first| {
            let partition = match directory {
                Some(directory) if is_first => directory.open_listed(path),
                _ => Partition::open(path).map_err(Error::listed),
            };
            let means = self.means(spread, is_first);
            match partition {
                Ok(partition) => partition::verify(&partition, None, &means, self.index_interval),
                Err(error) => failure(&error, path),
            }
        }))
    }
}
