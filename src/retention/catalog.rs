//! The settings that bear on what stays on disk: their names at each level, and Kafka's defaults.

use super::Cleanup;

const MINUTE_MS: i64 = 60_000;
const HOUR_MS: i64 = 3_600_000;
const UNLIMITED: &str = "9223372036854775807";

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Kind {
    /// A whole number of at least this.
    Number(i64),
    Ratio,
    Flag,
    Cleanup,
    TimestampType,
}

pub(super) struct Known {
    /// The topic's name for it or, if `per_topic` is false, the broker's.
    pub(super) name: &'static str,
    pub(super) kind: Kind,
    pub(super) default: &'static str,
    pub(super) per_topic: bool,
    /// The broker's names for it, strongest first, each with its unit in that of `name`.
    pub(super) broker_names: &'static [(&'static str, i64)],
}

const fn topic(
    name: &'static str,
    kind: Kind,
    default: &'static str,
    broker_names: &'static [(&'static str, i64)],
) -> Known {
    Known {
        name,
        kind,
        default,
        per_topic: true,
        broker_names,
    }
}

const fn broker(name: &'static str, kind: Kind, default: &'static str) -> Known {
    Known {
        name,
        kind,
        default,
        per_topic: false,
        broker_names: &[],
    }
}

const ANY: Kind = Kind::Number(i64::MIN);
const NATURAL: Kind = Kind::Number(0);
const LOCAL_LIMIT: Kind = Kind::Number(-2);

/// The defaults are those of Kafka 4.
pub(super) const KNOWN: &[Known] = &[
    topic(
        "cleanup.policy",
        Kind::Cleanup,
        "delete",
        &[("log.cleanup.policy", 1)],
    ),
    topic(
        "retention.ms",
        ANY,
        "604800000",
        &[
            ("log.retention.ms", 1),
            ("log.retention.minutes", MINUTE_MS),
            ("log.retention.hours", HOUR_MS),
        ],
    ),
    topic("retention.bytes", ANY, "-1", &[("log.retention.bytes", 1)]),
    topic("remote.storage.enable", Kind::Flag, "false", &[]),
    topic("remote.log.copy.disable", Kind::Flag, "false", &[]),
    topic(
        "local.retention.ms",
        LOCAL_LIMIT,
        "-2",
        &[("log.local.retention.ms", 1)],
    ),
    topic(
        "local.retention.bytes",
        LOCAL_LIMIT,
        "-2",
        &[("log.local.retention.bytes", 1)],
    ),
    topic(
        "segment.ms",
        NATURAL,
        "604800000",
        &[("log.roll.ms", 1), ("log.roll.hours", HOUR_MS)],
    ),
    topic(
        "segment.bytes",
        NATURAL,
        "1073741824",
        &[("log.segment.bytes", 1)],
    ),
    topic(
        "index.interval.bytes",
        NATURAL,
        "4096",
        &[("log.index.interval.bytes", 1)],
    ),
    topic(
        "file.delete.delay.ms",
        NATURAL,
        "60000",
        &[("log.segment.delete.delay.ms", 1)],
    ),
    topic(
        "delete.retention.ms",
        NATURAL,
        "86400000",
        &[("log.cleaner.delete.retention.ms", 1)],
    ),
    topic(
        "min.cleanable.dirty.ratio",
        Kind::Ratio,
        "0.5",
        &[("log.cleaner.min.cleanable.ratio", 1)],
    ),
    topic(
        "min.compaction.lag.ms",
        NATURAL,
        "0",
        &[("log.cleaner.min.compaction.lag.ms", 1)],
    ),
    topic(
        "max.compaction.lag.ms",
        NATURAL,
        UNLIMITED,
        &[("log.cleaner.max.compaction.lag.ms", 1)],
    ),
    topic(
        "message.timestamp.type",
        Kind::TimestampType,
        "CreateTime",
        &[("log.message.timestamp.type", 1)],
    ),
    topic(
        "message.timestamp.after.max.ms",
        NATURAL,
        "3600000",
        &[("log.message.timestamp.after.max.ms", 1)],
    ),
    topic(
        "message.timestamp.before.max.ms",
        NATURAL,
        UNLIMITED,
        &[("log.message.timestamp.before.max.ms", 1)],
    ),
    broker("log.cleaner.enable", Kind::Flag, "true"),
    broker("log.retention.check.interval.ms", NATURAL, "300000"),
    broker("log.segment.delete.delay.ms", NATURAL, "60000"),
    broker("delete.topic.enable", Kind::Flag, "true"),
    broker("offsets.retention.minutes", NATURAL, "10080"),
    broker("offsets.topic.num.partitions", NATURAL, "50"),
    broker("transaction.max.timeout.ms", NATURAL, "900000"),
];

