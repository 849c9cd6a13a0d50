//! Saved output of `kafka-configs.sh --describe` and `kafka-topics.sh --describe`.

use std::collections::BTreeMap;
use std::path::Path;

use super::configs_output::{self, Section};
use super::{at_line, check_value, decode, topics_output};
use crate::disk::names::is_topic_name;
use crate::disk::small_files;
use crate::retention::Source;
use crate::state::safe_settings::is_safe_topic_setting;
use crate::state::{Replicas, Topic};
use crate::{Error, Result};

/// What saved `--describe` output says about a cluster. One file may hold the output of several commands.
///
/// ```
/// use kafka_segment::state::Described;
///
/// let mut described = Described::default();
/// described.add(b"Configs for topic 'orders' are retention.ms=1000,cleanup.policy=compact,delete")?;
/// assert_eq!(described.topics["orders"].overrides["cleanup.policy"], "compact,delete");
/// # Ok::<(), kafka_segment::Error>(())
/// ```
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Described {
    /// The topics that are mentioned, by name. The cluster may have others.
    pub topics: BTreeMap<String, Topic>,
    /// The brokers whose settings are listed, by node id.
    pub brokers: BTreeMap<i32, DescribedBroker>,
    /// The dynamic defaults for all brokers, if they were listed.
    pub cluster_defaults: Option<BTreeMap<String, String>>,
    /// What `kafka-reassign-partitions.sh --list` shows, by topic and partition, with no leader or ISR.
    /// Unlike `kafka-topics.sh`, it also shows a topic whose deletion is waiting for the move.
    pub reassignments: BTreeMap<(String, i32), Replicas>,
}

/// One broker's harmless settings in saved output.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct DescribedBroker {
    /// Those set dynamically for this broker.
    pub dynamic: BTreeMap<String, String>,
    /// Those from its `server.properties`.
    pub configured: BTreeMap<String, String>,
    /// Those shown to have their built-in values.
    pub built_in: BTreeMap<String, String>,
    /// Whether `--all` was given, so that nothing is left out.
    pub complete: bool,
}

impl Described {
    /// Adds what a file says.
    pub fn add_file(&mut self, path: impl AsRef<Path>) -> Result<()> {
        small_files::read_given(path.as_ref(), |bytes| self.add(bytes))
    }

    /// Adds what a file's bytes say. Blank lines, and lines that start with `#` or `$ `, are passed over.
    pub fn add(&mut self, bytes: &[u8]) -> Result<()> {
        let text = decode(bytes);
        let lines = (1..).zip(text.lines().map(str::trim));
        let mut lines = lines
            .filter(|(_, line)| {
                !(line.is_empty() || line.starts_with('#') || line.starts_with("$ "))
            })
            .peekable();
        if lines.peek().is_none() {
            return Err(Error::malformed(
                "it holds no output of kafka-configs.sh or kafka-topics.sh",
            ));
        }
        let mut section = Section::None;
        for (number, line) in lines {
            let result = if line.starts_with("Topic:") {
                section = Section::None;
                topics_output::add_line(self, line)
            } else if let Some((partition, lists)) = line.split_once(": replicas: ") {
                topics_output::add_reassignment(self, partition, lists)
            } else {
                configs_output::add_line(self, &mut section, line)
            };
            result.map_err(|reason| at_line(number, &reason))?;
        }
        Ok(())
    }

    pub(super) fn topic(&mut self, name: &str) -> Result<&mut Topic, String> {
        if !is_topic_name(name) {
            return Err(format!("{name:.60?} is not a topic's name"));
        }
        let new = || Topic {
            name: name.to_owned(),
            ..Topic::default()
        };
        Ok(self.topics.entry(name.to_owned()).or_insert_with(new))
    }
}

pub(super) fn add_topic_setting(
    topic: &mut Topic,
    name: &str,
    value: &str,
    is_override: bool,
) -> Result<(), String> {
    check_value(Source::Topic, name, value)?;
    match (is_safe_topic_setting(name), is_override) {
        (true, true) => drop(topic.overrides.insert(name.to_owned(), value.to_owned())),
        (true, false) => drop(topic.effective.insert(name.to_owned(), value.to_owned())),
        (false, true) => drop(topic.withheld.insert(name.to_owned())),
        (false, false) => {}
    }
    Ok(())
}

/// Splits `a=1,b=x,y`, where a value may hold commas.
pub(super) fn split_settings(list: &str) -> Result<Vec<(&str, String)>, String> {
    let mut settings: Vec<(&str, String)> = Vec::new();
    for piece in list
        .split(',')
        .map(str::trim)
        .filter(|piece| !piece.is_empty())
    {
        match (piece.split_once('='), settings.last_mut()) {
            (Some((name, value)), _) => {
                settings.push((name.trim_end(), value.trim_start().to_owned()))
            }
            (None, Some((_, value))) => value.extend([",", piece]),
            (None, None) => return Err("the settings are not a list of name=value".to_owned()),
        }
    }
    Ok(settings)
}
