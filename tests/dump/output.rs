//! Pipes, full disks and terminals.

use std::process::{Command, Stdio};

use tempfile::TempDir;

use crate::support::{TestBatch, finish, kseg_command, write_segment};

/// The command that prints a log of `count` records with this value.
fn print(folder: &TempDir, count: usize, value: &[u8]) -> Command {
    let batch = TestBatch::new(0, &vec![1; count], value);
    let log = write_segment(&folder.path().join("t-0"), 0, &batch.encode());
    let mut command = kseg_command();
    command
        .args(["dump", "--print-data-log", "--files"])
        .arg(log);
    command
}

#[test]
fn a_closed_pipe_ends_the_dump_quietly() {
    let folder = TempDir::new().unwrap();
    let mut command = print(&folder, 30_000, b"value");
    command.arg("missing/0.log").stdout(Stdio::piped());
    let mut child = command.stderr(Stdio::piped()).spawn().unwrap();
    drop(child.stdout.take());
    let output = child.wait_with_output().unwrap();
    assert_eq!((output.status.code(), output.stderr), (Some(0), vec![]));
}

#[test]
fn a_pipe_gets_control_characters_as_they_are() {
    let folder = TempDir::new().unwrap();
    let ran = finish(&mut print(&folder, 1, b"\x1b[2J\n\xed\xa0\x80\xff\xc0\x80"));
    assert!(
        ran.stdout
            .ends_with("payload: \x1b[2J\n\u{fffd}\u{fffd}\u{fffd}\u{fffd}\n")
    );
}

#[test]
#[cfg(target_os = "linux")]
fn a_full_disk_is_a_failure() {
    let folder = TempDir::new().unwrap();
    let full = std::fs::File::options().write(true).open("/dev/full");
    let ran = finish(print(&folder, 1, b"value").stdout(full.unwrap()));
    assert_eq!(ran.status, 2);
    assert!(ran.stderr.contains("standard output: No space left"));
}

/// util-linux's `script` lends the terminal.
#[test]
#[cfg(target_os = "linux")]
fn a_terminal_gets_control_characters_escaped() {
    let folder = TempDir::new().unwrap();
    let command = print(&folder, 1, "é\x1b[2J\n\u{9b}\"".as_bytes());
    let words = [command.get_program()]
        .into_iter()
        .chain(command.get_args());
    let line = shlex::try_join(words.map(|word| word.to_str().unwrap())).unwrap();
    let ran = finish(Command::new("script").args(["-qec", &line, "/dev/null"]));
    let escaped = r#"payload: é\u{1b}[2J\n\u{9b}""#;
    assert!(ran.stdout.ends_with(&format!("{escaped}\r\n")), "{ran:?}");
}
