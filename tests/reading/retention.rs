//! The reasons in a verdict, and where its inputs come from. Kafka judges what is deleted elsewhere.

use std::fs;

use kafka_segment::retention::*;
use kafka_segment::{Partition, Segment, TimestampSource};
use tempfile::TempDir;

use crate::support::*;

const DAY: i64 = 86_400_000;
const NOW: i64 = 1_800_000_000_000;

fn week() -> Policy {
    Policy::delete().with_retention_ms(7 * DAY)
}

/// Segments of ten records and 100 bytes.
fn log(timestamps: &[i64]) -> LogFacts {
    let segments = timestamps
        .iter()
        .zip((0..).step_by(10))
        .map(|(&timestamp, base)| SegmentFacts::new(base, 100, timestamp));
    let end = 10 * timestamps.len() as i64;
    LogFacts::new(segments.collect(), 0, end, end)
}

type WhyBehindUntil = (KeepReason, Option<i64>, Option<i64>);

fn kept(log: &LogFacts, policy: Policy) -> Vec<Option<WhyBehindUntil>> {
    let verdicts = evaluate(log, &policy, NOW).into_iter();
    verdicts
        .map(|verdict| {
            verdict
                .fate
                .kept()
                .map(|kept| (kept.reason, kept.behind, kept.until))
        })
        .collect()
}

#[test]
fn a_kept_segment_says_why_behind_what_and_until_when() {
    let (micro, nano) = (NOW * 1000, NOW * 1_000_000);
    let frees = |timestamp: i64| Some(timestamp + 7 * DAY + 1);
    let expected = [
        None,
        Some((KeepReason::FutureTimestamp, None, frees(micro))),
        Some((KeepReason::Blocked, Some(10), frees(micro))),
        Some((KeepReason::FutureTimestamp, None, frees(nano))),
        Some((KeepReason::WithinRetention, Some(10), frees(nano))),
        Some((KeepReason::FutureTimestamp, None, None)),
    ];
    assert_eq!(
        kept(
            &log(&[NOW - 9 * DAY, micro, NOW - 8 * DAY, nano, NOW, i64::MAX]),
            week()
        ),
        expected
    );
    for now in [i64::MIN, i64::MAX] {
        let verdicts = evaluate(
            &log(&[0, i64::MAX]),
            &Policy::delete().with_retention_ms(0),
            now,
        );
        assert_eq!(
            [
                verdicts[0].fate.is_eligible(),
                verdicts[1].fate.is_eligible()
            ],
            [now > 0, false]
        );
    }
}

#[test]
fn each_policy_and_gate_has_its_own_reason() {
    let reason = |log: &LogFacts, policy| kept(log, policy)[0].map(|(reason, ..)| reason);
    let mut old = log(&[0, 0]);
    assert_eq!(
        reason(&old, Policy::delete()),
        Some(KeepReason::NoTimeLimit)
    );
    assert_eq!(
        reason(&old, Policy::new(Cleanup::Compact).with_retention_ms(0)),
        Some(KeepReason::NoDeletePolicy)
    );
    let mut both = Policy::new(Cleanup::CompactAndDelete).with_retention_ms(0);
    assert_eq!(reason(&old, both), None);
    both.cleaner_enabled = false;
    assert_eq!(reason(&old, both), Some(KeepReason::CleanerOff));
    assert_eq!(
        evaluate(&old, &week().with_tiering(), NOW)[0].fate,
        Fate::DeletedOnceUploaded(Rule::Time)
    );
    old.high_watermark = 9;
    assert_eq!(reason(&old, week()), Some(KeepReason::HighWatermark));
}

fn partition(root: &TempDir, name: &str, timestamps: &[i64]) -> Partition {
    for (offset, timestamp) in (0..).zip(timestamps) {
        write_segment(
            &root.path().join(name),
            offset,
            &TestBatch::new(offset, &[*timestamp], b"v").encode(),
        );
    }
    Partition::open(root.path().join(name)).unwrap()
}

