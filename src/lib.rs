//! Reads Apache Kafka's segment files without copying, and says what retention will delete and why.

pub mod audit;
mod disk;
#[cfg(feature = "state")]
pub mod display;
mod error;
mod format;
pub mod retention;
#[cfg(feature = "state")]
pub mod state;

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
pub use disk::summary::{LargestTimestamp, Summary, TimestampSource};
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

/// The small files of a log directory. Each type has `parse` for bytes and `read` for a path.
pub mod files {
    pub use crate::format::checkpoint::{
        LeaderEpoch, LeaderEpochCheckpoint, OffsetCheckpoint, PartitionMetadata,
    };
    pub use crate::format::producer_snapshot::{ProducerSnapshot, ProducerState};
    pub use crate::format::txn_index::{AbortedTransaction, TransactionIndex};
}
