//! Directories, names and the small files.

use std::fs;

use kafka_segment::files::{
    LeaderEpochCheckpoint, OffsetCheckpoint, PartitionMetadata, ProducerSnapshot, TransactionIndex,
};
use kafka_segment::{EntryKind, ErrorKind, LogDir, Partition, PartitionState, Segment, Target};
use tempfile::TempDir;

use crate::support::*;

fn log(offsets: std::ops::Range<i64>) -> Vec<u8> {
    encode_all(offsets.map(|offset| TestBatch::new(offset, &[1], b"v")))
}

#[test]
fn every_name_in_a_log_directory_is_classified() {
    let root = TempDir::new().unwrap();
    let unique = "57c0eb934401471787ff3c01d0eeb78c";
    for name in ["a-10", "a-9", "lost+found", "remote-log-index-cache"] {
        fs::create_dir(root.path().join(name)).unwrap();
    }
    for suffix in ["delete", "future", "stray"] {
        fs::create_dir(root.path().join(format!("b-0.{unique}-{suffix}"))).unwrap();
    }
    for name in ["notes-1", "cleaner-offset-checkpoint.tmp"] {
        fs::write(root.path().join(name), "").unwrap();
    }
    let kinds = LogDir::open(root.path())
        .unwrap()
        .entries()
        .unwrap()
        .into_iter()
        .map(|entry| match entry.kind {
            EntryKind::Partition(name) => format!("{name} {:?}", name.state),
            other => format!("{other:?}"),
        });
    let expected = [
        "a-9 Live",
        "a-10 Live",
        "b-0 Delete",
        "b-0 Future",
        "b-0 Stray",
        "Kafka",
        "Kafka",
        "ForeignDirectory",
        "ForeignFile",
    ];
    assert_eq!(kinds.collect::<Vec<_>>(), expected);
}

#[test]
fn a_path_is_recognised_by_what_it_holds() {
    let root = TempDir::new().unwrap();
    let segment = write_segment(
        &root.path().join("volume-1/kafka-logs-2/orders-0"),
        0,
        &log(0..1),
    );
    fs::create_dir(root.path().join("empty")).unwrap();
    let found = |path: &str| Target::discover(root.path().join(path)).pop().unwrap();
    for path in ["", "volume-1", "volume-1/kafka-logs-2"] {
        assert!(
            matches!(found(path), Ok(Target::LogDir(directory)) if directory.path().ends_with("kafka-logs-2")),
            "{path}"
        );
    }
    let Ok(Target::Partition(partition)) = found("volume-1/kafka-logs-2/orders-0") else {
        panic!()
    };
    assert_eq!(partition.name().unwrap().state, PartitionState::Live);
    assert!(matches!(
        found(segment.to_str().unwrap()),
        Ok(Target::File(_))
    ));
    assert!(matches!(
        found("empty").unwrap_err().kind(),
        ErrorKind::InvalidInput(_)
    ));
    assert!(matches!(
        found("absent").unwrap_err().kind(),
        ErrorKind::Io(_)
    ));
}

#[test]
fn only_files_that_no_broker_can_own_are_mapped() {
    for marker in ["meta.properties", ".lock"] {
        let (root, elsewhere) = (TempDir::new().unwrap(), TempDir::new().unwrap());
        let path = write_segment(&root.path().join("t-0"), 0, &log(0..1));
        let (file_link, directory_link) = (
            elsewhere.path().join("copy/link.log"),
            elsewhere.path().join("t-0"),
        );
        fs::create_dir(elsewhere.path().join("copy")).unwrap();
        std::os::unix::fs::symlink(&path, &file_link).unwrap();
        std::os::unix::fs::symlink(root.path().join("t-0"), &directory_link).unwrap();
        let mapped = || {
            let partition = Partition::open(&directory_link).unwrap();
            let segments = [&path, &file_link, &directory_link.join(log_name(0))]
                .map(|path| Segment::open(path).unwrap());
            let in_partition = partition.open_segment(&partition.segments()[0]).unwrap();
            segments
                .iter()
                .chain([&in_partition])
                .map(Segment::is_mapped)
                .collect::<Vec<_>>()
        };
        assert_eq!(mapped(), [true; 4]);
        fs::write(root.path().join(marker), "").unwrap();
        assert_eq!(mapped(), [false; 4]);
    }
}

