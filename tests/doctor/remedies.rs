//! The offset to delete records up to never passes a record inside retention.

use proptest::prelude::*;
use serde_json::{Value, json};

use kafka_segment::audit::doctor::{Cause, Doctor};
use kafka_segment::state::{Broker, Supplied};

use crate::fixture::*;
use crate::support::*;

const OLD: i64 = days_ago(30);
const FRESH: i64 = days_ago(1);
const NO_DATE: i64 = i64::MAX;

fn offset_for(segments: &[&[i64]], mtimes: Option<i64>) -> Value {
    let disk = Disk::new();
    let partition = disk.partition("events-0", segments);
    for (file, mtime) in files_below(&partition)
        .iter()
        .zip(mtimes.into_iter().cycle())
    {
        set_mtime(file, mtime);
    }
    disk.doctor(WEEK).only("future-timestamp")["delete_before_offset"].clone()
}

#[test]
fn it_stops_at_the_first_segment_with_a_fresh_record_in_any_unit() {
    for fresh in [FRESH, FRESH / 1000, FRESH * 1000, FRESH * 1_000_000] {
        for mtimes in [None, Some(0), Some(OLD)] {
            let after = offset_for(&[&[OLD * 1000], &[OLD, fresh, OLD], &[OLD], &[NOW]], mtimes);
            assert_eq!(after, 1, "{fresh} {mtimes:?}");
            let within = offset_for(&[&[OLD * 1000, fresh, OLD], &[OLD], &[NOW]], mtimes);
            assert_eq!(within, Value::Null, "{fresh} {mtimes:?}");
        }
    }
}

#[test]
fn a_segment_with_no_usable_date_goes_by_a_credible_modification_time_alone() {
    for undated in [NO_DATE, -1] {
        let segments: &[&[i64]] = &[&[OLD * 1000], &[undated], &[OLD], &[NOW]];
        assert_eq!(offset_for(segments, Some(OLD + DAY)), 3);
        for doubtful in [NOW, 0, OLD - DAY] {
            assert_eq!(
                offset_for(segments, Some(doubtful)),
                1,
                "{undated} {doubtful}"
            );
        }
    }
    assert_eq!(
        offset_for(&[&[OLD, NO_DATE], &[OLD], &[NOW]], None),
        Value::Null
    );
}

#[test]
fn a_fresh_record_that_the_broker_takes_for_expired_is_not_deleted_either() {
    assert_eq!(
        offset_for(&[&[FRESH / 1000], &[OLD * 1000], &[NOW]], None),
        Value::Null
    );
}

/// A wrong checksum shows whether the records were read.
#[test]
fn a_large_segment_is_read_only_if_its_modification_time_does_not_settle_it() {
    let disk = Disk::new();
    let partition = disk.partition("events-0", &[&[OLD * 1000], &[OLD], &[NOW]]);
    let mut large = TestBatch::new(1, &[OLD], &vec![0; 33 << 20]).encode();
    large[100] ^= 1;
    let log = partition.join(log_name(1));
    std::fs::write(&log, large).unwrap();
    for (mtime, before) in [(OLD, 2), (NOW, 1)] {
        set_mtime(&log, mtime);
        assert_eq!(
            disk.doctor(WEEK).only("future-timestamp")["delete_before_offset"],
            before
        );
    }
}

#[test]
fn it_is_at_most_the_high_watermark() {
    let disk = Disk::new();
    disk.partition("events-0", &[&[OLD * 1000], &[OLD, OLD], &[OLD], &[NOW]]);
    disk.checkpoint("replication-offset-checkpoint", "events 0 2");
    assert_eq!(
        disk.doctor(WEEK).only("future-timestamp")["delete_before_offset"],
        1
    );
}

#[test]
fn it_is_not_given_twice() {
    let disk = Disk::new();
    disk.partition("events-0", &[&[OLD * 1000], &[OLD], &[NOW]]);
    disk.checkpoint("log-start-offset-checkpoint", "events 0 2");
    assert!(disk.doctor(WEEK).troubles().is_empty());
}

#[test]
fn it_never_rests_on_an_assumed_setting() {
    let disk = Disk::new();
    disk.partition("events-0", &[&[OLD * 1000], &[OLD], &[NOW]]);
    let config = testdata().join("incident/server.properties");
    for flags in [&[][..], &["--config", config.to_str().unwrap()]] {
        let report = disk.doctor(flags);
        let finding = report.only("future-timestamp");
        assert_has(
            finding,
            json!({"delete_before_offset": null, "reclaimable_bytes": 0}),
        );
        assert!(says(finding, "--set retention.ms=") && !says(finding, "kafka-delete-records"));
        assert!(
            finding["assumed"]
                .as_array()
                .unwrap()
                .contains(&json!("retention.ms"))
        );
    }
}

#[test]
fn it_never_rests_on_a_metadata_log_from_an_earlier_run() {
    let case = Case::own("incident");
    let marker = case.data().join(".kafka_cleanshutdown");
    std::fs::write(marker, r#"{"version":0,"brokerEpoch":900}"#).unwrap();
    let report = doctor(case.data(), case.now(), &[]);
    assert_eq!(
        report.only("future-timestamp")["delete_before_offset"],
        Value::Null
    );
}

#[test]
fn it_is_not_given_where_kafka_refuses_it() {
    let disk = Disk::new();
    disk.partition("__share_group_state-0", &[&[OLD * 1000], &[OLD], &[NOW]]);
    assert_eq!(
        disk.doctor(WEEK).only("future-timestamp")["delete_before_offset"],
        Value::Null
    );
}

proptest! {
    #![proptest_config(ProptestConfig::with_cases(200))]

    /// Records arrive in order, in any unit or with no usable date, and a copy may spoil the mtimes.
    #[test]
    fn no_mixture_loses_a_record(
        shape in prop::collection::vec(prop::collection::vec((0..2 * DAY, 0..8_usize), 1..5), 1..12),
        copied_at in prop::option::of(prop::sample::select(vec![0, NOW])),
    ) {
        let (mut time, mut times) = (days_ago(24), Vec::new());
        let mut stamp = |&(gap, kind): &(i64, usize)| {
            time = (time + gap).min(NOW);
            times.push(time);
            [time, time, time, time / 1000, time * 1000, time * 1_000_000, -1, NO_DATE][kind]
        };
        let segments: Vec<Vec<i64>> = shape.iter().map(|it| it.iter().map(&mut stamp).collect()).collect();
        let disk = Disk::new();
        let partition = disk.partition("events-0", &Vec::from_iter(segments.iter().map(Vec::as_slice)));
        let mut base = 0;
        for segment in &segments {
            let log = partition.join(log_name(base as i64));
            base += segment.len();
            set_mtime(&log, copied_at.unwrap_or(times[base - 1]));
        }
        let mut supplied = Supplied::default();
        supplied.overrides.push(("retention.ms".into(), (7 * DAY).to_string()));
        let brokers = Broker::open_all([disk.path()], &supplied).unwrap();
        for finding in Doctor::at(NOW).diagnose(&brokers).findings {
            if let Cause::FutureTimestamp { delete_before_offset: Some(before), .. } = finding.detail.cause {
                prop_assert!(times[before as usize - 1] < days_ago(7));
            }
        }
    }
}
