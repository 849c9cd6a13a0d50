//! Finding the next real batch, and only a real one.

use std::fs;

use kafka_segment::audit::verify::Code;

use crate::fixture::*;
use crate::support::*;

const VALUE: &[u8] = b"a value of an ordinary record";

/// Offsets 0 to 9, then `outer` with offsets 10 to 19, then 20 to 29.
fn around(outer: &[u8]) -> (Vec<u8>, std::ops::Range<usize>) {
    let before = dense(0..10, VALUE);
    let at = before.len()..before.len() + outer.len();
    ([before, outer.to_vec(), dense(20..30, VALUE)].concat(), at)
}

fn assert_only_lost(log: &[u8], at: std::ops::Range<usize>, what: &str) {
    let report = Fixture::unindexed(log).verify();
    let lost: Vec<_> = places(&report)
        .into_iter()
        .map(|(_, bytes, _)| bytes)
        .collect();
    let expected = at.start as u64..at.end as u64;
    assert_eq!(lost, [expected], "{what}");
}

/// Batches whose second record holds batches, with offsets that fit there or do not.
fn outers() -> Vec<(String, Vec<u8>)> {
    let mut outers = Vec::new();
    for inner in [
        0..2,
        10..12,
        12..14,
        12..18,
        18..20,
        20..22,
        20..26,
        900..902,
    ] {
        for (wrapping, last) in [
            ("", false),
            ("", true),
            ("wrapped", false),
            ("wrapped", true),
        ] {
            let mut outer = TestBatch::new(10, &[LONG_AGO + 10; 10], VALUE);
            let value = [
                wrapping.as_bytes(),
                &dense(inner.clone(), VALUE),
                wrapping.as_bytes(),
            ];
            outer.records[if last { 9 } else { 1 }].value = Some(value.concat());
            outers.push((format!("{inner:?} {wrapping} last: {last}"), outer.encode()));
        }
    }
    outers
}

#[test]
fn a_batch_in_a_value_is_not_real_whichever_field_is_damaged() {
    for (what, outer) in outers() {
        let (log, at) = around(&outer);
        assert_eq!(Fixture::unindexed(&log).places(), []);
        let tail = outer.len() - 1..outer.len();
        for (field, filler) in [
            (8..12, 0),
            (8..12, 0x7f),
            (16..17, 9),
            (17..21, 0),
            (0..61, 0),
            (0..61, 0xa5),
            (tail, 7),
        ] {
            let mut log = log.clone();
            log[at.start + field.start..at.start + field.end].fill(filler);
            assert_only_lost(
                &log,
                at.clone(),
                &format!("{what}, {field:?} set to {filler}"),
            );
        }
    }
}

#[test]
fn a_batch_in_a_value_is_not_real_when_the_first_record_is_gone_too() {
    // Several batches in the middle of a value, with offsets that fit, cannot be told apart then.
    for (what, outer) in outers()
        .into_iter()
        .filter(|(what, _)| !what.starts_with("12..18 wrapped"))
    {
        let (mut log, at) = around(&outer);
        log[at.start..at.start + 70].fill(0);
        assert_only_lost(&log, at, &what);
    }
}

#[test]
fn a_batch_that_a_codec_stored_as_it_is_is_not_real() {
    let mut outer = TestBatch::new(10, &[LONG_AGO + 10; 10], VALUE);
    outer.records[1].value = Some(dense(12..18, VALUE));
    let mut gzip = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::none());
    std::io::Write::write_all(&mut gzip, &outer.payload()).unwrap();
    let (log, at) = around(&outer.encode_with(1, &gzip.finish().unwrap()));
    for field in [8..12, 17..21, 0..61, 70..71] {
        let mut log = log.clone();
        log[at.start + field.start..at.start + field.end].fill(0x55);
        assert_only_lost(&log, at.clone(), &format!("{field:?}"));
    }
}

#[test]
fn a_batch_in_the_value_of_a_torn_batch_is_not_real() {
    for (what, outer) in outers() {
        let (log, at) = around(&outer);
        for length in (at.start + 100..at.end).step_by(23).chain([at.end - 1]) {
            assert_only_lost(
                &log[..length],
                at.start..length,
                &format!("{what} cut at {length}"),
            );
        }
    }
}

