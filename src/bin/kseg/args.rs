//! The arguments that several subcommands take.

use std::path::PathBuf;

use kafka_segment::state::{ServerProperties, Supplied};

/// Where settings come from, besides the metadata log.
#[derive(clap::Args)]
#[command(next_help_heading = "Settings")]
pub struct SettingsArgs {
    /// The broker's server.properties
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,

    /// Saved output of kafka-configs.sh or kafka-topics.sh --describe, for a ZooKeeper cluster
    #[arg(long, value_name = "FILE")]
    describe: Vec<PathBuf>,

    /// Override a topic setting, such as retention.ms=86400000
    #[arg(long, value_name = "NAME=VALUE", value_parser = assignment)]
    set: Vec<(String, String)>,
}

impl SettingsArgs {
    pub fn read(&self) -> kafka_segment::Result<Supplied> {
        let mut supplied = Supplied::default();
        supplied.server_properties = self
            .config
            .as_ref()
            .map(ServerProperties::read)
            .transpose()?;
        for file in &self.describe {
            supplied.described.add_file(file)?;
        }
        supplied.overrides.clone_from(&self.set);
        Ok(supplied)
    }
}

/// The time to judge by.
#[derive(clap::Args)]
pub struct NowArg {
    /// Judge as of this time, in epoch milliseconds or RFC 3339 [default: the clock]
    #[arg(long, value_name = "TIME", value_parser = time, allow_negative_numbers = true)]
    now: Option<i64>,
}

impl NowArg {
    pub fn get(&self) -> i64 {
        self.now
            .unwrap_or_else(|| jiff::Timestamp::now().as_millisecond())
    }
}

/// Epoch milliseconds from themselves or from RFC 3339.
pub fn time(text: &str) -> Result<i64, String> {
    let text = text.trim();
    text.parse()
        .or_else(|_| text.parse().map(jiff::Timestamp::as_millisecond))
        .map_err(|_| {
            "expected epoch milliseconds, or RFC 3339 with a zone, such as 2026-05-01T02:00:00Z"
                .to_owned()
        })
}

fn assignment(text: &str) -> Result<(String, String), &'static str> {
    let (name, value) = text.split_once('=').ok_or("expected NAME=VALUE")?;
    Ok((name.to_owned(), value.to_owned()))
}
