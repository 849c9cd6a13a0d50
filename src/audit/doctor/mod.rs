//! Why a broker's disk is full, and what to do about it.
//!
//! The doctor changes nothing. It reads record data only in the internal topics and where headers or
//! indexes point at trouble, and its report holds no payloads and no secrets.
//!
//! ```
//! use kafka_segment::audit::doctor::{Cause, Doctor};
//! use kafka_segment::state::{Broker, Supplied};
//!
//! # let now = 1_798_884_271_085;
//! let brokers = Broker::open_all(["testdata/incident/data"], &Supplied::default())?;
//! let diagnosis = Doctor::at(now).diagnose(&brokers);
//! let worst = &diagnosis.findings[0];
//! assert!(matches!(worst.detail.cause, Cause::FutureTimestamp { .. }));
//! for remedy in &worst.detail.remedies {
//!     println!("{}\n{:?}", remedy.action, remedy.command);
//! }
//! # Ok::<(), kafka_segment::Error>(())
//! ```

mod cause;
mod checks;
mod dating;
mod examine;
mod finding;
mod membership;
mod patient;
mod report;
mod shell;
mod site;

use std::cmp::Reverse;
use std::collections::HashSet;

pub use cause::{Cause, GroupWrites, Obstacle, OrphanReason, TimeUnit};
pub use finding::{Finding, Outlook, Remedy, Trouble};
pub use report::{Diagnosis, Directory, LogDirReport, Mark, Standing, Stretch, Volume};

use crate::audit::Severity;
use crate::state::{Broker, Groups, clusters};
use site::Site;

const MINUTE: i64 = 60_000;
const HOUR: i64 = 60 * MINUTE;
const DAY: i64 = 24 * HOUR;

/// Examines brokers' directories as of one moment.
#[derive(Clone, Copy, Debug)]
#[must_use]
pub struct Doctor {
    now: i64,
    volume: Option<Volume>,
}

impl Doctor {
    /// Judges as of `now`, in epoch milliseconds.
    pub fn at(now: i64) -> Self {
        Self { now, volume: None }
    }

    /// Takes every directory to lie on this volume, as a copy's original did.
    pub fn on_volume(self, volume: Volume) -> Self {
        let volume = Some(volume);
        Self { volume, ..self }
    }

    /// Examines all that the brokers were opened with. What cannot be read becomes a finding.
    pub fn diagnose(&self, brokers: &[Broker]) -> Diagnosis {
        let mut diagnosis = Diagnosis {
            now: self.now,
            ..Diagnosis::default()
        };
        for cluster in clusters(brokers) {
            let groups = Groups::across(cluster);
            for broker in cluster {
                examine::broker(&Site::new(self, broker, &groups), &mut diagnosis);
            }
            checks::commits::check(&groups, self.now, &mut diagnosis);
        }
        rank(&mut diagnosis.findings);
        let mut seen = HashSet::new();
        diagnosis
            .blind_spots
            .retain(|note| seen.insert(note.clone()));
        diagnosis
    }
}

/// Errors and warnings by the bytes at stake, and then the rest likewise.
fn rank(findings: &mut Vec<Finding>) {
    // One bad checkpoint fails every partition beside it.
    let mut seen = HashSet::new();
    findings.retain(|finding| {
        !matches!(finding.detail.cause, Cause::Unreadable | Cause::DamagedFile)
            || seen.insert((finding.path.clone(), finding.message.clone()))
    });
    findings.sort_by_cached_key(|finding| {
        Reverse((
            finding.severity > Severity::Info,
            matches!(finding.detail.cause, Cause::DiskFull { .. }),
            finding.detail.bytes,
            finding.severity,
        ))
    });
}