/// The overrides that Kafka creates one of its own topics with.
pub(super) fn internal_topic(topic: &str) -> Option<&'static [(&'static str, &'static str)]> {
    const LOCAL: (&str, &str) = ("remote.storage.enable", "false");
    match topic {
        "__consumer_offsets" | "__transaction_state" => Some(&[
            ("cleanup.policy", "compact"),
            ("segment.bytes", "104857600"),
            LOCAL,
        ]),
        "__share_group_state" | "__remote_log_metadata" => {
            Some(&[("cleanup.policy", "delete"), ("retention.ms", "-1"), LOCAL])
        }
        "__cluster_metadata" => Some(&[
            ("cleanup.policy", "delete"),
            ("retention.ms", "-1"),
            ("retention.bytes", "-1"),
            LOCAL,
        ]),
        _ => None,
    }
}

impl Kind {
    /// The value as Kafka would print it, after scaling a number by `unit`.
    pub(super) fn normalise(self, text: &str, unit: i64) -> Option<String> {
        let text = text.trim();
        let one_of = |words: [&str; 2]| {
            words
                .into_iter()
                .find(|word| word.eq_ignore_ascii_case(text))
                .map(str::to_owned)
        };
        match self {
            Self::Number(least) => {
                let number: i64 = text.parse().ok().filter(|number| *number >= least)?;
                Some(
                    if number < 0 && unit > 1 {
                        -1
                    } else {
                        number.saturating_mul(unit)
                    }
                    .to_string(),
                )
            }
            Self::Ratio => text
                .parse::<f64>()
                .ok()
                .filter(|ratio| (0.0..=1.0).contains(ratio))
                .map(|_| text.to_owned()),
            Self::Flag => one_of(["true", "false"]),
            Self::TimestampType => one_of(["CreateTime", "LogAppendTime"]),
            Self::Cleanup => Some(String::from(match parse_cleanup(text)? {
                Cleanup::Delete => "delete",
                Cleanup::Compact => "compact",
                Cleanup::CompactAndDelete => "compact,delete",
                Cleanup::Nothing => "",
            })),
        }
    }

    pub(super) fn expectation(self) -> String {
        match self {
            Self::Number(i64::MIN) => "a whole number".to_owned(),
            Self::Number(least) => format!("a whole number of {least} or more"),
            Self::Ratio => "a number from 0 to 1".to_owned(),
            Self::Flag => "true or false".to_owned(),
            Self::Cleanup => "delete, compact, both or nothing".to_owned(),
            Self::TimestampType => "CreateTime or LogAppendTime".to_owned(),
        }
    }
}

/// Takes the square brackets that `kafka-configs.sh` wants around a list, too.
pub(super) fn parse_cleanup(text: &str) -> Option<Cleanup> {
    let (mut delete, mut compact) = (false, false);
    for word in text
        .trim_matches(['[', ']'])
        .split(',')
        .map(str::trim)
        .filter(|word| !word.is_empty())
    {
        match word.to_ascii_lowercase().as_str() {
            "delete" => delete = true,
            "compact" => compact = true,
            _ => return None,
        }
    }
    Some(match (delete, compact) {
        (true, false) => Cleanup::Delete,
        (false, true) => Cleanup::Compact,
        (true, true) => Cleanup::CompactAndDelete,
        (false, false) => Cleanup::Nothing,
    })
}
