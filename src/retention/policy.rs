//! The settings that decide what is deleted.

/// A topic's `cleanup.policy`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Cleanup {
    /// `delete`
    Delete,
    /// `compact`: the limits of time and size are ignored.
    Compact,
    /// `compact,delete`
    CompactAndDelete,
    /// The empty list: the limits are ignored, unless the topic is tiered.
    Nothing,
}

impl Cleanup {
    /// Whether the cleaner compacts the log.
    pub fn compacts(self) -> bool {
        matches!(self, Self::Compact | Self::CompactAndDelete)
    }
}

/// The rules of one topic. There is no default: [`Settings`](super::Settings) derives one from
/// Kafka's settings, and says what it had to assume.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
#[must_use]
pub struct Policy {
    /// `cleanup.policy`
    pub cleanup: Cleanup,
    /// `retention.ms`, or `local.retention.ms` if tiered. `None` is unlimited.
    pub retention_ms: Option<u64>,
    /// `retention.bytes`, or `local.retention.bytes` if tiered. `None` is unlimited.
    pub retention_bytes: Option<u64>,
    /// Whether segments are copied to remote storage, and may go only once they have been.
    pub tiered: bool,
    /// `log.cleaner.enable`. Only the cleaner deletes from a compacted log.
    pub cleaner_enabled: bool,
}

impl Policy {
    /// A cleanup policy with no limits yet.
    pub fn new(cleanup: Cleanup) -> Self {
        Self {
            cleanup,
            retention_ms: None,
            retention_bytes: None,
            tiered: false,
            cleaner_enabled: true,
        }
    }

    /// `cleanup.policy=delete` with no limits yet.
    pub fn delete() -> Self {
        Self::new(Cleanup::Delete)
    }

    /// Sets the limit on age. As in Kafka, a negative one is unlimited.
    pub fn with_retention_ms(self, milliseconds: i64) -> Self {
        Self {
            retention_ms: milliseconds.try_into().ok(),
            ..self
        }
    }

    /// Sets the limit on size. As in Kafka, a negative one is unlimited.
    pub fn with_retention_bytes(self, bytes: i64) -> Self {
        Self {
            retention_bytes: bytes.try_into().ok(),
            ..self
        }
    }

    /// Marks the topic as tiered. The limits are then the local ones.
    pub fn with_tiering(self) -> Self {
        Self {
            tiered: true,
            ..self
        }
    }

    /// The limit on age, if the cleanup policy heeds it.
    pub fn time_limit(&self) -> Option<u64> {
        self.retention_ms.filter(|_| self.heeds_limits())
    }

    /// The limit on size, if the cleanup policy heeds it.
    pub fn size_limit(&self) -> Option<u64> {
        self.retention_bytes.filter(|_| self.heeds_limits())
    }

    pub(crate) fn heeds_limits(&self) -> bool {
        match self.cleanup {
            Cleanup::Delete | Cleanup::CompactAndDelete => true,
            Cleanup::Compact => false,
            Cleanup::Nothing => self.tiered,
        }
    }
}
