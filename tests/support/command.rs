//! Runs `kseg`.

use std::process::Command;

use serde_json::Value;

#[derive(Debug)]
pub struct Ran {
    pub status: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Ran {
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|error| panic!("{error}: {self:?}"))
    }

    pub fn json_lines(&self) -> Vec<Value> {
        super::parse_lines(self.stdout.as_bytes())
    }
}

pub fn kseg_command() -> Command {
    Command::new(env!("CARGO_BIN_EXE_kseg"))
}

pub fn finish(command: &mut Command) -> Ran {
    let output = command.output().unwrap();
    Ran {
        status: output.status.code().expect("kseg was killed by a signal"),
        stdout: String::from_utf8(output.stdout).unwrap(),
        stderr: String::from_utf8(output.stderr).unwrap(),
    }
}

/// Runs `kseg` with arguments that are strings or paths.
macro_rules! kseg {
    ($($argument:expr),* $(,)?) => {
        $crate::support::finish($crate::support::kseg_command()$(.arg(&$argument))*)
    };
}
pub(crate) use kseg;
