//! Every way in which retention keeps too much or too little.

use serde_json::json;

use crate::fixture::*;
use crate::support::*;

const YEAR_2100: i64 = 4_102_444_800_000;

#[test]
fn one_future_record_holds_all_the_expired_segments_behind_it() {
    let disk = Disk::new();
    let old = [days_ago(30), days_ago(20), days_ago(10)];
    disk.partition(
        "events-0",
        &[
            &[old[0], YEAR_2100, old[0]],
            &[old[1]],
            &[old[2]],
            &[days_ago(1)],
        ],
    );
    disk.partition("events-1", &[&[days_ago(2)], &[days_ago(1)]]);
    let report = disk.doctor(WEEK);
    assert_eq!(report.troubles(), ["future-timestamp events-0"]);
    let finding = report.only("future-timestamp");
    assert_has(
        finding,
        json!({
            "severity": "error", "segment": 0, "offset": 1, "timestamp": YEAR_2100, "producer_id": 7,
            "unit": null, "held_bytes": 5 * BATCH, "delete_before_offset": 5, "ongoing": false,
        }),
    );
    assert_eq!(finding["outlook"]["at"], YEAR_2100 + 7 * DAY + 1);
    assert!(commands(finding)[0].ends_with("message.timestamp.after.max.ms=3600000"));
}

#[test]
fn a_future_record_is_warned_of_before_it_blocks() {
    let disk = Disk::new();
    disk.partition("events-0", &[&[days_ago(3)], &[(NOW - HOUR) * 1000]]);
    assert_has(
        disk.doctor(WEEK).only("future-timestamp"),
        json!({
            "severity": "warning", "unit": "microseconds", "ongoing": true, "held_bytes": 0,
            "blocks_from": NOW - HOUR + 7 * DAY + 1, "delete_before_offset": null,
        }),
    );
}

#[test]
fn a_future_record_is_harmless_without_a_limit_on_age_or_within_an_hour() {
    let disk = Disk::new();
    disk.partition("events-0", &[&[YEAR_2100], &[days_ago(30)], &[NOW]]);
    for setting in ["--set=retention.ms=-1", "--set=cleanup.policy=compact"] {
        let report = disk.doctor(&[setting]);
        assert_has(
            report.only("future-timestamp"),
            json!({"severity": "info", "delete_before_offset": null}),
        );
    }
    let skewed = Disk::new();
    skewed.partition("events-0", &[&[NOW + HOUR]]);
    assert_eq!(skewed.doctor(WEEK).findings().len(), 0);
}

#[test]
fn a_tiered_topic_is_judged_by_local_retention_and_never_told_to_delete_records() {
    let disk = Disk::new();
    disk.partition("events-0", &[&[days_ago(3) * 1000], &[days_ago(2)], &[NOW]]);
    let tiered = [
        "--set=remote.storage.enable=true",
        "--set=local.retention.ms=3600000",
    ];
    let report = disk.doctor(&[WEEK, &tiered].concat());
    let finding = report.only("future-timestamp");
    assert_has(
        finding,
        json!({"held_bytes": 2 * BATCH, "delete_before_offset": null}),
    );
    for words in ["local retention of 1 hour", "modification time", "uploaded"] {
        assert!(says(finding, words), "{words}");
    }
    assert!(!says(finding, "kafka-delete-records"));
}

