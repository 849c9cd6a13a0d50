//! Retention scenarios that Kafka's own `deleteOldSegments` has answered.

use kafka_segment::retention::{self, Level, LogFacts, Rule, SegmentFacts, Settings, Source};
use serde_json::Value;

/// The rule behind one of the reasons in Kafka's log messages.
pub fn rule_of(reason: &Value) -> Rule {
    match reason.as_str().unwrap() {
        "logStartOffset" => Rule::StartOffset,
        "size" => Rule::Size,
        "time" | "mtime" => Rule::Time,
        other => panic!("unknown reason {other}"),
    }
}

/// The `deleted` base offsets of Kafka's answer, each with its rule.
pub fn deletions(answer: &Value) -> Vec<(i64, Rule)> {
    let bases = answer["deleted"]
        .as_array()
        .unwrap()
        .iter()
        .map(|base| base.as_i64().unwrap());
    bases
        .zip(answer["reasons"].as_array().unwrap().iter().map(rule_of))
        .collect()
}

/// Panics unless we delete the same segments for the same reasons.
pub fn check_scenario(scenario: &Value) {
    let number = |value: &Value| value.as_i64().unwrap();
    let segments = scenario["segments"]
        .as_array()
        .unwrap()
        .iter()
        .map(|segment| {
            let timestamp = if number(&segment["maxTimestamp"]) >= 0 {
                "maxTimestamp"
            } else {
                "mtime"
            };
            SegmentFacts::new(
                number(&segment["baseOffset"]),
                number(&segment["size"]) as u64,
                number(&segment[timestamp]),
            )
        });
    let [start, high_watermark, end] =
        ["logStartOffset", "highWatermark", "logEndOffset"].map(|name| number(&scenario[name]));
    let log = LogFacts::new(segments.collect(), start, high_watermark, end);
    let topic = [
        (
            "cleanup.policy",
            scenario["cleanupPolicy"].as_str().unwrap().to_owned(),
        ),
        ("retention.ms", scenario["retentionMs"].to_string()),
        ("retention.bytes", scenario["retentionBytes"].to_string()),
    ];
    let policy = Settings::for_topic("scenario")
        .with(Level::new(Source::Topic, topic).unwrap())
        .policy();
    let verdicts = retention::evaluate(&log, &policy, number(&scenario["now"]));
    let ours = log
        .segments
        .iter()
        .zip(verdicts)
        .filter_map(|(segment, verdict)| Some((segment.base_offset, verdict.fate.rule()?)));
    assert_eq!(ours.collect::<Vec<_>>(), deletions(scenario), "{scenario}");
}
