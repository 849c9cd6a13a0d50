//! The decoders against what kafka-dump-log prints for random and damaged records of every type.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use kafka_segment::state::{Decoded, Decoder};
use serde_json::Value;

/// `cases` is the output of `tests/kafka/kafka.sh run InternalRecords`.
fn assert_prints_as_kafka(cases: &str) {
    for line in cases.lines() {
        let case: Value = serde_json::from_str(line).unwrap();
        let bytes = |name: &str| {
            case[name]
                .as_str()
                .map(|text| STANDARD.decode(text).unwrap())
        };
        let (key, value, mut out) = (bytes("key"), bytes("value"), Vec::new());
        let mut expected = case["printed"].as_str().unwrap();
        let mut append =
            |decoder: Decoder| decoder.append(0, key.as_deref(), value.as_deref(), &mut out);
        let decoded = match case["decoder"].as_str().unwrap() {
            "Offsets" => append(Decoder::Offsets),
            "TransactionLog" => append(Decoder::TransactionLog),
            "ClusterMetadata" => append(Decoder::ClusterMetadata),
            _ => {
                expected = &expected[expected.find('{').unwrap()..];
                Decoder::append_control(key.unwrap()[3].into(), &value.unwrap(), &mut out)
            }
        };
        assert_eq!(String::from_utf8(out).unwrap(), expected, "{line}");
        assert_eq!(
            decoded == Decoded::Json,
            !expected.contains(", skipping."),
            "{line}"
        );
    }
    assert!(cases.lines().count() > 100);
}

#[test]
fn prints_as_kafka_did() {
    assert_prints_as_kafka(include_str!("internal-records.jsonl"));
}

#[test]
#[ignore = "needs Java and Maven; .ci/run runs it"]
fn prints_as_kafka_does() {
    assert_prints_as_kafka(&crate::support::kafka::run(
        "InternalRecords",
        &["2", "300"],
    ));
}

#[test]
fn tells_newer_records_from_damage() {
    let offsets = |key: Option<&[u8]>, value: &[u8]| {
        Decoder::Offsets.append(0, key, Some(value), &mut Vec::new())
    };
    assert_eq!(offsets(Some(b"\0\x63"), b""), Decoded::Unknown);
    assert_eq!(offsets(Some(b"\0\x02\0\x01g"), b"\0\x09"), Decoded::Unknown);
    assert_eq!(
        offsets(Some(b"\0\x02\0\x01g"), b"\0\x03"),
        Decoded::Malformed
    );
    assert_eq!(offsets(None, b"\0\x03"), Decoded::MissingKey);
    let metadata =
        |value: &[u8]| Decoder::ClusterMetadata.append(0, None, Some(value), &mut Vec::new());
    assert_eq!(metadata(b"\x01\x63\0\0"), Decoded::Unknown);
    assert_eq!(metadata(b"\x01\x02\x07\0"), Decoded::Unknown);
    assert_eq!(metadata(b"\x01\x02\0\0"), Decoded::Malformed);
}

#[test]
fn an_encoded_surrogate_is_replaced_as_a_whole() {
    let mut out = Vec::new();
    Decoder::append_text(b"a\xed\xa0\x80b\xff\xff", &mut out);
    assert_eq!(out, "a\u{fffd}b\u{fffd}\u{fffd}".as_bytes());
}
