//! `kseg dump`, without Java. `tests/real_kafka/dump.rs` compares it with the tool itself.
#![cfg(feature = "cli")]

#[path = "../support/mod.rs"]
mod support;

mod damage;
mod flags;
mod output;
mod saved;

use std::path::Path;

use support::{Ran, finish, kseg_command};

/// Runs `kseg dump` in `directory`, with arguments that are separated by spaces.
fn dump(directory: &Path, arguments: &str) -> Ran {
    let mut command = kseg_command();
    command.current_dir(directory).arg("dump");
    finish(command.args(arguments.split(' ')))
}
