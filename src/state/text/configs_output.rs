//! The lines that `kafka-configs.sh --describe` prints, through a broker or through ZooKeeper.

use super::described::{add_topic_setting, split_settings};
use super::{Described, check_value};
use crate::retention::Source;
use crate::state::safe_settings::is_safe_broker_setting;

/// Lines about clients and users, and the tools' own notices.
const OTHER_LINES: [&str; 6] = [
    "Current partition reassignments:",
    "No partition reassignments found.",
    "Quota configs for ",
    "SCRAM credential configs for ",
    "Warning: --zookeeper is deprecated",
    "Use --bootstrap-server instead",
];

/// What the lines under the last heading are about.
pub(super) enum Section {
    None,
    Topic { name: String, all: bool },
    Broker(i32),
    ClusterDefault,
    Other,
}

/// Errors never quote the line, which could hold a password.
pub(super) fn add_line(
    described: &mut Described,
    section: &mut Section,
    line: &str,
) -> Result<(), String> {
    if OTHER_LINES.iter().any(|start| line.starts_with(start)) {
        *section = Section::None;
    } else if let Some((scope, entity, rest)) = split_heading(line) {
        *section = open_section(described, scope, entity)?;
        // Through ZooKeeper the settings follow on the heading's line.
        if !matches!(section, Section::Other) {
            for (name, value) in split_settings(rest)? {
                add_setting(described, section, name, &value, &[])?;
            }
        }
    } else if let Some((name, value, synonyms)) = split_entry(line) {
        add_setting(described, section, name, value, &synonyms)?;
    } else {
        return Err(
            "this is not output of kafka-configs.sh --describe or kafka-topics.sh --describe"
                .to_owned(),
        );
    }
    Ok(())
}

/// Splits `[SCOPE ]configs for ENTITY are[:] REST`.
fn split_heading(line: &str) -> Option<(&str, &str, &str)> {
    let (start, rest) = line.split_once(" for ")?;
    let scope = match start.split_once(' ') {
        Some((scope @ ("Dynamic" | "All" | "Default"), "configs" | "config")) => scope,
        None if start == "Configs" => "",
        _ => return None,
    };
    let bare = rest
        .strip_suffix(" are:")
        .or(rest.strip_suffix(" are"))
        .map(|entity| (entity, ""));
    bare.or(rest.split_once(" are "))
        .map(|(entity, settings)| (scope, entity, settings))
}

fn open_section(described: &mut Described, scope: &str, entity: &str) -> Result<Section, String> {
    let (kind, name) = entity.split_once([' ', ':']).unwrap_or((entity, ""));
    let (name, all) = (name.trim().trim_matches('\''), scope == "All");
    Ok(match (kind, name) {
        ("broker" | "brokers", "in the cluster" | "<default>" | "") | ("default", "brokers") => {
            described.cluster_defaults.get_or_insert_default();
            Section::ClusterDefault
        }
        ("broker" | "brokers", id) => {
            let id = id
                .parse()
                .map_err(|_| format!("{id:.20?} is not a broker's id"))?;
            described.brokers.entry(id).or_default().complete |= all;
            if all {
                described.cluster_defaults.get_or_insert_default();
            }
            Section::Broker(id)
        }
        ("topic" | "topics", name) => {
            described.topic(name)?.settings_known = true;
            Section::Topic {
                name: name.to_owned(),
                all,
            }
        }
        _ => Section::Other,
    })
}

/// Where a value is set, under which name, and to what.
type Synonym<'a> = (&'a str, &'a str, &'a str);

/// Splits `name=value sensitive=false synonyms={SOURCE:name=value, ...}`.
fn split_entry(line: &str) -> Option<(&str, &str, Vec<Synonym<'_>>)> {
    let (setting, rest) = line.split_once(" sensitive=")?;
    let (name, value) = setting.split_once('=')?;
    let (sensitive, mut list) = rest.strip_suffix('}')?.split_once(" synonyms={")?;
    if name.contains(char::is_whitespace) || sensitive.parse::<bool>().is_err() {
        return None;
    }
    let mut synonyms = Vec::new();
    // A value may hold ", " too, so an item is found by its source.
    while let Some((head, tail)) = list.rsplit_once("_CONFIG:") {
        let (earlier, source) = head.rsplit_once(", ").unwrap_or(("", head));
        let (name, value) = tail.split_once('=')?;
        synonyms.push((source, name, value));
        list = earlier;
    }
    Some((name, value, synonyms))
}

fn add_setting(
    described: &mut Described,
    section: &Section,
    name: &str,
    value: &str,
    synonyms: &[Synonym<'_>],
) -> Result<(), String> {
    let (node, level) = match section {
        Section::None => {
            return Err("a setting stands under no heading that says whose it is".to_owned());
        }
        Section::Other => return Ok(()),
        Section::Topic { name: topic, all } => {
            let is_own = synonyms
                .iter()
                .any(|(source, ..)| *source == "DYNAMIC_TOPIC")
                || !all && synonyms.is_empty();
            return add_topic_setting(described.topic(topic)?, name, value, is_own);
        }
        Section::ClusterDefault => (None, "DYNAMIC_DEFAULT_BROKER"),
        Section::Broker(id)
            if described
                .brokers
                .get(id)
                .is_some_and(|broker| broker.complete) =>
        {
            (Some(*id), "DEFAULT")
        }
        Section::Broker(id) => (Some(*id), "DYNAMIC_BROKER"),
    };
    let alone = [(level, name, value)];
    for &(source, name, value) in if synonyms.is_empty() {
        &alone
    } else {
        synonyms
    } {
        let settings = match (
            source,
            node.map(|id| described.brokers.entry(id).or_default()),
        ) {
            ("DYNAMIC_DEFAULT_BROKER", _) => described.cluster_defaults.get_or_insert_default(),
            ("DYNAMIC_BROKER", Some(broker)) => &mut broker.dynamic,
            ("STATIC_BROKER", Some(broker)) => &mut broker.configured,
            ("DEFAULT", Some(broker)) => &mut broker.built_in,
            _ => continue,
        };
        if is_safe_broker_setting(name) && value != "null" {
            check_value(Source::Broker, name, value)?;
            settings.insert(name.to_owned(), value.to_owned());
        }
    }
    Ok(())
}
