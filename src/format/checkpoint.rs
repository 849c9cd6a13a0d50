//! The small text files of a log directory.
//!
//! People edit these by hand, so a byte order mark, CRLF, spaces, blank lines and `#` comments
//! are passed over.

use std::collections::BTreeMap;

use crate::{Error, KafkaId, Result};

/// One of a log directory's four `*-offset-checkpoint` files: an offset for each partition.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct OffsetCheckpoint(BTreeMap<String, BTreeMap<i32, i64>>);

impl OffsetCheckpoint {
    /// Reads the file's bytes. An empty file has no entries.
    pub fn parse(bytes: &[u8]) -> Result<Self> {
        let mut topics: BTreeMap<String, BTreeMap<i32, i64>> = BTreeMap::new();
        for_each_entry(
            bytes,
            "topic, partition and offset",
            |[topic, partition, offset]| {
                topics
                    .entry(topic.to_owned())
                    .or_default()
                    .insert(partition.parse().ok()?, offset.parse().ok()?);
                Some(())
            },
        )?;
        Ok(Self(topics))
    }

    /// The offset of one partition.
    pub fn get(&self, topic: &str, partition: i32) -> Option<i64> {
        self.0.get(topic)?.get(&partition).copied()
    }

    /// Every topic, partition and offset, in that order.
    pub fn iter(&self) -> impl Iterator<Item = (&str, i32, i64)> {
        self.0.iter().flat_map(|(topic, offsets)| {
            offsets
                .iter()
                .map(move |(&partition, &offset)| (topic.as_str(), partition, offset))
        })
    }
}

/// Where one leader's term starts.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct LeaderEpoch {
    /// The leader's epoch.
    pub epoch: i32,
    /// The first offset that it wrote, or would have written.
    pub start_offset: i64,
}

/// A partition's `leader-epoch-checkpoint`.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct LeaderEpochCheckpoint {
    /// In the file's order.
    pub epochs: Vec<LeaderEpoch>,
}

impl LeaderEpochCheckpoint {
    /// Reads the file's bytes. An empty file has no entries.
    pub fn parse(bytes: &[u8]) -> Result<Self> {
        let mut epochs = Vec::new();
        for_each_entry(bytes, "an epoch and an offset", |[epoch, offset]| {
            epochs.push(LeaderEpoch {
                epoch: epoch.parse().ok()?,
                start_offset: offset.parse().ok()?,
            });
            Some(())
        })?;
        Ok(Self { epochs })
    }
}

/// A partition's `partition.metadata`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct PartitionMetadata {
    /// What tells a re-created topic from its predecessor of the same name.
    pub topic_id: KafkaId,
}

impl PartitionMetadata {
    /// Reads the file's bytes.
    pub fn parse(bytes: &[u8]) -> Result<Self> {
        let mut lines = lines(bytes)?;
        let mut field = |name: &str| {
            let line = lines.next().ok_or_else(|| ends_early(bytes, name))?;
            match line.text.split_once(':') {
                Some((key, value)) if key.trim().eq_ignore_ascii_case(name) => {
                    Ok((line, value.trim()))
                }
                _ => Err(line.expected(name)),
            }
        };
        let (line, version) = field("version")?;
        if version != "0" {
            return Err(line.expected("version 0"));
        }
        let (line, id) = field("topic_id")?;
        Ok(Self {
            topic_id: id
                .parse()
                .map_err(|_| line.expected("an id of 22 characters"))?,
        })
    }
}

#[derive(Clone, Copy)]
struct Line<'a> {
    text: &'a str,
    number: usize,
    position: usize,
}

impl Line<'_> {
    fn expected(self, what: &str) -> Error {
        let found: String = self.text.chars().take(60).collect();
        Error::malformed(format!(
            "line {}: expected {what}, found {found:?}",
            self.number
        ))
        .at(self.position as u64)
    }
}

fn ends_early(bytes: &[u8], before: &str) -> Error {
    Error::malformed(format!("the file ends before its {before}")).at(bytes.len() as u64)
}

fn lines(bytes: &[u8]) -> Result<impl Iterator<Item = Line<'_>>> {
    let text = str::from_utf8(bytes).map_err(|error| {
        Error::malformed("the file is not UTF-8 text").at(error.valid_up_to() as u64)
    })?;
    let lines = text
        .trim_start_matches('\u{feff}')
        .lines()
        .zip(1..)
        .flat_map(move |(line, number)| {
            line.split('\r').map(move |line| Line {
                text: line.trim(),
                number,
                position: line.as_ptr().addr() - text.as_ptr().addr(),
            })
        });
    Ok(lines.filter(|line| !line.text.is_empty() && !line.text.starts_with('#')))
}

/// Checks the version and count lines, and passes on the fields of each further line.
fn for_each_entry<const FIELDS: usize>(
    bytes: &[u8],
    expected: &str,
    mut entry: impl FnMut([&str; FIELDS]) -> Option<()>,
) -> Result<()> {
    let mut lines = lines(bytes)?;
    let Some(version) = lines.next() else {
        return Ok(());
    };
    if version.text != "0" {
        return Err(version.expected("version 0"));
    }
    let count = lines
        .next()
        .ok_or_else(|| ends_early(bytes, "entry count"))?;
    let mut found: usize = 0;
    for line in lines {
        let mut words = line.text.split_whitespace();
        let fields: [&str; FIELDS] = std::array::from_fn(|_| words.next().unwrap_or_default());
        if words.next().is_some() || entry(fields).is_none() {
            return Err(line.expected(expected));
        }
        found += 1;
    }
    if count.text.parse() != Ok(found) {
        return Err(count.expected(&format!("{found}, the number of entries that follow")));
    }
    Ok(())
}
