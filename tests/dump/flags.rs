//! How flags and paths are taken, and which flags are refused.

use std::fs;

use tempfile::TempDir;

use crate::dump;
use crate::support::{Ran, testdata};

const LOG: &str = "codec-gzip-0/00000000000000000000.log";

fn dump_broker(arguments: &str) -> Ran {
    dump(&testdata().join("broker/data"), arguments)
}

#[test]
fn what_needs_java_is_refused_before_anything_is_printed() {
    for flag in [
        "--key-decoder-class com.example.Avro",
        "--value-decoder-class com.example.Avro",
        "--remote-log-metadata-decoder",
        "--share-group-state-decoder",
    ] {
        let ran = dump_broker(&format!("--files {LOG} {flag}"));
        assert_eq!((ran.status, &*ran.stdout), (2, ""));
        assert!(ran.stderr.contains(flag), "{}", ran.stderr);
    }
}

#[test]
fn wrong_usage_gives_status_2() {
    for arguments in [
        "--print-data-log",
        "--files",
        "--files a.log --max-bytes -1",
    ] {
        let ran = dump_broker(arguments);
        assert_eq!((ran.status, &*ran.stdout), (2, ""), "{arguments}");
    }
}

#[test]
fn the_default_decoder_class_and_repeated_flags_are_accepted() {
    let expected = dump_broker(&format!("--files {LOG} --print-data-log")).stdout;
    assert!(expected.contains(" payload: "));
    for flags in [
        "--key-decoder-class",
        "--value-decoder-class org.apache.kafka.tools.api.StringDecoder",
        "--print-data-log --print-data-log --max-message-size 1",
    ] {
        assert_eq!(
            dump_broker(&format!("{flags} --files={LOG}")).stdout,
            expected
        );
    }
}

#[test]
fn paths_are_split_and_spelled_as_in_java() {
    let ran = dump_broker("--files .//a.log.deleted,,a.log/b/,log,, more --files /");
    let names = ["./a.log.deleted", "", "a.log/b", "log", "more", "/"];
    let lines = |start| names.map(|name| format!("{start} {name}\n")).concat();
    assert_eq!(ran.stdout, lines("Dumping"));
    assert_eq!(
        (ran.status, ran.stderr),
        (0, lines("Ignoring unknown file"))
    );
}

#[test]
fn a_base_offset_needs_no_leading_zeros() {
    let copy = TempDir::new().unwrap();
    for extension in ["log", "index", "timeindex"] {
        let original = LOG.replace("log", extension);
        let short = format!("0.{extension}");
        let from = testdata().join("broker/data").join(&original);
        fs::copy(from, copy.path().join(&short)).unwrap();
        let expected = dump_broker(&format!("--files {original}")).stdout;
        let ran = dump(copy.path(), &format!("--files {short}"));
        assert_eq!(
            (ran.status, ran.stdout),
            (0, expected.replace(&original, &short))
        );
    }
}