#[test]
fn a_length_that_leads_to_another_batch_loses_only_its_own() {
    let (mut log, size) = (dense(0..20, VALUE), batch(0, 2, VALUE).len());
    log[size + 8..size + 12].copy_from_slice(&(3 * size as i32 - 12).to_be_bytes());
    assert_only_lost(&log, size..2 * size, "a later batch");
}

#[test]
fn a_legacy_message_in_a_legacy_value_is_not_real() {
    let message = |offset: i64, value: &[u8]| {
        let body = [
            &[0, 0, 0xff, 0xff, 0xff, 0xff][..],
            &(value.len() as u32).to_be_bytes(),
            value,
        ]
        .concat();
        let mut crc = flate2::Crc::new();
        crc.update(&body);
        let length = (body.len() as u32 + 4).to_be_bytes();
        [
            &offset.to_be_bytes()[..],
            &length,
            &crc.sum().to_be_bytes(),
            &body,
        ]
        .concat()
    };
    let messages = [
        message(0, VALUE),
        message(1, &message(1, VALUE)),
        message(2, VALUE),
    ];
    let at = messages[0].len()..messages[0].len() + messages[1].len();
    for field in [8..12, 12..16, 0..18, 0..22] {
        let mut log = messages.concat();
        log[at.start + field.start..at.start + field.end].fill(0);
        assert_only_lost(&log, at.clone(), &format!("{field:?}"));
    }
}

#[test]
fn random_damage_costs_only_the_batches_that_it_touches() {
    let mut random = noise(7);
    let batches: Vec<Vec<u8>> = (0..60)
        .map(|n| batch(n * 3, 3, &vec![n as u8; random() as usize % 90]))
        .collect();
    for round in 0..300 {
        let (sound, mut log) = (batches.concat(), batches.concat());
        // Far enough apart that two batches lie between.
        for third in 0..3 {
            let start = third * log.len() / 3 + random() as usize % (log.len() / 8);
            let is_zeros = random().is_multiple_of(2);
            for byte in &mut log[start..start + 1 + random() as usize % 400] {
                *byte = if is_zeros { 0 } else { random() as u8 };
            }
        }
        let mut position = 0;
        let mut untouched = batches.clone();
        untouched.retain(|batch| {
            let start = std::mem::replace(&mut position, 0);
            position = start + batch.len();
            let same = |at: std::ops::Range<usize>| log[at.clone()] == sound[at];
            same(start..start + 12) && same(start + 16..position)
        });
        let copy = Fixture::empty();
        kafka_segment::audit::salvage::salvage(
            &Fixture::unindexed(&log).partition,
            &copy.partition,
        )
        .unwrap();
        let bases = |batches: Vec<Vec<u8>>| -> Vec<u8> { batches.iter().map(|it| it[7]).collect() };
        assert_eq!(bases(copy.batches()), bases(untouched), "round {round}");
    }
}

/// Read once for each header, this would be 16 GiB.
#[test]
fn plausible_headers_everywhere_do_not_make_the_search_quadratic() {
    const SIZE: usize = 1 << 20;
    let mut header = batch(2, 1, b"")[..61].to_vec();
    let mut log = batch(0, 2, VALUE);
    let start = log.len();
    while log.len() < start + SIZE {
        header[8..12].copy_from_slice(&(SIZE as i32).to_be_bytes());
        log.extend(&header);
    }
    let end = log.len();
    log.extend(dense(10..90, &[1; SIZE / 75]));
    assert_only_lost(&log, start..end, "plausible headers");
}

/// Read once for each length, this would be 20 GiB.
#[test]
fn lying_lengths_everywhere_do_not_make_the_walk_quadratic() {
    let mut log = Vec::new();
    for base in (0..40_000).step_by(2) {
        let mut liar = batch(base + 1, 1, b"");
        liar[8..12].copy_from_slice(&(1i32 << 20).to_be_bytes());
        log.extend([batch(base, 1, b""), liar].concat());
    }
    let fixture = Fixture::unindexed(&log);
    let report = fixture.verify();
    assert_eq!(
        (report.totals.records, report.findings.len()),
        (20_000, 1001)
    );
    let last = &report.findings[1000].detail;
    assert_eq!(
        (last.code, last.bytes.as_ref().unwrap().end),
        (Code::MoreDamage, log.len() as u64)
    );
    assert_eq!(
        fs::metadata(fixture.log(0)).unwrap().len(),
        log.len() as u64
    );
}
