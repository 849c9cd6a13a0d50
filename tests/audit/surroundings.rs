//! What verify and salvage do to the machine, and how they take what it does to them.

use std::fs::{self, File};
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use kafka_segment::audit::verify::{Code, Verifier};

use crate::fixture::*;
use crate::support::*;

/// Changes if anything below `root` is made, written, renamed or removed.
pub fn fingerprint(root: &Path) -> Vec<(PathBuf, [i64; 3])> {
    let entries = walkdir::WalkDir::new(root).sort_by_file_name().into_iter();
    let stamp = |entry: walkdir::DirEntry| {
        let file = entry.metadata().unwrap();
        (
            entry.into_path(),
            [file.len() as i64, file.ctime(), file.ctime_nsec()],
        )
    };
    entries.map(Result::unwrap).map(stamp).collect()
}

fn chmod(path: &Path, mode: u32) {
    fs::set_permissions(path, fs::Permissions::from_mode(mode)).unwrap();
}

/// `kseg` for a user whom permissions bind. That user may be unable to reach the build directory.
fn unprivileged(place: &Path) -> Command {
    const NOBODY: u32 = 65534;
    if place.metadata().unwrap().uid() != 0 {
        return kseg_command();
    }
    chmod(place, 0o777);
    let program = place.join("kseg");
    // A copy made here could still be open in another test's child, and so refuse to run.
    let copied = Command::new("cp")
        .arg(kseg_command().get_program())
        .arg(&program)
        .status();
    assert!(copied.unwrap().success());
    let mut command = Command::new(program);
    command.uid(NOBODY).gid(NOBODY);
    command
}

#[test]
fn what_cannot_be_read_is_reported_and_the_rest_is_examined() {
    let case = Case::own("broker");
    let (data, place) = (case.data(), case.data().parent().unwrap().to_owned());
    let closed = [
        "codec-gzip-0",
        "invoices-0/00000000000000000018.log",
        "orders-0/00000000000000000000.index",
    ];
    closed.iter().for_each(|name| chmod(&data.join(name), 0));
    let damaged = data.join("payments-0").join(log_name(0));
    fs::write(&damaged, &fs::read(&damaged).unwrap()[..100]).unwrap();

    let ran = finish(unprivileged(&place).args(["verify", "--json"]).arg(&data));
    let findings = ran.json()["findings"].as_array().unwrap().clone();
    let found: Vec<_> = findings
        .iter()
        .map(|it| {
            (
                it["code"].as_str().unwrap(),
                PathBuf::from(it["path"].as_str().unwrap()),
            )
        })
        .collect();
    let expected = closed.map(|name| ("unreadable", data.join(name)));
    assert_eq!(
        (ran.status, found),
        (2, [&expected[..], &[("torn-tail", damaged)]].concat())
    );

    let to = place.join("saved/invoices-0");
    let ran = finish(
        unprivileged(&place)
            .arg("salvage")
            .arg(data.join("invoices-0"))
            .arg("--to")
            .arg(&to),
    );
    assert!(
        ran.status == 2 && ran.stderr.contains("18.log: Permission denied"),
        "{ran:?}"
    );
    assert_eq!(children(&place.join("saved")), [] as [PathBuf; 0]);
    chmod(&data.join(closed[0]), 0o755);
}

#[test]
fn paths_that_hold_nothing_of_kafkas() {
    let fixture = Fixture::empty();
    let (text, pipe) = (
        fixture.root.path().join("notes\x1b.txt"),
        fixture.root.path().join("pipe.log"),
    );
    fs::write(
        &text,
        "Nothing here is a batch, however long one looks for one.",
    )
    .unwrap();
    assert!(
        Command::new("mkfifo")
            .arg(&pipe)
            .status()
            .unwrap()
            .success()
    );
    for path in [text, pipe, fixture.root.path().join("absent")] {
        let ran = kseg!("verify", path);
        assert!(
            ran.status == 2 && ran.stdout.contains("unreadable"),
            "{ran:?}"
        );
        assert!(!ran.stdout.contains('\x1b'));
    }
}

