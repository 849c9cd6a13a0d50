//! Properties files and saved output, as Kafka writes them and as people save them.

use std::collections::BTreeMap;

use kafka_segment::state::{Described, MetaProperties, ServerProperties};

use crate::strings;
use crate::support::testdata;

fn describe(text: &str) -> Described {
    let mut described = Described::default();
    described.add(text.as_bytes()).unwrap();
    described
}

fn refusal(text: &str) -> String {
    Described::default()
        .add(text.as_bytes())
        .unwrap_err()
        .to_string()
}

fn map(pairs: &[(&str, &str)]) -> BTreeMap<String, String> {
    pairs
        .iter()
        .map(|(name, value)| (name.to_string(), value.to_string()))
        .collect()
}

fn saved(file: &str) -> String {
    std::fs::read_to_string(testdata().join(file)).unwrap()
}

fn as_people_save(text: &str) -> [Vec<u8>; 8] {
    let utf16 = format!("\u{feff}{text}")
        .encode_utf16()
        .flat_map(u16::to_le_bytes)
        .collect();
    [
        text.replace('\n', "\r\n").into(),
        format!("\u{feff}{text}").into(),
        text.replace('\n', "  \n\n").into(),
        format!(
            "# saved in C:\\users\\ops\n{}",
            text.replace('\n', "\n  # note\n")
        )
        .into(),
        text.replace('\t', "    ").trim_end().into(),
        utf16,
        text.replace('\n', "\r").into(),
        text.replace(' ', "\u{a0}").into(),
    ]
}

#[test]
fn saved_output_agrees_with_the_admin_client() {
    let case = serde_json::from_str::<serde_json::Value>(&saved("broker/case.json")).unwrap();
    let [listed, own, all] = ["topics", "topic-configs", "topic-configs-all"]
        .map(|name| describe(&saved(&format!("broker/describe/{name}.txt"))));
    for (name, topic) in &listed.topics {
        let expected = &case["topics"][name];
        assert_eq!(topic.id.unwrap().as_str(), expected["topicId"]);
        assert_eq!(
            topic.partitions.len(),
            expected["partitions"].as_object().unwrap().len()
        );
        assert_eq!(
            topic.effective["retention.ms"],
            expected["effectiveConfig"]["retention.ms"]
        );
        assert_eq!(
            own.topics[name].overrides,
            strings(&expected["configOverrides"]),
            "{name}"
        );
        assert_eq!(all.topics[name].overrides, own.topics[name].overrides);
    }
    assert_eq!(
        listed.topics.len(),
        case["topics"].as_object().unwrap().len()
    );

    let brokers = describe(&saved("broker/describe/broker-configs.txt"));
    assert_eq!(
        brokers.cluster_defaults.unwrap(),
        strings(&case["dynamicClusterDefaults"])
    );
    assert_eq!(
        brokers.brokers[&1].dynamic,
        map(&[("log.retention.bytes", "7000000000")])
    );
    let brokers = describe(&saved("broker/describe/broker-configs-all.txt"));
    assert_eq!(brokers.brokers[&1].configured["log.retention.hours"], "720");
    assert_eq!(
        brokers.brokers[&1].built_in["offsets.retention.minutes"],
        "10080"
    );
}

#[test]
fn files_read_the_same_however_they_were_saved() {
    for name in [
        "topics",
        "topic-configs-all",
        "broker-configs",
        "broker-configs-all",
    ] {
        let text = saved(&format!("broker/describe/{name}.txt"));
        for bytes in as_people_save(&text) {
            let mut described = Described::default();
            described.add(&bytes).unwrap();
            assert_eq!(format!("{described:?}"), format!("{:?}", describe(&text)));
        }
    }
    let (server, meta) = (
        saved("broker/server.properties"),
        saved("broker/data/meta.properties"),
    );
    let clean = ServerProperties::parse(server.as_bytes()).unwrap();
    assert_eq!(clean.settings["log.retention.hours"], "720");
    for (server, saved_meta) in as_people_save(&server).iter().zip(as_people_save(&meta)) {
        assert_eq!(ServerProperties::parse(server).unwrap(), clean);
        assert_eq!(
            MetaProperties::parse(&saved_meta).unwrap(),
            MetaProperties::parse(meta.as_bytes()).unwrap()
        );
    }
}

