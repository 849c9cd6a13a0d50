//! Settings, and the broker's deletion rule as a pure function of facts, a policy and a time.
//!
//! [`Partition::retention_eligible`](crate::Partition::retention_eligible) gathers the facts from
//! disk. [`evaluate`] takes them from anywhere:
//!
//! ```
//! use kafka_segment::retention::{Fate, LogFacts, Policy, Rule, SegmentFacts, evaluate};
//!
//! // Three segments of 100 bytes, each with ten records.
//! let segments = [0, 10, 20].map(|base| SegmentFacts::new(base, 100, 5_000));
//! let log = LogFacts::new(segments.to_vec(), 0, 30, 30);
//! let verdicts = evaluate(&log, &Policy::delete().with_retention_bytes(150), 6_000);
//! assert_eq!(verdicts[0].fate, Fate::Deleted(Rule::Size));
//! assert!(!verdicts[1].fate.is_eligible()); // the limit is a floor: 200 bytes stay
//! ```

mod catalog;
mod facts;
mod policy;
mod rule;
mod settings;
mod verdict;

pub use facts::{LogFacts, SegmentFacts, TimestampSource};
pub use policy::{Cleanup, Policy};
pub use rule::evaluate;
pub(crate) use rule::has_expired;
#[cfg(feature = "state")]
pub(crate) use rule::{CLOCK_ALLOWANCE_MS, expiry, is_future};
pub use settings::{Level, Setting, Settings, Source};
pub use verdict::{Fate, KeepReason, Kept, Rule, Verdict};

pub use crate::disk::partition_retention::RetentionReport;
