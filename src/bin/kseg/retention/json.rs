//! A partition's verdicts as JSON.

use std::io;

use kafka_segment::TimestampSource;
use kafka_segment::retention::{Fate, KeepReason, Rule, SegmentFacts, Setting, Verdict};
use serde::Serialize;

use super::Answer;
use crate::output;

#[derive(Serialize)]
struct PartitionJson<'a> {
    name: &'a str,
    path: String,
    assumed: Vec<&'static str>,
    settings: Vec<Setting<'a>>,
    log_start_offset: i64,
    high_watermark: i64,
    log_end_offset: i64,
    segments: Vec<SegmentJson>,
    problems: Vec<String>,
}

#[derive(Serialize)]
struct SegmentJson {
    base_offset: i64,
    size: u64,
    largest_timestamp: i64,
    timestamp_source: TimestampSource,
    #[serde(flatten)]
    fate: FateJson,
    #[serde(skip_serializing_if = "Option::is_none")]
    after_restart: Option<AfterRestart>,
}

#[derive(Serialize)]
struct AfterRestart {
    largest_timestamp: i64,
    #[serde(flatten)]
    fate: FateJson,
}

#[derive(Serialize)]
struct FateJson {
    eligible: bool,
    reason: Option<Rule>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    once_uploaded: bool,
    kept: Option<KeepReason>,
    behind: Option<i64>,
    until: Option<i64>,
}

impl From<Fate> for FateJson {
    fn from(fate: Fate) -> Self {
        Self {
            eligible: fate.is_eligible(),
            reason: fate.rule(),
            once_uploaded: matches!(fate, Fate::DeletedOnceUploaded(_)),
            kept: fate.kept().map(|kept| kept.reason),
            behind: fate.kept().and_then(|kept| kept.behind),
            until: fate.kept().and_then(|kept| kept.until),
        }
    }
}

fn segment((facts, verdict): (&SegmentFacts, &Verdict)) -> SegmentJson {
    SegmentJson {
        base_offset: facts.base_offset,
        size: facts.size,
        largest_timestamp: facts.largest_timestamp,
        timestamp_source: facts.timestamp_source,
        fate: verdict.fate.into(),
        after_restart: verdict.after_restart.map(|fate| AfterRestart {
            largest_timestamp: facts
                .timestamp_after_restart
                .unwrap_or(facts.largest_timestamp),
            fate: fate.into(),
        }),
    }
}

pub fn render(answer: &Answer<'_>) -> io::Result<Vec<u8>> {
    let facts = &answer.report.facts;
    let partition = PartitionJson {
        name: answer.partition.directory_name(),
        path: answer.partition.path().display().to_string(),
        assumed: answer.assumed(),
        settings: answer.settings.in_effect(),
        log_start_offset: facts.log_start_offset,
        high_watermark: facts.high_watermark,
        log_end_offset: facts.log_end_offset,
        segments: answer.segments().map(segment).collect(),
        problems: answer
            .report
            .problems
            .iter()
            .map(ToString::to_string)
            .collect(),
    };
    let mut out = Vec::with_capacity(4096);
    output::write_json(&mut out, &partition).map(|()| out)
}