#[test]
fn a_segment_that_vanishes_is_gone_and_nothing_worse() {
    let fixture = Fixture::real("invoices-0");
    let delete = |_, _| {
        for extension in ["log", "index", "timeindex", "txnindex", "snapshot"] {
            let _ = fs::remove_file(fixture.file(18, extension));
        }
    };
    let report = Verifier::new()
        .on_progress(delete)
        .verify([&fixture.partition]);
    assert_eq!(
        (codes(&report), report.totals.segments),
        (vec![Code::Gone; 2], 2)
    );
    assert!(report.is_sound() && report.findings[0].path == fixture.log(18));
}

#[test]
fn files_that_are_named_together_are_verified_once() {
    let fixture = Fixture::real("invoices-0");
    let whole = fixture.verify().totals;
    let together = Verifier::new().verify(children(&fixture.partition)).totals;
    assert_eq!(
        (together.segments, together.records),
        (whole.segments, whole.records)
    );

    fixture.edit(&fixture.log(0), |log| log[70] ^= 1);
    fixture.edit(&fixture.file(18, "timeindex"), |index| index[7] ^= 1);
    fixture.edit(&fixture.file(18, "snapshot"), |snapshot| snapshot[9] ^= 1);
    let all = Verifier::new().verify(children(&fixture.partition));
    assert_eq!(
        codes(&all),
        [
            Code::ChecksumMismatch,
            Code::BadSnapshot,
            Code::IndexMismatch
        ]
    );
    assert_eq!(places(&all), fixture.places());
    let indexes = [fixture.file(0, "index"), fixture.file(18, "timeindex")];
    assert_eq!(
        codes(&Verifier::new().verify(indexes)),
        [Code::IndexMismatch]
    );
}

#[test]
fn nothing_is_written_in_the_source() {
    let fixture = Fixture::real("invoices-0");
    fixture.edit(&fixture.log(18), |log| log[200] ^= 1);
    fs::remove_file(fixture.file(0, "index")).unwrap();
    let before = fingerprint(fixture.root.path());
    assert!(!fixture.verify().is_sound() && !fixture.salvage().0.is_lossless());
    assert_eq!(fingerprint(fixture.root.path()), before);
}

#[cfg(target_os = "linux")]
#[test]
fn the_page_cache_is_left_as_it_was() {
    use std::io::Write;
    const MIB: u64 = 1 << 20;
    let cached = |path: &Path| -> Option<u64> {
        let output = Command::new("fincore")
            .args(["-bn", "-o", "RES"])
            .arg(path)
            .output()
            .ok()?;
        String::from_utf8(output.stdout).ok()?.trim().parse().ok()
    };
    let root = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
    let partition = root.path().join("data/topic-0");
    let log = write_segment(&partition, 0, &dense(0..480, &[1; 100_000]));
    let mut bytes = fs::read(&log).unwrap();
    bytes[9 * MIB as usize..14 * MIB as usize].fill(0xee);
    fs::write(&log, bytes).unwrap();
    set_mtime(&log, LONG_AGO);
    let file = File::open(&log).unwrap();
    file.sync_all().unwrap();
    let cases = [
        (0, 0, 45 * MIB..47 * MIB),
        (20 * MIB, 4 * MIB, 40 * MIB..44 * MIB),
        (0, 40 * MIB, MIB..8 * MIB),
    ];
    for (start, length, left_cached) in cases {
        if let cold @ Some(_) = std::num::NonZeroU64::new(length) {
            rustix::fs::fadvise(&file, start, cold, rustix::fs::Advice::DontNeed).unwrap();
        }
        let Some(before) = cached(&log).filter(|bytes| left_cached.contains(bytes)) else {
            let notice =
                b"skipped: a page cache case (no fincore, or the file system cannot drop pages)\n";
            std::io::stderr().write_all(notice).unwrap();
            continue;
        };
        for threads in ["1", "4"] {
            assert_eq!(kseg!("verify", partition, "--threads", threads).status, 1);
            assert_eq!(
                cached(&log),
                Some(before),
                "{length} cold, {threads} threads"
            );
        }
        let copy = root.path().join(format!("saved-{length}/topic-0"));
        assert_eq!(kseg!("salvage", partition, "--to", copy).status, 1);
        assert_eq!(
            (cached(&log), cached(&copy.join(log_name(0)))),
            (Some(before), Some(0))
        );
    }
}
