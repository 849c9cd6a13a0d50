//! What the names in a log directory mean.

use std::fmt;

const OFFSET_DIGITS: usize = 20;
const EPOCH_DIGITS: usize = 10;
const LONGEST_TOPIC: usize = 249;

// Kafka's own files in a log directory.
pub(crate) const LOCK_FILE: &str = ".lock";
pub(crate) const META_PROPERTIES: &str = "meta.properties";
pub(crate) const CLEAN_SHUTDOWN: &str = ".kafka_cleanshutdown";
pub(crate) const BOOTSTRAP_SNAPSHOT: &str = "bootstrap.checkpoint";

// Those in a partition's directory that are not named after an offset.
pub(crate) const PARTITION_METADATA: &str = "partition.metadata";
pub(crate) const LEADER_EPOCHS: &str = "leader-epoch-checkpoint";
pub(crate) const QUORUM_STATE: &str = "quorum-state";

const METADATA_TOPIC: &str = "__cluster_metadata";

/// What a partition's directory name says of it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
#[cfg_attr(
    feature = "serde",
    derive(serde::Serialize),
    serde(rename_all = "kebab-case")
)]
#[non_exhaustive]
pub enum PartitionState {
    /// No suffix.
    Live,
    /// `-delete`: queued for removal.
    Delete,
    /// `-future`: a copy being filled by a move between log directories.
    Future,
    /// `-stray`: set aside, because the cluster does not know it.
    Stray,
}

/// A partition's directory name, taken apart.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
#[non_exhaustive]
pub struct PartitionName {
    /// The topic. Kafka shortens it where a `-delete` or `-stray` name would pass 255 characters.
    pub topic: String,
    /// The partition's number.
    pub partition: i32,
    /// What the suffix says.
    pub state: PartitionState,
}

impl PartitionName {
    /// `None` if Kafka would not give a partition this name.
    pub fn parse(name: &str) -> Option<Self> {
        let suffixes = [
            ("-delete", PartitionState::Delete),
            ("-future", PartitionState::Future),
            ("-stray", PartitionState::Stray),
        ];
        let (stem, state) = match suffixes
            .into_iter()
            .find(|(suffix, _)| name.ends_with(suffix))
        {
            Some((_, state)) => (name.rsplit_once('.')?.0, state),
            None => (name, PartitionState::Live),
        };
        let (topic, partition) = stem.rsplit_once('-')?;
        if !is_topic_name(topic) {
            return None;
        }
        Some(Self {
            topic: topic.to_owned(),
            partition: digits(partition)?,
            state,
        })
    }

    /// Whether this is KRaft's metadata log, which no topic's rules govern.
    pub fn is_metadata_log(&self) -> bool {
        self.topic == METADATA_TOPIC
    }
}

impl fmt::Display for PartitionName {
    /// `topic-partition`, without any suffix.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}-{}", self.topic, self.partition)
    }
}

/// What a file in a partition's directory holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
#[non_exhaustive]
pub enum FileKind {
    /// `.log`
    Log,
    /// `.index`
    OffsetIndex,
    /// `.timeindex`
    TimeIndex,
    /// `.txnindex`
    TransactionIndex,
    /// `.snapshot`
    ProducerSnapshot,
    /// `.checkpoint`: a KRaft snapshot, made of batches like a log.
    MetadataSnapshot {
        /// The leader epoch at its end offset.
        epoch: i32,
    },
}

impl FileKind {
    /// Whether such a file is made of batches, and so opens as a [`Segment`](crate::Segment).
    pub fn has_batches(self) -> bool {
        matches!(self, Self::Log | Self::MetadataSnapshot { .. })
    }
}

/// What a suffix after a file's extension says of it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
#[non_exhaustive]
pub enum FileState {
    /// No suffix: part of the log.
    Live,
    /// `.deleted`: waiting to be unlinked.
    Deleted,
    /// `.cleaned`: the cleaner's output, unfinished.
    Cleaned,
    /// `.swap`: the cleaner's output, about to replace its sources.
    Swap,
    /// `.part`: a KRaft snapshot being written.
    Partial,
}

const EXTENSIONS: [(&str, FileKind); 5] = [
    (".log", FileKind::Log),
    (".index", FileKind::OffsetIndex),
    (".timeindex", FileKind::TimeIndex),
    (".txnindex", FileKind::TransactionIndex),
    (".snapshot", FileKind::ProducerSnapshot),
];

const SUFFIXES: [(&str, FileState); 5] = [
    ("", FileState::Live),
    (".deleted", FileState::Deleted),
    (".cleaned", FileState::Cleaned),
    (".swap", FileState::Swap),
    (".part", FileState::Partial),
];

