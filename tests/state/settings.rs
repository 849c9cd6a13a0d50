//! Where each partition's settings come from, and when they are only assumed.

use std::fs;
use std::path::Path;

use kafka_segment::Partition;
use kafka_segment::retention::Source;
use kafka_segment::state::{Broker, ServerProperties, Supplied};

use crate::support::{Case, log_name, testdata};
use crate::{open, open_configured};

fn setting(broker: &Broker, partition: &str, name: &str) -> (String, Source, bool) {
    let partition = Partition::open(broker.log_dirs()[0].path().join(partition)).unwrap();
    let settings = broker.settings_of(&partition).unwrap();
    let setting = settings.get(name).unwrap();
    (setting.value.to_owned(), setting.source, setting.assumed)
}

fn known(value: &str, source: Source) -> (String, Source, bool) {
    (value.to_owned(), source, false)
}

fn with_saved(data: &Path, case: &str, files: &[&str]) -> Broker {
    let mut supplied = Supplied::default();
    for file in files {
        supplied
            .described
            .add_file(testdata().join(format!("{case}/describe/{file}.txt")))
            .unwrap();
    }
    Broker::open([data], &supplied).unwrap()
}

#[test]
fn each_level_wins_over_those_below() {
    let case = Case::own("broker");
    let broker = open_configured(&case);
    for (partition, name, value, source) in [
        ("orders-0", "retention.ms", "1209600000", Source::Topic),
        ("orders-0", "retention.bytes", "7000000000", Source::Broker),
        (
            "invoices-0",
            "retention.ms",
            "432000000",
            Source::ClusterDefault,
        ),
        (
            "invoices-0",
            "file.delete.delay.ms",
            "100",
            Source::ServerProperties,
        ),
        (
            "invoices-0",
            "cleanup.policy",
            "delete",
            Source::KafkaDefault,
        ),
    ] {
        assert_eq!(setting(&broker, partition, name), known(value, source));
    }
    assert!(
        setting(&open(case.data()), "invoices-0", "cleanup.policy").2,
        "server.properties could say otherwise"
    );

    let mut supplied = Supplied::default();
    supplied.overrides = vec![("retention.ms".into(), "1".into())];
    supplied.server_properties =
        Some(ServerProperties::parse(b"offsets.retention.minutes=3").unwrap());
    let broker = Broker::open([case.data().join("orders-0")], &supplied).unwrap();
    assert_eq!(
        setting(&broker, "orders-0", "retention.ms"),
        known("1", Source::Override)
    );
    assert_eq!(
        setting(&broker, "orders-0", "retention.bytes"),
        known("7000000000", Source::Broker)
    );
    assert_eq!(
        broker
            .setting("offsets.retention.minutes")
            .unwrap()
            .number(),
        Some(3)
    );
    assert_eq!(broker.partitions().count(), 1);
}

#[test]
fn a_topic_lends_nothing_to_a_namesake() {
    let case = Case::own("broker");
    fs::write(
        case.data().join("orders-0/partition.metadata"),
        format!("version: 0\ntopic_id: {}", "Q".repeat(22)),
    )
    .unwrap();
    fs::remove_file(case.data().join("orders-1/partition.metadata")).unwrap();
    let broker = with_saved(&case.data(), "broker", &["topic-configs"]);
    assert_eq!(
        setting(&broker, "orders-0", "retention.ms"),
        ("432000000".into(), Source::ClusterDefault, true)
    );
    assert_eq!(
        setting(&broker, "orders-1", "retention.ms"),
        ("1209600000".into(), Source::Topic, true)
    );
}

#[test]
fn settings_from_a_damaged_log_are_assumed() {
    let case = Case::own("broker");
    let path = case.data().join("__cluster_metadata-0").join(log_name(0));
    let mut bytes = fs::read(&path).unwrap();
    *bytes.last_mut().unwrap() ^= 1;
    fs::write(path, bytes).unwrap();
    assert_eq!(
        setting(&open(case.data()), "orders-0", "retention.ms"),
        ("1209600000".into(), Source::Topic, true)
    );
}

#[test]
fn saved_output_stands_in_for_the_metadata_log() {
    let case = Case::own("broker");
    fs::remove_dir_all(case.data().join("__cluster_metadata-0")).unwrap();
    for files in [
        &["topic-configs-all"][..],
        &["topic-configs", "broker-configs-all"],
    ] {
        let broker = with_saved(&case.data(), "broker", files);
        for (topic, expected) in case.json["topics"].as_object().unwrap() {
            for name in [
                "cleanup.policy",
                "retention.ms",
                "retention.bytes",
                "segment.ms",
            ] {
                let (value, _, assumed) = setting(&broker, &format!("{topic}-0"), name);
                assert!(
                    value == expected["effectiveConfig"][name] && !assumed,
                    "{name} of {topic} from {files:?}"
                );
            }
        }
    }
    let broker = with_saved(&case.data(), "broker", &["topics"]);
    assert_eq!(
        setting(&broker, "invoices-0", "retention.ms"),
        known("432000000", Source::Described)
    );
}

#[test]
fn a_zookeeper_broker_knows_only_what_was_saved() {
    let data = testdata().join("zookeeper-offline-replica/broker-2");
    assert!(setting(&open(&data), "orders-0", "retention.ms").2);
    let broker = with_saved(
        &data,
        "zookeeper-offline-replica",
        &["topics", "topic-configs", "broker-configs", "reassignments"],
    );
    assert!(broker.is_zookeeper());
    assert_eq!(
        setting(&broker, "orders-0", "retention.ms"),
        known("1209600000", Source::Topic)
    );
    assert!(setting(&broker, "retired-0", "retention.ms").2);
}
