//! The replayed state against what the live broker reported.

use std::collections::BTreeMap;

use kafka_segment::state::{Broker, Group, GroupKind, Member, Replay};
use serde_json::{Value, json};

use crate::support::{Case, children, copy_tree, kafka, name_of, shared, testdata};
use crate::{open, open_configured, strings};

fn cases_with(topic: &str) -> Vec<Case> {
    let holds = |case: &Case| {
        children(&case.data())
            .iter()
            .any(|path| name_of(path).starts_with(topic))
    };
    let cases: Vec<_> = Case::undamaged().filter(holds).collect();
    assert!(!cases.is_empty());
    cases
}

fn assert_all_known(replay: &Replay) {
    assert!(
        replay.is_complete() && replay.unknown_types + replay.unknown_tags == 0,
        "{replay:?}"
    );
}

fn member_as_reported(member: &Member, kind: GroupKind) -> Value {
    let mut assigned = Vec::new();
    for assignment in &member.assignment {
        let topic = assignment.topic.as_ref().unwrap();
        assigned.extend(
            assignment
                .partitions
                .iter()
                .map(|partition| format!("{topic}-{partition}")),
        );
    }
    assigned.sort();
    let mut reported = json!({"memberId": member.id, "groupInstanceId": member.instance_id, "clientId": member.client_id, "host": member.host});
    if kind != GroupKind::Streams {
        reported["assignment"] = json!(assigned);
    }
    reported
}

fn assert_as_reported(group: &Group, expected: &Value, case: &Case) {
    let context = format!("{} in {}", group.id, case.name);
    let kind = if group.kind == GroupKind::Standalone {
        GroupKind::Classic
    } else {
        group.kind
    };
    assert_eq!(format!("{kind:?}"), expected["type"], "{context}");
    assert_eq!(
        group.kind == GroupKind::Standalone,
        expected["isSimpleConsumerGroup"],
        "{context}"
    );
    assert_eq!(
        group.members.is_empty(),
        expected["state"] == "Empty",
        "{context}"
    );
    let members: Vec<_> = group
        .members
        .iter()
        .map(|member| member_as_reported(member, kind))
        .collect();
    assert_eq!(json!(members), expected["members"], "{context}");
    let offsets = group.offsets.iter().map(|commit| {
        json!({
            "topic": commit.topic, "partition": commit.partition, "offset": commit.offset, "metadata": commit.metadata,
            "leaderEpoch": commit.leader_epoch, "logEndOffset": commit.log_end, "lag": commit.lag(),
        })
    });
    let mut expected = expected["offsets"].as_array().unwrap().clone();
    for commit in &mut expected {
        if !case
            .data()
            .join(format!(
                "{}-{}",
                commit["topic"].as_str().unwrap(),
                commit["partition"]
            ))
            .exists()
        {
            (commit["logEndOffset"], commit["lag"]) = (Value::Null, Value::Null);
        }
    }
    assert_eq!(offsets.collect::<Vec<_>>(), expected, "{context}");
}

#[test]
fn groups_offsets_and_lag() {
    for case in cases_with("__consumer_offsets") {
        let found = open(case.data()).groups();
        assert!(found.errors.is_empty(), "{:?}", found.errors);
        found
            .partitions
            .iter()
            .for_each(|partition| assert_all_known(&partition.replay));
        let (share, others): (Vec<_>, Vec<_>) = found
            .groups
            .iter()
            .partition(|group| group.kind == GroupKind::Share);
        for (groups, field) in [(&share, "shareGroups"), (&others, "groups")] {
            let expected: Vec<_> = case.json[field]
                .as_object()
                .into_iter()
                .flat_map(|groups| groups.keys())
                .collect();
            assert_eq!(
                groups.iter().map(|group| &group.id).collect::<Vec<_>>(),
                expected,
                "{}",
                case.name
            );
        }
        others
            .iter()
            .for_each(|group| assert_as_reported(group, &case.json["groups"][&group.id], &case));
    }
}

fn abandoned(broker: &Broker) -> Vec<String> {
    let of_group = |group: Group| {
        let commits = group.offsets.into_iter().filter(|commit| commit.abandoned);
        commits.map(move |commit| format!("{}:{}", group.id, commit.topic))
    };
    broker
        .groups()
        .groups
        .into_iter()
        .flat_map(of_group)
        .collect()
}

#[test]
fn only_dropped_topics_are_abandoned() {
    assert_eq!(
        abandoned(&open(Case::own("broker").data())),
        ["fraud-check:payments", "search-indexer:payments"]
    );
    let Some(running) = Case::corpus("broker-running") else {
        return;
    };
    assert_eq!(abandoned(&open(running.data())), ["fraud-check:payments"]);
}

/// Each group that is left at `time`, with its partitions.
fn left_at(broker: &Broker, time: i64) -> BTreeMap<String, Vec<String>> {
    let mut left = BTreeMap::new();
    for group in broker.groups().groups {
        let kept = group
            .offsets
            .iter()
            .filter(|commit| commit.expiry.at().is_none_or(|at| at > time));
        let kept: Vec<_> = kept
            .map(|commit| format!("{}-{}", commit.topic, commit.partition))
            .collect();
        if !kept.is_empty() || !group.pending.is_empty() {
            left.insert(group.id, kept);
        }
    }
    left
}

