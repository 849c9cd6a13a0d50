//! The lines that `kafka-topics.sh --describe` and `kafka-reassign-partitions.sh --list` print.

use std::collections::BTreeMap;

use super::Described;
use super::described::{add_topic_setting, split_settings};
use crate::state::Replicas;
use crate::{Error, KafkaId};

type Fields<'a> = BTreeMap<&'a str, String>;

pub(super) fn add_line(described: &mut Described, line: &str) -> Result<(), String> {
    let line = line
        .replace("Adding Replicas:", "Adding:")
        .replace("Removing Replicas:", "Removing:");
    let fields = split_fields(&line)?;
    let topic = described.topic(required(&fields, "Topic")?)?;
    topic.marked_for_deletion |= fields
        .get("MarkedForDeletion")
        .is_some_and(|marked| marked == "true");
    if let Some(partition) = fields.get("Partition") {
        topic
            .partitions
            .insert(number(partition)?, replicas(&fields)?);
        return Ok(());
    }
    required(&fields, "PartitionCount")?;
    topic.settings_known = true;
    // Through a broker the list also holds settings that the topic inherits.
    for (name, value) in split_settings(required(&fields, "Configs")?)? {
        add_topic_setting(topic, name, &value, false)?;
    }
    let id: Option<KafkaId> = fields
        .get("TopicId")
        .map(|id| id.parse())
        .transpose()
        .map_err(|error: Error| error.to_string())?;
    match (topic.id, id.filter(|id| *id != KafkaId::ZERO)) {
        (Some(before), Some(now)) if before != now => {
            return Err(format!(
                "topic {} has the id {now} here and {before} earlier",
                topic.name
            ));
        }
        (before, now) => topic.id = now.or(before),
    }
    Ok(())
}

/// Takes the halves of `orders-0: replicas: 2,1. adding: 2. removing: 1.`
pub(super) fn add_reassignment(
    described: &mut Described,
    partition: &str,
    lists: &str,
) -> Result<(), String> {
    let (topic, partition) = partition
        .rsplit_once('-')
        .ok_or("a reassignment names no partition")?;
    let mut lists = lists
        .strip_suffix('.')
        .ok_or("a reassignment's line has been cut")?
        .split('.')
        .map(str::trim);
    let mut moving = Replicas {
        replicas: brokers(lists.next().unwrap_or_default())?,
        ..Replicas::default()
    };
    for list in lists {
        match list.split_once(':') {
            Some(("adding", ids)) => moving.adding = brokers(ids)?,
            Some(("removing", ids)) => moving.removing = brokers(ids)?,
            _ => {
                return Err("a reassignment has more than replicas, adding and removing".to_owned());
            }
        }
    }
    described
        .reassignments
        .insert((topic.to_owned(), number(partition)?), moving);
    Ok(())
}

/// Splits at each `Label:`, so that tabs may have become spaces.
fn split_fields(line: &str) -> Result<Fields<'_>, String> {
    let is_label = |word: &str| {
        word.starts_with(|c: char| c.is_ascii_uppercase())
            && word.chars().all(|c| c.is_ascii_alphabetic())
    };
    let (mut fields, mut label) = (Fields::new(), "");
    for mut word in line.split_whitespace() {
        if let Some((start, rest)) = word.split_once(':').filter(|(start, _)| is_label(start)) {
            if fields.contains_key(start) {
                return Err(format!(
                    "{start} appears twice: two lines may have been joined"
                ));
            }
            (label, word) = (start, rest);
        }
        let value = fields.entry(label).or_default();
        value.extend([if value.is_empty() { "" } else { " " }, word]);
    }
    Ok(fields)
}

fn replicas(fields: &Fields<'_>) -> Result<Replicas, String> {
    let optional = |label| brokers(fields.get(label).map_or("", String::as_str));
    Ok(Replicas {
        leader: match required(fields, "Leader")? {
            "none" | "-1" => None,
            leader => Some(number(leader)?),
        },
        replicas: brokers(required(fields, "Replicas")?)?,
        isr: brokers(required(fields, "Isr")?)?,
        adding: optional("Adding")?,
        removing: optional("Removing")?,
    })
}

fn required<'f>(fields: &'f Fields<'_>, label: &str) -> Result<&'f str, String> {
    fields
        .get(label)
        .map(String::as_str)
        .ok_or_else(|| format!("\"{label}:\" is missing: the line may have been cut or wrapped"))
}

fn brokers(list: &str) -> Result<Vec<i32>, String> {
    list.split(',')
        .map(str::trim)
        .filter(|id| !id.is_empty())
        .map(number)
        .collect()
}

fn number(text: &str) -> Result<i32, String> {
    text.parse()
        .map_err(|_| format!("{text:.20?} is not a number"))
}
