//! What a broker knows, from its files: groups, transactions, cluster metadata and settings.
//!
//! [`Broker`] is the way in. It replays Kafka's internal topics, and takes what is not on disk from
//! a `server.properties` or from saved `--describe` output.
//!
//! ```
//! use kafka_segment::state::{Broker, Supplied};
//!
//! let broker = Broker::open(["testdata/broker/data"], &Supplied::default())?;
//! for group in broker.groups().groups {
//!     for commit in group.offsets.iter().filter(|commit| commit.abandoned) {
//!         println!("{} no longer reads {}, lag {:?}", group.id, commit.topic, commit.lag());
//!     }
//! }
//! let settings = broker.settings("orders", broker.metadata().unwrap().topic("orders").unwrap().id)?;
//! assert_eq!(settings.get("retention.ms").unwrap().value, "1209600000");
//! # Ok::<(), kafka_segment::Error>(())
//! ```

mod broker;
mod decoder;
mod groups;
mod java_text;
mod layout;
mod metadata;
mod replay;
mod safe_settings;
mod text;
mod topics;
mod transactions;

pub(crate) use broker::clusters;
pub use broker::{Broker, Supplied};
pub use decoder::{Decoded, Decoder};
pub use groups::model::{
    Assignment, CommittedOffset, Expiry, Group, GroupKind, Member, PendingCommit,
};
pub use groups::{Groups, OffsetsPartition};
pub use metadata::ClusterMetadata;
pub use metadata::model::{Registration, RemovedTopic, Replicas, Topic};
pub use replay::Replay;
pub use text::described::{Described, DescribedBroker};
pub use text::properties::{MetaProperties, ServerProperties};
pub use topics::{TopicOnDisk, TopicSource, Topics};
pub use transactions::{Transaction, TransactionState, Transactions};
