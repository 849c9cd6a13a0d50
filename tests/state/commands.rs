//! `kseg groups` and `kseg topics`.

use std::fs;

use serde_json::json;

use crate::support::{Case, kseg, log_name, testdata, write_segment};
use crate::{batch, log, properties_of};

#[test]
fn groups_as_json() {
    let case = Case::own("broker");
    let config = case.data().with_file_name("server.properties");
    fs::write(
        &config,
        properties_of(&case) + "offsets.retention.minutes=2\n",
    )
    .unwrap();
    let ran = kseg!(
        "groups",
        case.data(),
        "--json",
        "--group",
        "fraud-check",
        "--config",
        config
    );
    assert_eq!((ran.status, &*ran.stderr), (0, ""));
    let document = ran.json();
    let [subscribed, _, dropped] = &document["groups"][0]["offsets"].as_array().unwrap()[..] else {
        panic!("{ran:?}")
    };
    let fields = |commit: &serde_json::Value| {
        json!(
            [
                "topic",
                "partition",
                "offset",
                "lag",
                "abandoned",
                "expires_at"
            ]
            .map(|name| &commit[name])
        )
    };
    assert_eq!(fields(subscribed), json!(["orders", 0, 23, 9, false, null]));
    assert_eq!(
        fields(dropped),
        json!([
            "payments",
            0,
            6,
            14,
            true,
            dropped["committed_at"].as_i64().unwrap() + 120_000
        ])
    );
    assert_eq!(
        (&document["groups"][0]["id"], &document["assumed"]),
        (&json!("fraud-check"), &json!([]))
    );
}

#[test]
fn groups_as_text() {
    let case = Case::own("broker");
    let ran = kseg!("groups", case.data(), "--now", case.now().to_string());
    let abandoned: Vec<_> = ran
        .stdout
        .lines()
        .filter(|line| line.ends_with("abandoned"))
        .collect();
    assert!(
        abandoned.len() == 2
            && abandoned
                .iter()
                .all(|line| line.starts_with("  payments-0")),
        "{ran:?}"
    );
    assert!(ran.stdout.contains("Expiry assumes") && ran.status == 0);
    assert_eq!(kseg!("groups", case.data(), "--group", "nobody").status, 2);
    assert_eq!(kseg!("groups", case.data().join("absent")).status, 2);
}

#[test]
fn a_groups_name_cannot_drive_the_terminal() {
    let directory = tempfile::tempdir().unwrap();
    let key = b"\0\x01\0\x05\x1b[2J\n\0\x02\x1b]\0\0\0\0".to_vec();
    write_segment(
        &directory.path().join("__consumer_offsets-0"),
        0,
        &log([batch(Some(key), Some(vec![0; 20]))]),
    );
    let ran = kseg!("groups", directory.path());
    assert!(
        ran.stdout.starts_with(r"\u{1b}[2J\n") && !ran.stdout.contains('\x1b'),
        "{ran:?}"
    );
}

#[test]
fn damage_is_named_and_the_rest_still_shown() {
    let case = Case::own("broker");
    for (command, partition) in [
        ("groups", "__consumer_offsets-0"),
        ("topics", "__cluster_metadata-0"),
    ] {
        let path = case.data().join(partition).join(log_name(0));
        let mut bytes = fs::read(&path).unwrap();
        *bytes.last_mut().unwrap() ^= 1;
        fs::write(&path, bytes).unwrap();
        let ran = kseg!(command, case.data(), "--json");
        assert!(
            ran.status == 1 && ran.stderr.contains(&format!("{} at byte ", path.display())),
            "{ran:?}"
        );
        assert!(ran.json()[command].as_array().unwrap().len() > 5);
        assert_eq!(ran.json()["logs"][0]["complete"], false);
    }
}

#[test]
fn topics_as_json() {
    for case in Case::undamaged().filter(|case| case.data().join("__cluster_metadata-0").exists()) {
        let ran = kseg!("topics", case.data(), "--json");
        assert_eq!((ran.status, &*ran.stderr), (0, ""), "{}", case.name);
        let (document, expected) = (ran.json(), case.json["topics"].as_object().unwrap());
        let topics = document["topics"].as_array().unwrap();
        assert_eq!(topics.len(), expected.len());
        for (topic, (name, expected)) in topics.iter().zip(expected) {
            assert_eq!(
                json!([topic["name"], topic["id"], topic["overrides"]]),
                json!([name, expected["topicId"], expected["configOverrides"]])
            );
            if case.data().join(format!("{name}-0")).exists() {
                assert!(
                    topic["size"].as_u64() >= expected["partitions"]["0"]["size"].as_u64(),
                    "{topic}"
                );
            }
        }
    }
}

#[test]
fn topics_keep_no_secret() {
    let case = Case::own("broker");
    let kept = format!("{:?}", crate::open(case.data()));
    let (text, json) = (
        kseg!("topics", case.data(), "--partitions"),
        kseg!("topics", case.data(), "--json"),
    );
    assert!(
        text.stdout.contains("log.retention.bytes=7000000000") && text.stdout.contains("orders-1"),
        "{text:?}"
    );
    for secret in crate::strings(&case.json["story"]["secrets"]).values() {
        assert!(
            [&kept, &text.stdout, &json.stdout]
                .iter()
                .all(|output| !output.contains(secret)),
            "{secret}"
        );
    }
}

#[test]
fn topics_under_zookeeper() {
    let case = testdata().join("zookeeper-offline-replica");
    let [topics, configs] =
        ["describe/topics.txt", "describe/topic-configs.txt"].map(|file| case.join(file));
    let document = kseg!(
        "topics",
        case.join("broker-2"),
        "--json",
        "--describe",
        topics,
        "--describe",
        configs
    )
    .json();
    let [orders, retired] = &document["topics"].as_array().unwrap()[..] else {
        panic!("{document}")
    };
    assert_eq!(
        json!([orders["overrides"], orders["partitions"]["0"]["isr"]]),
        json!([{"retention.ms": "1209600000"}, [1]])
    );
    assert_eq!(
        json!([
            retired["source"],
            retired["directories"],
            retired["settings_known"]
        ]),
        json!(["directories", 2, false])
    );
}
