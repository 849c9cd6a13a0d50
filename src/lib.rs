//! Reads Apache Kafka's segment files without copying, and says what retention will delete and why.
//!
//! It needs no broker and no JVM, is safe beside a running broker, and never writes, locks or
//! creates anything in a directory that it reads.
//!
//! # Records
//!
//! A [`Segment`] gives [`Batch`]es, and a batch gives [`Record`]s that borrow from the file or, if
//! the batch is compressed, from a reusable [`Scratch`].
//!
//! ```
//! use kafka_segment::{Scratch, Segment};
//!
//! let segment = Segment::open("testdata/incident/data/events-1/00000000000000000000.log")?;
//! let (mut scratch, mut bytes) = (Scratch::new(), 0);
//! for batch in segment.batches() {
//!     for record in batch?.records(&mut scratch)? {
//!         bytes += record?.value().map_or(0, <[u8]>::len);
//!     }
//! }
//! assert!(bytes > 0);
//! # Ok::<(), kafka_segment::Error>(())
//! ```
//!
//! # Retention
//!
//! A [`Partition`] is a directory of segments. Given a policy and a time, it says what the broker
//! deletes. Here one record dated in microseconds holds up everything after it:
//!
//! ```
//! use kafka_segment::Partition;
//! use kafka_segment::retention::{KeepReason, Policy};
//!
//! let week = Policy::delete().with_retention_ms(7 * 24 * 3_600_000);
//! let report = Partition::open("testdata/incident/data/events-0")?.retention_eligible(&week, 2_000_000_000_000)?;
//! let kept: Vec<_> = report.verdicts.iter().filter_map(|verdict| verdict.fate.kept()).collect();
//! assert_eq!(kept[0].reason, KeepReason::FutureTimestamp);
//! assert!(kept.iter().any(|kept| kept.reason == KeepReason::Blocked));
//! # Ok::<(), kafka_segment::Error>(())
//! ```
//!
//! # Where to look
//!
//! | To | Use |
//! |---|---|
//! | read from memory or any reader | [`Batches::from_slice`], [`Segment::from_bytes`], [`BatchStream`] |
//! | skip decompression and checksums | [`Segment::headers`] |
//! | keep records or send them to a thread | [`Segment::owned_records`], [`Segment::owned_batches`] |
//! | decode on all cores | `ParallelBatches::par_map` (feature `parallel`) |
//! | seek | [`Partition::batches_from`], [`Partition::find_time`], and the same on a [`Segment`] |
//! | get what a `read_committed` consumer gets | [`Partition::read_committed`] |
//! | walk a log directory | [`LogDir`], [`Target::discover`], [`files`] |
//! | learn a topic's settings, or about groups | `state::Broker` (feature `state`) |
//! | find damage, or save what is left | [`audit::verify`], [`audit::salvage`] |
//! | learn why a disk is full | `audit::doctor` (feature `state`) |
//!
//! Offsets are `i64`, byte positions `u64`, and times `i64` epoch milliseconds. Every [`Error`] has
//! a cause and, where they exist, a file and a position.
//!
//! # Features
//!
//! | Feature | Default | Adds |
//! |---|---|---|
//! | `gzip`, `snappy`, `lz4`, `zstd` | yes | that codec; without it, its batches give [`ErrorKind::CodecDisabled`] |
//! | `simd-crc` | yes | faster checksums, chosen at run time; `gzip` turns it on too |
//! | `parallel` | no | `ParallelBatches`, and all cores for verification and diagnosis |
//! | `serde` | no | `Serialize` for findings |
//! | `state` | no | the internal topics, settings files and the diagnosis |
//! | `cli` | no | the `kseg` command |
//!
//! None of them compiles C.

#[cfg(doctest)]
#[doc = include_str!("../README.md")]
struct Readme;

pub mod audit;
mod disk;
#[cfg(feature = "state")]
pub mod display;
mod error;
mod format;
pub mod retention;
#[cfg(feature = "state")]
pub mod state;
mod threads;

pub use disk::batches::{BatchHeaders, Batches};
pub use disk::committed::{CommittedBatch, CommittedBatches};
pub use disk::discover::Target;
pub use disk::index::{Index, OffsetIndex, TimeIndex};
pub use disk::log_dir::{CheckpointKind, EntryKind, LogDir, LogDirEntry};
pub use disk::names::{FileKind, FileName, FileState, PartitionName, PartitionState};
pub use disk::options::OpenOptions;
pub use disk::owned::{OwnedBatches, OwnedRecords};
#[cfg(feature = "parallel")]
pub use disk::parallel::ParallelBatches;
pub use disk::partition::{Partition, PartitionFile, SegmentFile};
pub use disk::partition_batches::PartitionBatches;
pub use disk::seek::TimeMatch;
pub use disk::segment::Segment;
pub use disk::stream::BatchStream;
pub use disk::summary::{LargestTimestamp, Summary};
pub use disk::transactions::OpenTransaction;
pub use error::{Error, ErrorKind, Result};
pub use format::batch::Batch;
pub use format::checksum::Checksum;
pub use format::codec::{Codec, Scratch};
pub use format::control::{ControlRecord, ControlType};
pub use format::header::{BatchHeader, TimestampType};
pub use format::id::KafkaId;
pub use format::index::{IndexEntry, OffsetEntry, TimeEntry};
pub use format::owned::{OwnedBatch, OwnedRecord};
pub use format::record::{Header, Headers, Record};
pub use format::records::Records;
pub use retention::TimestampSource;

/// The small files of a log directory. Each type has `parse` for bytes and `read` for a path.
pub mod files {
    pub use crate::format::checkpoint::{
        LeaderEpoch, LeaderEpochCheckpoint, OffsetCheckpoint, PartitionMetadata,
    };
    pub use crate::format::producer_snapshot::{ProducerSnapshot, ProducerState};
    pub use crate::format::txn_index::{AbortedTransaction, TransactionIndex};
}