/// The name of a file that Kafka names after an offset, taken apart.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct FileName {
    /// A segment's base offset, or the first offset that a snapshot does not cover.
    pub offset: i64,
    /// What the file holds.
    pub kind: FileKind,
    /// What its suffix says.
    pub state: FileState,
}

impl FileName {
    /// `None` for any other name.
    pub fn parse(name: &str) -> Option<Self> {
        let (offset, rest) = name.split_at_checked(OFFSET_DIGITS)?;
        let (kind, suffix) = match rest.strip_prefix('-') {
            Some(rest) => {
                let (stem, suffix) = rest.split_once(".checkpoint")?;
                let epoch = if suffix == ".part" {
                    stem.split('-').next()?
                } else {
                    stem
                };
                (
                    FileKind::MetadataSnapshot {
                        epoch: digits(epoch).filter(|_| epoch.len() == EPOCH_DIGITS)?,
                    },
                    suffix,
                )
            }
            None => EXTENSIONS
                .iter()
                .find_map(|&(extension, kind)| Some((kind, rest.strip_prefix(extension)?)))?,
        };
        let state = SUFFIXES.iter().find(|(text, _)| *text == suffix)?.1;
        Some(Self {
            offset: digits(offset)?,
            kind,
            state,
        })
    }

    /// The file of another kind that belongs with this one.
    pub fn with_kind(self, kind: FileKind) -> Self {
        Self { kind, ..self }
    }

    /// As [`Self::parse`], for the last part of a path.
    pub fn of_path(path: &std::path::Path) -> Option<Self> {
        Self::parse(path.file_name()?.to_str()?)
    }
}

impl fmt::Display for FileName {
    /// The name on disk, but for the random part of a `.part` name.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fn text_of<T: PartialEq>(table: &[(&'static str, T)], value: &T) -> &'static str {
            table
                .iter()
                .find(|(_, known)| known == value)
                .map_or("", |(text, _)| text)
        }
        write!(f, "{:0OFFSET_DIGITS$}", self.offset)?;
        match self.kind {
            FileKind::MetadataSnapshot { epoch } => {
                write!(f, "-{epoch:0EPOCH_DIGITS$}.checkpoint")?
            }
            kind => f.write_str(text_of(&EXTENSIONS, &kind))?,
        }
        f.write_str(text_of(&SUFFIXES, &self.state))
    }
}

pub(crate) fn is_topic_name(name: &str) -> bool {
    let is_legal = |byte: u8| byte.is_ascii_alphanumeric() || b"._-".contains(&byte);
    (1..=LONGEST_TOPIC).contains(&name.len()) && name.bytes().all(is_legal)
}

/// A number with no sign.
fn digits<T: std::str::FromStr>(text: &str) -> Option<T> {
    text.parse()
        .ok()
        .filter(|_| text.starts_with(|first: char| first.is_ascii_digit()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn partition_names_split_at_the_last_dash() {
        let parts = |name| {
            PartitionName::parse(name).map(|name| (name.to_string(), name.partition, name.state))
        };
        assert_eq!(
            parts("a.b-1-2"),
            Some(("a.b-1-2".into(), 2, PartitionState::Live))
        );
        assert_eq!(
            parts("x-delete-0"),
            Some(("x-delete-0".into(), 0, PartitionState::Live))
        );
        assert_eq!(
            parts("a.b-7.57c0eb934401471787ff3c01d0eeb78c-stray"),
            Some(("a.b-7".into(), 7, PartitionState::Stray))
        );
        for foreign in [
            "lost+found",
            "remote-log-index-cache",
            "-0",
            "a-",
            "a b-0",
            "a-0-delete",
            "a-0.bak",
        ] {
            assert_eq!(parts(foreign), None, "{foreign}");
        }
    }

    #[test]
    fn file_names_come_back_as_they_were() {
        for name in [
            "00000000000000000012.log",
            "00000000000000000012.timeindex.cleaned",
            "00000000000000000012.snapshot.deleted",
            "00000000000000007228-0000000001.checkpoint",
        ] {
            assert_eq!(FileName::parse(name).unwrap().to_string(), name);
        }
        let partial =
            FileName::parse("00000000000000007228-0000000001-8123.checkpoint.part").unwrap();
        assert_eq!(
            (partial.kind, partial.state),
            (FileKind::MetadataSnapshot { epoch: 1 }, FileState::Partial)
        );
        for foreign in [
            "12.log",
            "00000000000000000012-1.checkpoint",
            "00000000000000000012.log.bak",
            "99999999999999999999.log",
            "server.log",
        ] {
            assert_eq!(FileName::parse(foreign), None, "{foreign}");
        }
    }
}
