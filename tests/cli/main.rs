//! `kseg records` and `kseg retention`, as an operator runs them.
#![cfg(all(
    feature = "cli",
    feature = "gzip",
    feature = "snappy",
    feature = "lz4",
    feature = "zstd"
))]

#[path = "../support/mod.rs"]
mod support;

mod records;
mod retention;

use support::kseg;

#[test]
fn every_subcommand_has_examples_and_completions() {
    let script = kseg!("completions", "bash").stdout;
    for command in [
        "doctor",
        "retention",
        "records",
        "topics",
        "groups",
        "verify",
        "salvage",
        "dump",
    ] {
        assert!(script.contains(command));
        let help = kseg!(command, "--help");
        assert!(
            help.stdout.contains("Example") && help.stdout.contains(&format!("  kseg {command} ")),
            "{help:?}"
        );
    }
}