fn eligible(partition: &Partition) -> Vec<bool> {
    let report = Partition::open(partition.path())
        .unwrap()
        .retention_eligible(&week(), NOW)
        .unwrap();
    report
        .verdicts
        .iter()
        .map(|verdict| verdict.fate.is_eligible())
        .collect()
}

#[test]
fn a_segments_own_test_differs_from_what_the_broker_deletes() {
    let root = TempDir::new().unwrap();
    let blocked = partition(&root, "t-0", &[NOW * 1000, 5]);
    assert!(
        Segment::open(blocked.segments()[1].path())
            .unwrap()
            .retention_eligible(&week(), NOW)
            .unwrap()
    );
    assert_eq!(eligible(&blocked), [false, false]);
}

#[test]
fn the_high_watermark_is_assumed_only_without_its_file() {
    let root = TempDir::new().unwrap();
    let old = partition(&root, "t-0", &[1, 2, 3]);
    assert!(
        old.retention_eligible(&week(), NOW)
            .unwrap()
            .high_watermark_assumed
    );
    assert_eq!(eligible(&old), [true; 3]);
    for (entry, expected) in [
        ("t 0 2", [true, true, false]),
        ("other 0 2", [false; 3]),
        ("t 0 99", [true; 3]),
    ] {
        fs::write(
            root.path().join("replication-offset-checkpoint"),
            format!("0\n1\n{entry}\n"),
        )
        .unwrap();
        assert_eq!(eligible(&old), expected, "{entry}");
    }
}

#[test]
fn directories_outside_a_topics_rules_are_never_eligible() {
    let root = TempDir::new().unwrap();
    for name in [
        "__cluster_metadata-0",
        "t-0.0a-delete",
        "t-0.0a-stray",
        "t-0.0a-future",
    ] {
        assert_eq!(
            eligible(&partition(&root, name, &[1, 2])),
            [false, false],
            "{name}"
        );
    }
}

#[test]
fn a_misleading_time_index_gives_both_answers() {
    let root = TempDir::new().unwrap();
    let fresh = partition(&root, "t-0", &[NOW, NOW]);
    for file in fresh.segments() {
        let index = file.path().with_extension("timeindex");
        fs::write(&index, [fs::read(&index).unwrap(), vec![0; 120]].concat()).unwrap();
    }
    let report = fresh.retention_eligible(&week(), NOW).unwrap();
    let answers = report
        .verdicts
        .iter()
        .map(|verdict| (verdict.fate.is_eligible(), verdict.after_restart));
    assert_eq!(
        answers.collect::<Vec<_>>(),
        [(false, Some(Fate::Deleted(Rule::Time))), (false, None)]
    );
}

#[test]
fn the_restarted_view_is_the_one_that_kafka_loaded() {
    for name in [
        "damaged-foreign-index",
        "damaged-missing-index",
        "damaged-missing-timeindex",
        "damaged-torn-batch",
    ] {
        let Some(case) = Case::corpus(name) else {
            return;
        };
        let report = Partition::open(case.data().join("audit-0"))
            .unwrap()
            .retention_eligible(&week(), NOW)
            .unwrap();
        for (ours, loaded) in report
            .facts
            .segments
            .iter()
            .zip(case.json["afterCleanStart"]["segments"].as_array().unwrap())
        {
            let believed = loaded["maxTimestamp"]
                .as_i64()
                .filter(|timestamp| *timestamp >= 0)
                .or(ours.modified);
            assert_eq!(
                Some(
                    ours.timestamp_after_restart
                        .unwrap_or(ours.largest_timestamp)
                ),
                believed,
                "{name}"
            );
            assert_eq!(ours.size, loaded["size"], "{name}");
        }
    }
}