#[test]
fn seconds_have_fresh_records_deleted_but_a_replay_is_no_trouble() {
    let disk = Disk::new();
    disk.partition("seconds-0", &[&[days_ago(2) / 1000], &[days_ago(1) / 1000]]);
    disk.partition("mixed-0", &[&[days_ago(2), days_ago(1), NOW / 1000]]);
    disk.partition("zero-0", &[&[0, 0]]);
    disk.partition(
        "replay-0",
        &[
            &[days_ago(1)],
            &[days_ago(50 * 365)],
            &[days_ago(9000)],
            &[NOW],
        ],
    );
    let report = disk.doctor(WEEK);
    let troubles =
        ["mixed-0", "seconds-0", "zero-0"].map(|name| format!("ancient-timestamp {name}"));
    assert_eq!(report.troubles(), troubles);
    let ancient = report.all("ancient-timestamp");
    let of = |name| *ancient.iter().find(|it| place(it) == name).unwrap();
    assert_has(
        of("seconds-0"),
        json!({"severity": "error", "unit": "seconds", "offset": 0, "bytes": 2 * BATCH}),
    );
    assert_has(
        of("mixed-0"),
        json!({"severity": "warning", "unit": "seconds", "offset": 2}),
    );
    assert_has(of("zero-0"), json!({"unit": null}));
    assert_has(
        report.only("held-segments"),
        json!({"segment": 0, "bytes": 2 * BATCH}),
    );
}

#[test]
fn a_byte_limit_is_per_partition_and_in_whole_segments() {
    let disk = Disk::new();
    disk.partition("events-0", &[&[NOW], &[NOW]]);
    disk.partition("events-1", &[&[NOW], &[NOW]]);
    disk.partition("events-2", &[&[NOW, NOW], &[NOW, NOW]]);
    let report = disk.doctor(&["--set=retention.bytes=600", "--set=segment.bytes=400"]);
    assert!(report.troubles().is_empty());
    assert_has(
        report.only("byte-limit"),
        json!({
            "topic": "events", "limit": 600, "partitions": 3, "worst_case_bytes": 3000, "freed_by_half": 2 * BATCH,
        }),
    );
}

#[test]
fn a_slowly_filled_segment_is_not_broken() {
    let disk = Disk::new();
    disk.partition("slow-0", &[&[days_ago(12), days_ago(6)]]);
    disk.partition(
        "busy-0",
        &[&[days_ago(7) - HOUR, days_ago(7) + HOUR], &[NOW]],
    );
    let report = disk.doctor(WEEK);
    assert!(report.troubles().is_empty());
    let finding = report.only("slow-roll");
    assert_eq!(
        (place(finding), &finding["outlook"]["at"]),
        ("slow-0", &json!(NOW + DAY + 1))
    );
    assert!(says(finding, "at most 8 days rather than 14 days"));
    assert!(commands(finding)[0].ends_with("segment.ms=86400000"));
}

#[test]
fn a_padded_time_index_is_flagged_on_a_closed_segment_only() {
    let disk = Disk::new();
    let partition = disk.partition("events-0", &[&[days_ago(2)], &[days_ago(1)], &[NOW]]);
    let pad = |base| {
        let index = partition.join(log_name(base)).with_extension("timeindex");
        set_length(&index, 1200);
    };
    pad(2);
    assert_eq!(disk.doctor(WEEK).findings().len(), 0);
    pad(0);
    let report = disk.doctor(WEEK);
    let finding = report.only("untrusted-time-index");
    assert_has(
        finding,
        json!({"severity": "error", "segments": [0], "timestamp_after_restart": 0, "lost_bytes": BATCH}),
    );
    paste(commands(finding)[0]);
    assert_eq!(files_below(&partition).len(), 7);
    assert_eq!(disk.doctor(WEEK).findings().len(), 0);
}

#[test]
fn a_stuck_high_watermark_holds_expired_segments() {
    let disk = Disk::new();
    disk.partition(
        "events-0",
        &[&[days_ago(30)], &[days_ago(20)], &[days_ago(10)], &[NOW]],
    );
    disk.checkpoint("replication-offset-checkpoint", "events 0 1");
    let report = disk.doctor(WEEK);
    assert_eq!(report.troubles(), ["stuck-high-watermark events-0"]);
    assert_has(
        report.only("stuck-high-watermark"),
        json!({"high_watermark": 1, "log_end_offset": 4, "bytes": 2 * BATCH}),
    );
}
