//! What all checks of one broker, and of one of its log directories, have in common.

use std::collections::BTreeSet;
use std::fs::Metadata;
use std::os::unix::fs::MetadataExt;

use super::checks::zookeeper;
use super::membership::Witness;
use super::{Doctor, Volume};
use crate::retention::Setting;
use crate::state::{Broker, Groups, Transactions};
use crate::{CheckpointKind, LogDir};

/// One broker.
pub(super) struct Site<'a> {
    pub now: i64,
    pub broker: &'a Broker,
    pub groups: &'a Groups,
    pub transactions: Transactions,
    /// The partitions that its coordinators have a transaction open in.
    pub transactional_partitions: BTreeSet<(String, i32)>,
    pub witness: Option<Witness<'a>>,
    /// Whether saved output lists topics with their replicas.
    pub lists_topics: bool,
    /// The brokers that this output shows to be down or far behind.
    pub offline_brokers: BTreeSet<i32>,
    volume: Option<Volume>,
}

impl<'a> Site<'a> {
    pub fn new(doctor: &Doctor, broker: &'a Broker, groups: &'a Groups) -> Self {
        let transactions = broker.transactions();
        let open = transactions.transactions.iter();
        Self {
            transactional_partitions: open.flat_map(|it| it.partitions.clone()).collect(),
            now: doctor.now,
            broker,
            groups,
            transactions,
            witness: Witness::of(broker, doctor.now),
            lists_topics: zookeeper::lists_topics(broker.described()),
            offline_brokers: zookeeper::offline_brokers(broker.described()),
            volume: doctor.volume,
        }
    }

    /// A broker-wide setting that is a number.
    pub fn number(&self, name: &str) -> i64 {
        let setting = self.broker.setting(name);
        setting.as_ref().and_then(Setting::number).unwrap_or(0)
    }

    /// The milliseconds from `time` until now, and 0 for a time still to come.
    pub fn since(&self, time: i64) -> i64 {
        self.now.saturating_sub(time).max(0)
    }
}

/// One log directory of a broker.
pub(super) struct Ward<'a> {
    pub site: &'a Site<'a>,
    pub log_dir: &'a LogDir,
    pub running: bool,
    pub volume: Option<Volume>,
    /// The bytes of batch headers that a healthy-looking partition may be searched for transactions in.
    pub scan_allowance: u64,
    /// The user that the broker runs as: it writes the checkpoints anew every few seconds.
    broker_user: Option<u32>,
}

impl<'a> Ward<'a> {
    pub fn new(site: &'a Site<'a>, log_dir: &'a LogDir, directories: usize) -> Self {
        const SCANNED_IN_ALL: u64 = 256 << 20;
        let checkpoint = log_dir
            .path()
            .join(CheckpointKind::HighWatermark.file_name());
        Self {
            site,
            log_dir,
            running: log_dir.is_broker_running(),
            volume: site.volume.or_else(|| Volume::of(log_dir.path())),
            scan_allowance: SCANNED_IN_ALL / directories.max(1) as u64,
            broker_user: checkpoint.metadata().ok().map(|stat| stat.uid()),
        }
    }

    pub fn is_full(&self) -> bool {
        self.volume.is_some_and(|volume| volume.is_full())
    }

    pub fn is_read_only(&self) -> bool {
        self.volume.is_some_and(|volume| volume.read_only)
    }

    /// The broker's user, if a directory is another's and neither its group nor others may write there.
    pub fn user_locked_out_of(&self, directory: &Metadata) -> Option<u32> {
        let shared = directory.mode() & 0o022 != 0;
        self.broker_user
            .filter(|&user| user != 0 && user != directory.uid() && !shared)
    }
}
