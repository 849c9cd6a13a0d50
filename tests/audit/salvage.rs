//! The directory that salvage makes, and where it refuses to make one.

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::Path;
use std::process::Command;

use kafka_segment::audit::salvage::{salvage, salvage_with_progress};
use kafka_segment::{Partition, Scratch};
use serde_json::json;

use crate::fixture::*;
use crate::support::*;

#[test]
fn the_command_lists_what_is_lost_and_says_so_in_its_status() {
    let fixture = Fixture::real("codec-lz4-0");
    let to = |name: &str| fixture.root.path().join("new/parents").join(name);
    let ran = kseg!("salvage", fixture.partition, "--to", to("whole-0"));
    assert!(
        ran.status == 0 && ran.stdout.contains("Nothing was lost."),
        "{ran:?}"
    );

    let header = fixture.headers(0)[2];
    fixture.edit(&fixture.log(0), |log| {
        log[header.position() as usize + 80] ^= 1
    });
    let ran = kseg!(
        "salvage",
        fixture.partition,
        "--to",
        to("topic-0"),
        "--json"
    );
    let lost = &ran.json()["lost"];
    assert_eq!((ran.status, lost.as_array().unwrap().len()), (1, 1));
    assert_eq!(
        (&lost[0]["path"], &lost[0]["bytes"]),
        (&json!(fixture.log(0)), &json!(bytes_of(&header)))
    );
    assert_eq!(
        lost[0]["offsets"],
        json!({"first": header.base_offset(), "last": header.last_offset()})
    );
    assert_eq!(kseg!("verify", to("topic-0")).status, 0);
}

#[test]
fn times_permissions_and_epochs_carry_over() {
    let fixture = Fixture::real("invoices-0");
    set_mtime(&fixture.log(18), LONG_AGO - 12_345);
    fs::set_permissions(fixture.log(18), fs::Permissions::from_mode(0o400)).unwrap();
    let epochs = fixture.partition.join("leader-epoch-checkpoint");
    let sound = fs::read(&epochs).unwrap();
    fixture.write(&epochs, b"0\n7\n");
    let copy = Fixture::empty();
    assert!(
        salvage(&fixture.partition, &copy.partition)
            .unwrap()
            .is_lossless()
    );
    let [before, after] = [&fixture, &copy].map(|it| it.log(18).metadata().unwrap());
    assert_eq!(after.modified().unwrap(), before.modified().unwrap());
    assert_eq!(after.permissions().mode() & 0o777, 0o600);
    assert_eq!(
        fs::read(copy.partition.join("leader-epoch-checkpoint")).unwrap(),
        sound
    );
}

#[test]
fn a_damaged_topic_id_is_left_out_and_reported() {
    let fixture = Fixture::real("orders-0");
    fixture.write(
        &fixture.partition.join("partition.metadata"),
        b"version: 0\ntopic_id: short",
    );
    let (salvaged, _) = fixture.salvage();
    assert!(!salvaged.is_lossless());
    assert_eq!(
        salvaged.left_out,
        [fixture.partition.join("partition.metadata")]
    );
}

#[test]
fn it_writes_neither_where_it_reads_nor_over_anything() {
    let case = Case::own("broker");
    let (data, root) = (case.data(), case.data().parent().unwrap().to_owned());
    let source = data.join("orders-0");
    symlink(&data, root.join("link")).unwrap();
    symlink(&source, root.join("orders-0")).unwrap();
    fs::create_dir(root.join("full")).unwrap();
    fs::write(root.join("full/file"), "kept").unwrap();
    let before = crate::surroundings::fingerprint(&root);
    let targets = [
        "data/orders-0",
        "data/orders-0/a/b",
        "data/new-0",
        "link/x/new-0",
        "absent/../link/new-0",
        "full",
        "full/file",
    ];
    for (from, target) in [source, root.join("orders-0")]
        .iter()
        .flat_map(|from| targets.map(|to| (from, to)))
    {
        let ran = kseg!("salvage", from, "--to", root.join(target));
        assert!(ran.status == 2 && ran.stderr.contains(target), "{ran:?}");
    }
    assert_eq!(kseg!("salvage", data, "--to", root.join("new-0")).status, 2);
    assert_eq!(crate::surroundings::fingerprint(&root), before);
}