#[test]
fn reads_the_output_of_zookeeper_era_tools() {
    let described = describe(
        "Topic:old\tPartitionCount:2\tReplicationFactor:2\tConfigs:cleanup.policy=compact,delete,retention.ms=5\tMarkedForDeletion:true\n\
         \tTopic: old\tPartition: 0\tLeader: -1\tReplicas: 1,2\tIsr: \n\
         \tTopic: old\tPartition: 1\tLeader: 2\tReplicas: 3,2,1\tIsr: 2,1\tAdding Replicas: 3\tRemoving Replicas: 1\n\
         Configs for topic 'are' are leader.replication.throttled.replicas=0:1,1:2,vendor.token=x\n\
         Configs for topics:plain are \n\
         Configs for brokers '7' are log.retention.ms=9,ssl.key.password=\n\
         Configs for default brokers are log.retention.bytes=8\n\
         Configs for user-principal 'u' are SCRAM-SHA-256=salt=c2FsdA==,iterations=4096\n",
    );
    let old = &described.topics["old"];
    assert!(old.marked_for_deletion && old.id.is_none());
    assert_eq!(
        old.effective,
        map(&[("cleanup.policy", "compact,delete"), ("retention.ms", "5")])
    );
    assert_eq!(
        (old.partitions[&0].leader, &old.partitions[&0].isr[..]),
        (None, &[][..])
    );
    assert_eq!(
        (
            &old.partitions[&1].adding[..],
            &old.partitions[&1].removing[..]
        ),
        (&[3][..], &[1][..])
    );
    assert_eq!(
        described.topics["are"].overrides,
        map(&[("leader.replication.throttled.replicas", "0:1,1:2")])
    );
    assert!(described.topics["are"].withheld.contains("vendor.token"));
    assert!(described.topics["plain"].settings_known);
    assert_eq!(
        described.brokers[&7].dynamic,
        map(&[("log.retention.ms", "9")])
    );
    assert_eq!(
        described.cluster_defaults.unwrap(),
        map(&[("log.retention.bytes", "8")])
    );
}

#[test]
fn reads_the_list_of_reassignments() {
    let described = describe(&saved("zookeeper-reassignment/describe/reassignments.txt"));
    let moving = &described.reassignments[&("retired".to_owned(), 0)];
    assert_eq!(
        (
            &moving.replicas[..],
            &moving.adding[..],
            &moving.removing[..]
        ),
        (&[2, 1][..], &[2][..], &[1][..])
    );
    assert!(described.topics.is_empty());
}

#[test]
fn refuses_other_text_by_line_without_quoting_it() {
    let message = refusal("Dynamic configs for topic t are:\n\nssl.key.password=hunter2\n");
    assert!(
        message.starts_with("line 3: ") && !message.contains("hunter2"),
        "{message}"
    );
    assert!(refusal("  retention.ms=1 sensitive=false synonyms={}").contains("no heading"));
    assert!(
        refusal("Topic: t\tPartition: 0\tLeader: 1\tReplicas: 1,2").contains("\"Isr:\" is missing")
    );
    assert!(
        refusal("Configs for topic 't' are retention.ms=7d")
            .starts_with("line 1: retention.ms must be")
    );
    assert!(refusal("# nothing\n").contains("no output"));
    let topic = |id: &str| {
        format!(
            "Topic: t TopicId: {} PartitionCount: 1 Configs:\n",
            id.repeat(22)
        )
    };
    assert!(refusal(&(topic("b") + &topic("c"))).starts_with("line 2: topic t has the id"));

    let error = Described::default()
        .add_file(testdata().join("broker/server.properties"))
        .unwrap_err();
    assert_eq!(
        error.path(),
        Some(&*testdata().join("broker/server.properties"))
    );
    for wrong in [
        "broker/describe/topics.txt",
        "broker/describe/topic-configs.txt",
        "broker/case.json",
    ] {
        assert!(
            ServerProperties::read(testdata().join(wrong)).is_err(),
            "{wrong}"
        );
    }
}

#[test]
fn properties_follow_java_and_keep_no_secret() {
    let text = "log.retention.ms : 1\\\n   000\n! old\nlog.cleanup.policy compact\nlog.retention.bytes=1\n\
                log.retention.bytes=\\u0032 \nssl.key.password=hunter2\nlog.vendor.key=hunter2\n";
    let expected = map(&[
        ("log.retention.ms", "1000"),
        ("log.cleanup.policy", "compact"),
        ("log.retention.bytes", "2"),
    ]);
    assert_eq!(
        ServerProperties::parse(text.as_bytes()).unwrap().settings,
        expected
    );
    let error = ServerProperties::parse(b"node.id=1\nlog.dirs=C:\\users\n").unwrap_err();
    assert!(error.to_string().starts_with("line 2: "), "{error}");
    let error = ServerProperties::parse(b"\nlog.retention.hours=24 # a day\n").unwrap_err();
    assert!(
        error
            .to_string()
            .starts_with("line 2: log.retention.hours must be"),
        "{error}"
    );
    assert!(ServerProperties::parse(b"# nothing\n").is_err());
}

#[test]
fn meta_properties_of_both_versions() {
    let kraft = MetaProperties::read(testdata().join("broker/data/meta.properties")).unwrap();
    assert!(!kraft.is_zookeeper() && kraft.node_id == Some(1) && kraft.directory_id.is_some());
    let zookeeper =
        MetaProperties::read(testdata().join("zookeeper-offline-replica/broker-2/meta.properties"))
            .unwrap();
    assert!(
        zookeeper.is_zookeeper() && zookeeper.node_id == Some(2) && zookeeper.cluster_id.is_some()
    );
    for bad in [
        "",
        "version=1\nnode.id=1",
        "version=0\nbroker.id=x",
        "version=2\nnode.id=1\ncluster.id=c",
    ] {
        assert!(MetaProperties::parse(bad.as_bytes()).is_err(), "{bad}");
    }
}