#[test]
fn only_a_segment_with_no_timestamp_falls_back_to_its_mtime() {
    let root = TempDir::new().unwrap();
    let untimed = partition(&root, "t-0", &[-1, 0]);
    set_mtime(untimed.segments()[0].path(), 1234);
    let facts = untimed
        .retention_eligible(&week(), NOW)
        .unwrap()
        .facts
        .segments;
    let found: Vec<_> = facts
        .iter()
        .map(|segment| (segment.largest_timestamp, segment.timestamp_source))
        .collect();
    assert_eq!(
        found,
        [
            (1234, TimestampSource::Mtime),
            (0, TimestampSource::Headers)
        ]
    );
}

fn level(source: Source, settings: &[(&str, &str)]) -> Level {
    Level::new(source, settings.iter().copied()).unwrap()
}

#[test]
fn the_level_is_chosen_first_and_the_unit_second() {
    let retention = |settings: &Settings| {
        let setting = settings.get("retention.ms").unwrap();
        (setting.number().unwrap(), setting.source, setting.assumed)
    };
    let mut settings = Settings::for_topic("t");
    assert_eq!(retention(&settings), (7 * DAY, Source::KafkaDefault, true));
    let file = [
        ("log.retention.minutes", " 2 "),
        ("log.retention.hours", "1"),
        ("retention.ms", "5"),
        ("ssl.key.password", "x"),
    ];
    settings = settings.with(level(Source::ServerProperties, &file));
    assert_eq!(
        retention(&settings),
        (120_000, Source::ServerProperties, true)
    );
    assert!(!format!("{settings:?}").contains("password"));
    settings = settings.with(level(Source::ClusterDefault, &[("log.retention.ms", "9")]));
    settings = settings
        .with(level(Source::Topic, &[]))
        .with(level(Source::Broker, &[]));
    assert_eq!(retention(&settings), (9, Source::ClusterDefault, false));
    settings = settings.with(level(Source::Override, &[("Retention.MS", "-1")]));
    assert_eq!(
        (retention(&settings), settings.policy().time_limit()),
        ((-1, Source::Override, false), None)
    );
}

#[test]
fn internal_and_tiered_topics_get_their_real_limits() {
    let file = level(
        Source::ServerProperties,
        &[
            ("log.cleanup.policy", "delete"),
            ("log.local.retention.bytes", "70"),
        ],
    );
    let offsets = Settings::for_topic("__consumer_offsets").with(file.clone());
    assert!(
        offsets.policy().cleanup == Cleanup::Compact
            && offsets.in_effect().iter().all(|setting| !setting.assumed)
    );
    let tiered = |extra| {
        let topic = level(
            Source::Topic,
            &[
                ("remote.storage.enable", "TRUE"),
                ("retention.ms", "50"),
                extra,
            ],
        );
        let policy = Settings::for_topic("t")
            .with(file.clone())
            .with(topic)
            .policy();
        (policy.tiered, policy.time_limit(), policy.size_limit())
    };
    assert_eq!(
        tiered(("local.retention.ms", "-2")),
        (true, Some(50), Some(70))
    );
    assert_eq!(
        tiered(("local.retention.ms", "3")),
        (true, Some(3), Some(70))
    );
    assert_eq!(
        tiered(("remote.log.copy.disable", "true")),
        (false, Some(50), None)
    );
    assert_eq!(
        tiered(("cleanup.policy", "[compact, delete]")),
        (false, Some(50), None)
    );
}

#[test]
fn a_wrong_override_is_refused_with_the_cause() {
    for (name, value, cause) in [
        ("log.retention.hours", "1", "the topic's is retention.ms"),
        ("retention.msec", "1", "not one of the settings"),
        ("retention.ms", "7d", "must be a whole number"),
        ("cleanup.policy", "remove", "must be delete, compact"),
    ] {
        assert!(
            Level::new(Source::Override, [(name, value)])
                .unwrap_err()
                .to_string()
                .contains(cause),
            "{name}"
        );
    }
}