#[test]
fn a_run_that_cannot_finish_leaves_nothing_that_looks_complete() {
    let fixture = Fixture::of_segments(&[(0, &dense(0..2, b"x")), (2, &dense(2..100, &[1; 5000]))]);
    let run = |script: &str, parent: &str| {
        let parent = fixture.root.path().join(parent);
        let mut command = Command::new("sh");
        command
            .args(["-c", script, "sh"])
            .arg(kseg_command().get_program());
        command
            .arg("salvage")
            .arg(&fixture.partition)
            .arg("--to")
            .arg(parent.join("topic-0"));
        let status = command.output().unwrap().status;
        (
            status.code(),
            children(&parent)
                .iter()
                .map(|it| name_of(it).to_owned())
                .collect::<Vec<_>>(),
        )
    };
    // Past the size limit a write fails as on a full disk, or else the process is killed.
    assert_eq!(
        run(r#"trap '' XFSZ; ulimit -f 100; exec "$@""#, "full"),
        (Some(2), vec![])
    );
    let killed = run(r#"ulimit -c 0; ulimit -f 100; exec "$@""#, "killed");
    assert_eq!(killed, (None, vec![".0.salvage.incomplete".into()]));
    assert_eq!(run(r#"exec "$@""#, "killed").0, Some(0));
}

#[test]
fn a_source_that_changes_between_the_passes_gives_no_copy() {
    let (fixture, copy) = (Fixture::real("codec-none-0"), Fixture::empty());
    let rewrite = |_, _| fixture.edit(&fixture.log(0), |log| log[100..104].fill(0xee));
    let error = salvage_with_progress(&fixture.partition, &copy.partition, rewrite).unwrap_err();
    assert!(error.is_race(), "{error}");
    assert!(files_below(copy.root.path()).is_empty());
}

fn committed(partition: &Path) -> Vec<i64> {
    let (partition, mut scratch, mut offsets) = (
        Partition::open(partition).unwrap(),
        Scratch::new(),
        Vec::new(),
    );
    for batch in partition.read_committed().unwrap() {
        let batch = batch.unwrap();
        offsets.extend(
            batch
                .records(&mut scratch)
                .unwrap()
                .map(|record| record.unwrap().offset()),
        );
    }
    offsets
}

/// Loses each stretch of up to three batches in turn.
fn transactions_survive(source: &Path) {
    let sound = Fixture::copy_of(source);
    let partition = Partition::open(&sound.partition).unwrap();
    let (visible, stable) = (
        committed(&sound.partition),
        partition.last_stable_offset().unwrap(),
    );
    let mut restored = 0;
    for base in partition
        .segments()
        .iter()
        .map(|segment| segment.base_offset())
    {
        let headers = sound.headers(base);
        for lost in (1..=3).flat_map(|count| headers.windows(count)) {
            let fixture = Fixture::copy_of(source);
            let bytes = lost[0].position() as usize..bytes_of(lost.last().unwrap()).end as usize;
            fixture.edit(&fixture.log(base), |log| log[bytes].fill(0xee));
            let (salvaged, copy) = fixture.salvage();
            let offsets = lost[0].base_offset().unwrap()..lost.last().unwrap().next_offset();
            let mut expected = visible.clone();
            expected.retain(|offset| !offsets.contains(offset));
            // If the open transaction's first batch is lost, it holds back less.
            let mut found = committed(&copy.partition);
            found.retain(|offset| *offset < stable);
            assert_eq!(
                found, expected,
                "{source:?} without {offsets:?}: {salvaged:?}"
            );
            assert_eq!(salvaged.undecided_transactions, [], "{offsets:?}");
            let markers = lost.iter().filter(|header| header.is_control()).count();
            assert!(
                salvaged.restored_markers.len() <= markers,
                "{offsets:?}: {salvaged:?}"
            );
            restored += salvaged.restored_markers.len();
        }
    }
    assert!(restored > 0);
}

#[test]
fn committed_records_stay_visible_and_aborted_ones_hidden() {
    transactions_survive(&testdata().join("broker/data/invoices-0"));
    if let Some(case) = Case::corpus("transactions") {
        (case.partitions().iter()).for_each(|name| transactions_survive(&case.data().join(name)));
    }
}

#[test]
fn transactions_survive_the_loss_of_every_marker() {
    let fixture = Fixture::real("invoices-0");
    let visible = committed(&fixture.partition);
    for base in [0, 18, 34] {
        let markers = fixture
            .headers(base)
            .into_iter()
            .filter(|header| header.is_control());
        markers.for_each(|at| {
            fixture.edit(&fixture.log(base), |log| {
                log[at.position() as usize..][..40].fill(0)
            })
        });
    }
    let (salvaged, copy) = fixture.salvage();
    assert_eq!(
        (committed(&copy.partition), salvaged.undecided_transactions),
        (visible, vec![])
    );
}

#[test]
fn transactions_survive_random_losses() {
    let shared = Case::corpus("transactions");
    let sources = shared.iter().map(|case| case.data().join("txn-payments-0"));
    let mut random = noise(5);
    for source in sources.chain([testdata().join("broker/data/invoices-0")]) {
        let sound = Partition::open(&source).unwrap();
        let (visible, stable) = (committed(&source), sound.last_stable_offset().unwrap());
        for round in 0..40 {
            let (fixture, mut expected) = (Fixture::copy_of(&source), visible.clone());
            for base in sound.segments().iter().map(|segment| segment.base_offset()) {
                for header in fixture
                    .headers(base)
                    .iter()
                    .filter(|_| random().is_multiple_of(4))
                {
                    fixture.edit(&fixture.log(base), |log| {
                        log[header.position() as usize + 30] ^= 1
                    });
                    let lost = header.base_offset().unwrap()..header.next_offset();
                    expected.retain(|offset| !lost.contains(offset));
                }
            }
            let (salvaged, copy) = fixture.salvage();
            let mut found = committed(&copy.partition);
            found.retain(|offset| *offset < stable);
            assert_eq!(found, expected, "round {round}: {salvaged:?}");
        }
    }
}

#[test]
fn an_outcome_that_nothing_attests_is_not_made_up() {
    let data = TestBatch::new(0, &[LONG_AGO], b"x")
        .transactional(5)
        .encode();
    let fixture = Fixture::unindexed(&[data, vec![0xee; 78], batch(2, 1, b"x")].concat());
    let (salvaged, copy) = fixture.salvage();
    let undecided = &salvaged.undecided_transactions[0];
    assert_eq!((undecided.producer_id, undecided.first_offset), (5, 0));
    assert_eq!(
        (salvaged.restored_markers, committed(&copy.partition)),
        (vec![], vec![])
    );
}
