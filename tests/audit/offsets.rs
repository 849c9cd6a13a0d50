//! Base offsets, which no checksum covers: who is blamed, and on what evidence.

use std::fs;

use kafka_segment::audit::verify::Code;

use crate::fixture::*;
use crate::support::*;

const VALUE: &[u8] = b"value";

fn size() -> u64 {
    batch(0, 2, VALUE).len() as u64
}

fn claim(fixture: &Fixture, base: i64, index: u64, offset: i64) {
    let at = (index * size()) as usize;
    fixture.edit(&fixture.log(base), |log| {
        log[at..at + 8].copy_from_slice(&offset.to_be_bytes())
    });
}

fn blame(index: u64, offsets: (i64, i64)) -> Place {
    (
        Code::BadOffset,
        index * size()..(index + 1) * size(),
        Some(offsets),
    )
}

fn sparse(bases: &[i64]) -> Vec<u8> {
    bases
        .iter()
        .flat_map(|base| batch(*base, 2, VALUE))
        .collect()
}

#[test]
fn any_wrong_offset_in_a_dense_log_is_blamed_on_its_own_batch() {
    for (base, index) in [(0, 0), (0, 1), (0, 3), (8, 0), (10, 0), (10, 2), (10, 3)] {
        let right = base + 2 * index as i64;
        for wrong in (-1..24)
            .chain([1 << 31, i64::MAX, i64::MIN])
            .filter(|at| *at != right)
        {
            let logs = [
                dense(0..8, VALUE),
                dense(8..10, VALUE),
                dense(10..18, VALUE),
            ];
            let fixture = Fixture::of_segments(&[(0, &logs[0]), (8, &logs[1]), (10, &logs[2])]);
            claim(&fixture, base, index, wrong);
            assert_eq!(
                fixture.places(),
                [blame(index, (right, right + 1))],
                "{right} as {wrong}"
            );
        }
    }
}

#[test]
fn each_witness_alone_convicts_the_last_batch() {
    let witnesses: [&dyn Fn(&Fixture); 3] = [
        &|fixture| {
            fixture.write(
                &fixture.file(0, "index"),
                &[[0, 0, 0, 3], (size() as u32).to_be_bytes()].concat(),
            )
        },
        &|fixture| {
            fixture.write(
                &fixture.file(4, "snapshot"),
                &[0, 1, 0x48, 0x67, 0x4b, 0xc7, 0, 0, 0, 0],
            )
        },
        &|fixture| {
            let checkpoint = fixture
                .root
                .path()
                .join("data/recovery-point-offset-checkpoint");
            fixture.write(&checkpoint, b"0\n1\ntopic 0 4\n");
        },
    ];
    for witness in witnesses {
        let fixture = Fixture::unindexed(&sparse(&[0, 66]));
        // A follower of a compacted topic can hold just this.
        assert_eq!(fixture.places(), []);
        witness(&fixture);
        assert_eq!(fixture.places(), [blame(1, (2, 3))]);
    }
}

#[test]
fn the_batch_that_leaves_no_room_is_the_wrong_one() {
    let fixture = Fixture::unindexed(&sparse(&[0, 500, 20, 30, 40]));
    assert_eq!(fixture.places(), [blame(1, (2, 19))]);
    let fixture = Fixture::unindexed(&sparse(&[0, 10, 1, 30, 40]));
    assert_eq!(fixture.places(), [blame(2, (12, 29))]);
}

#[test]
fn neither_is_blamed_where_either_may_be_right() {
    let fixture = Fixture::unindexed(&sparse(&[0, 26, 20, 30, 40]));
    assert_eq!(
        fixture.places(),
        [(Code::OffsetConflict, size()..3 * size(), Some((2, 29)))]
    );
    let (salvaged, copy) = fixture.salvage();
    assert_eq!(
        (salvaged.lost.len(), copy.batches().concat()),
        (1, sparse(&[0, 30, 40]))
    );

    let entry = [[0, 0, 0, 21], (2 * size() as u32).to_be_bytes()].concat();
    fixture.write(&fixture.file(0, "index"), &entry);
    assert_eq!(fixture.places(), [blame(1, (2, 19))]);
}

#[test]
fn a_repeated_stretch_is_dropped_and_its_successors_are_kept() {
    let fixture = Fixture::unindexed(&[dense(0..10, VALUE), dense(4..20, VALUE)].concat());
    assert_eq!(
        fixture.places(),
        [(Code::BadOffset, 5 * size()..8 * size(), None)]
    );
    assert_eq!(fixture.salvage().1.batches().concat(), dense(0..20, VALUE));
}

#[test]
fn a_wrong_file_name_costs_no_batch() {
    for wrong in [6, 13] {
        let fixture = Fixture::of_segments(&[(0, &dense(0..10, VALUE))]);
        write_segment(&fixture.partition, wrong, &dense(10..20, VALUE));
        assert_eq!(fixture.codes(), [Code::MisnamedSegment]);
        let (salvaged, copy) = fixture.salvage();
        assert!(salvaged.is_lossless());
        assert_eq!(fs::read(copy.log(10)).unwrap(), dense(10..20, VALUE));
    }
}

#[test]
fn offsets_too_far_apart_for_one_index_get_a_segment_each() {
    let far = 1 << 32;
    let fixture = Fixture::unindexed(&sparse(&[0, 2, far, far + 2]));
    assert_eq!(fixture.codes(), [Code::MisnamedSegment]);
    assert_eq!(
        fs::read(fixture.salvage().1.log(far)).unwrap(),
        sparse(&[far, far + 2])
    );
}

#[test]
fn a_removed_segment_shows() {
    let fixture = Fixture::real("invoices-0");
    fixture.write(
        &fixture.root.path().join("data/cleaner-offset-checkpoint"),
        b"0\n0\n",
    );
    fs::remove_file(fixture.log(18)).unwrap();
    let orphans = [Code::OrphanIndex; 3];
    assert_eq!(fixture.codes(), [&[Code::OffsetGap][..], &orphans].concat());
    let lost = fixture.salvage().0.lost;
    assert_eq!((lost.len(), &lost[0].path), (1, &fixture.log(18)));
    assert_eq!(lost[0].offsets.unwrap().to_string(), "offsets 18 to 33");
}