#[test]
fn predicted_expiry_is_what_the_broker_did() {
    let Some(case) = Case::corpus("broker-running") else {
        return;
    };
    let after = &case.json["offsetsLeftAfterExpiry"];
    let predicted = left_at(
        &open_configured(&case),
        after["checkedAtMs"].as_i64().unwrap(),
    );
    assert_eq!(json!(predicted), after["groups"]);
}

/// The broker starts on commits that are older than its retention, and checks them while the
/// members on disk still have their sessions.
#[test]
#[ignore = "needs Java and Maven; .ci/run runs it"]
fn predicted_expiry_is_what_kafka_4_does() {
    let directory = tempfile::tempdir().unwrap();
    let data = directory.path().join("data");
    copy_tree(&testdata().join("broker/data"), &data);
    let on_disk = || left_at(&open(&data), i64::MIN);
    let predicted = left_at(&open(&data), i64::MAX);
    assert!(predicted.contains_key("invoicer") && predicted != on_disk());
    let settings = [
        "offsets.retention.minutes=1",
        "offsets.retention.check.interval.ms=200",
        "offsets.topic.num.partitions=3",
        "transaction.state.log.num.partitions=2",
        "share.coordinator.state.topic.num.partitions=1",
        "transaction.abort.timed.out.transaction.cleanup.interval.ms=3600000",
    ];
    let _broker = kafka::Broker::start_in(directory, &settings);
    kafka::wait_until("exactly the predicted offsets to be left", || {
        on_disk() == predicted
    });
}

#[test]
fn transactions() {
    for case in cases_with("__transaction_state") {
        let found = open(case.data()).transactions();
        found.replays.values().for_each(assert_all_known);
        let reported = found.transactions.iter().map(|it| {
            let partitions: Vec<_> = it.partitions.iter().map(|(topic, partition)| format!("{topic}-{partition}")).collect();
            let fields = json!({
                "state": it.state.to_string(), "producerId": it.producer_id, "producerEpoch": it.producer_epoch,
                "timeoutMs": it.timeout_ms, "startTimeMs": it.started_at, "partitions": partitions,
            });
            (&it.id, fields)
        });
        assert_eq!(
            json!(reported.collect::<BTreeMap<_, _>>()),
            case.json["transactions"],
            "{}",
            case.name
        );
    }
}

#[test]
fn topics_and_their_settings() {
    for case in cases_with("__cluster_metadata") {
        let broker = open_configured(&case);
        let metadata = broker.metadata().unwrap();
        assert!(metadata.is_complete());
        assert_all_known(&metadata.replay);
        let expected = case.json["topics"].as_object().unwrap();
        assert!(
            metadata
                .topics
                .iter()
                .map(|topic| &topic.name)
                .eq(expected.keys()),
            "{}",
            case.name
        );
        for (topic, expected) in metadata.topics.iter().zip(expected.values()) {
            assert_eq!(topic.id.unwrap().as_str(), expected["topicId"]);
            assert_eq!(topic.overrides, strings(&expected["configOverrides"]));
            let listed = expected["partitions"]
                .as_object()
                .map(|partitions| json!(partitions.len()));
            assert_eq!(
                topic.partitions.len(),
                listed.unwrap_or(expected["partitionCount"].clone())
            );
            let settings = broker.settings(&topic.name, topic.id).unwrap();
            for (name, value) in strings(&expected["effectiveConfig"]) {
                let Some(setting) = settings.get(&name) else {
                    continue;
                };
                assert_eq!(
                    (setting.value, setting.assumed),
                    (&*value, false),
                    "{name} of {} in {}",
                    topic.name,
                    case.name
                );
            }
        }
    }
}

#[test]
fn files_of_other_peoples_brokers_replay() {
    let Some(root) = shared("public-segments") else {
        return;
    };
    let (mut metadata_logs, mut offsets_partitions) = (0, 0);
    for entry in walkdir::WalkDir::new(root)
        .into_iter()
        .map(Result::unwrap)
        .filter(|entry| entry.file_type().is_dir())
    {
        let (path, name) = (entry.path(), name_of(entry.path()));
        if name.starts_with("__cluster_metadata") {
            let broker = open(path);
            let metadata = broker.metadata().unwrap();
            assert!(
                metadata.is_complete() && !metadata.topics.is_empty(),
                "{path:?}: {:?}",
                metadata.replay
            );
            for topic in &metadata.topics {
                assert!(!topic.partitions.is_empty());
                assert!(broker.settings(&topic.name, topic.id).is_ok());
            }
            metadata_logs += 1;
        } else if name.starts_with("__consumer_offsets") {
            let found = open(path).groups();
            assert_all_known(&found.partitions[0].replay);
            assert!(found.partitions[0].replay.records > 0, "{path:?}");
            offsets_partitions += 1;
        } else if name.starts_with("__transaction_state") {
            let found = open(path).transactions();
            found.replays.values().for_each(assert_all_known);
            assert!(!found.transactions.is_empty());
        }
    }
    assert_eq!((metadata_logs, offsets_partitions), (4, 11));
}