#[test]
fn a_small_file_among_hundreds_is_read_without_listing_them() {
    let root = TempDir::new().unwrap();
    let paths =
        Vec::from_iter((0..150).map(|base| write_segment(root.path(), base, &log(base..base + 1))));
    let small = Segment::open(&paths[0]).unwrap();
    assert_eq!((small.is_mapped(), small.batches().count()), (false, 1));
    set_length(&paths[1], 64 << 20);
    assert!(Segment::open(&paths[1]).unwrap().is_mapped());
}

#[test]
fn a_swap_file_counts_only_once_it_is_the_only_copy() {
    let root = TempDir::new().unwrap();
    for base in [0, 2, 4] {
        write_segment(root.path(), base, &log(base..base + 2));
    }
    fs::write(
        root.path().join(log_name(0) + ".swap"),
        [log(1..2), log(3..4)].concat(),
    )
    .unwrap();
    let offsets = || {
        let partition = Partition::open(root.path()).unwrap();
        partition
            .batches()
            .map(|batch| batch.unwrap().header().last_offset())
            .collect::<Vec<_>>()
    };
    assert_eq!(offsets(), [0, 1, 2, 3, 4, 5]);
    fs::rename(
        root.path().join(log_name(0)),
        root.path().join(log_name(0) + ".deleted"),
    )
    .unwrap();
    assert_eq!(offsets(), [1, 3, 4, 5]);
}

#[test]
fn checkpoints_read_the_same_however_they_were_saved() {
    let clean = OffsetCheckpoint::parse(b"0\n2\na 0 5\nb.c 1 7\n").unwrap();
    assert_eq!(
        clean.iter().collect::<Vec<_>>(),
        [("a", 0, 5), ("b.c", 1, 7)]
    );
    for saved in [
        "\u{feff}0\r\n2\r\na 0 5\r\nb.c 1 7",
        "# edited\n 0 \n\n2\nb.c\t1  7\na 0 5\n\n",
        "0\r2\ra 0 5\rb.c 1 7\r",
    ] {
        assert_eq!(
            OffsetCheckpoint::parse(saved.as_bytes()).unwrap(),
            clean,
            "{saved:?}"
        );
    }
    assert_eq!(OffsetCheckpoint::parse(b"").unwrap().iter().count(), 0);
    for (bad, cause) in [
        ("1\n0\n", "line 1: expected version 0"),
        ("0\n2\na 0 5\n", "line 2: expected 1,"),
        ("0\n1\na 5\n", "line 3"),
    ] {
        assert!(
            OffsetCheckpoint::parse(bad.as_bytes())
                .unwrap_err()
                .to_string()
                .contains(cause),
            "{bad:?}"
        );
    }
    assert!(LeaderEpochCheckpoint::parse(b"0\n1\n0 0 0\n").is_err());
    let metadata =
        PartitionMetadata::parse(b"Version: 0\r\ntopic_id:YAkFrSpSS7Od7GogXWqoEw \r\n").unwrap();
    assert_eq!(metadata.topic_id.as_str(), "YAkFrSpSS7Od7GogXWqoEw");
}

#[test]
fn small_files_say_what_the_broker_said() {
    let case = Case::own("broker");
    let partition = Partition::open(case.data().join("invoices-0")).unwrap();
    assert_eq!(
        partition.topic_id().unwrap().unwrap().as_str(),
        case.json["topics"]["invoices"]["topicId"]
    );
    assert_eq!(
        partition.leader_epochs().unwrap().unwrap().epochs[0].start_offset,
        0
    );
    let mut lines = 0;
    for path in partition.files().map(|file| file.path) {
        let dump = || {
            fs::read_to_string(
                case.source
                    .join(format!("expected/invoices-0/{}.dump.txt", name_of(&path))),
            )
            .unwrap()
        };
        let expected: Vec<String> = match path.extension().and_then(|extension| extension.to_str())
        {
            Some("txnindex") => (TransactionIndex::read(&path).unwrap().entries.iter())
                .map(|entry| {
                    format!(
                        "producerId: {} firstOffset: {} lastOffset: {}",
                        entry.producer_id, entry.first_offset, entry.last_offset
                    )
                })
                .collect(),
            Some("snapshot") => (ProducerSnapshot::read(&path).unwrap().producers.iter())
                .map(|state| {
                    format!(
                        "producerId: {} producerEpoch: {} coordinatorEpoch: {}",
                        state.producer_id, state.producer_epoch, state.coordinator_epoch
                    )
                })
                .collect(),
            _ => continue,
        };
        assert_eq!(dump().lines().count(), expected.len() + 1);
        assert!(expected.iter().all(|line| dump().contains(line)));
        lines += expected.len();
    }
    assert!(lines > 2);
}
