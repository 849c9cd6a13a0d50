//! `server.properties` and `meta.properties`.

use std::collections::BTreeMap;
use std::path::Path;
use std::str::FromStr;

use java_properties::{LineContent, PropertiesIter};

use super::{at_line, check_value, decode};
use crate::disk::small_files;
use crate::retention::Source;
use crate::state::safe_settings::is_safe_broker_setting;
use crate::{Error, KafkaId, Result};

/// The harmless settings of a broker's `server.properties`. Passwords and unknown names are not kept.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct ServerProperties {
    /// The values, by the broker's names for them.
    pub settings: BTreeMap<String, String>,
}

impl ServerProperties {
    /// Reads the file.
    pub fn read(path: impl AsRef<Path>) -> Result<Self> {
        small_files::read_given(path.as_ref(), Self::parse)
    }

    /// Reads the file's bytes.
    pub fn parse(bytes: &[u8]) -> Result<Self> {
        let mut settings = entries(bytes)?;
        // Almost any text is a valid properties file, and would pass for one that leaves every default.
        if !settings.keys().any(|name| is_setting_name(name))
            || super::Described::default().add(bytes).is_ok()
        {
            return Err(Error::malformed(
                "it holds no broker settings, so it is not a server.properties",
            ));
        }
        settings.retain(|name, _| is_safe_broker_setting(name));
        for (name, (line, value)) in &settings {
            check_value(Source::ServerProperties, name, value)
                .map_err(|reason| at_line(*line, &reason))?;
        }
        Ok(Self {
            settings: settings
                .into_iter()
                .map(|(name, (_, value))| (name, value))
                .collect(),
        })
    }
}

fn is_setting_name(name: &str) -> bool {
    name == "listeners"
        || name.contains('.') && name.starts_with(|first: char| first.is_ascii_lowercase())
}

/// A log directory's `meta.properties`, which says whose it is.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct MetaProperties {
    /// 0 under ZooKeeper, 1 under KRaft.
    pub version: u32,
    /// `node.id`, or `broker.id` under ZooKeeper.
    pub node_id: Option<i32>,
    /// The cluster's id, which need not have the form of a [`KafkaId`].
    pub cluster_id: Option<String>,
    /// The directory's id (Kafka 3.7 and later).
    pub directory_id: Option<KafkaId>,
}

impl MetaProperties {
    /// Reads the file.
    pub fn read(path: impl AsRef<Path>) -> Result<Self> {
        small_files::read(path.as_ref(), Self::parse)
    }

    /// Reads the file's bytes.
    pub fn parse(bytes: &[u8]) -> Result<Self> {
        let entries = entries(bytes)?;
        let version = typed(&entries, "version")?.unwrap_or(0);
        let meta = Self {
            version,
            node_id: typed(&entries, if version == 0 { "broker.id" } else { "node.id" })?,
            cluster_id: typed(&entries, "cluster.id")?,
            directory_id: typed(&entries, "directory.id")?,
        };
        match (version, meta.node_id, &meta.cluster_id) {
            (0, None, None) => Err(Error::malformed("it has neither broker.id nor cluster.id")),
            (0, ..) | (1, Some(_), Some(_)) => Ok(meta),
            (1, ..) => Err(Error::malformed(
                "version 1 needs both node.id and cluster.id",
            )),
            _ => Err(Error::malformed(format!("unknown version {version}"))),
        }
    }

    /// Whether a ZooKeeper broker wrote it.
    pub fn is_zookeeper(&self) -> bool {
        self.version == 0
    }
}

/// Each name's line number and trimmed value. The last of a name wins, as in Java.
type Entries = BTreeMap<String, (usize, String)>;

fn entries(bytes: &[u8]) -> Result<Entries> {
    // The line break ends a last line that asks to be continued.
    let text = decode(bytes) + "\n";
    let lines: Vec<_> = text.lines().collect();
    let mut entries = Entries::new();
    for line in PropertiesIter::new_with_encoding(text.as_bytes(), encoding_rs::UTF_8) {
        match line.map(|line| (line.line_number(), line.consume_content())) {
            Ok((number, LineContent::KVPair(name, value))) => {
                drop(entries.insert(name, (number, value.trim().to_owned())))
            }
            Ok((_, LineContent::Comment(_))) => {}
            Err(error) => {
                // Java ignores escapes in a comment, such as one that mentions `C:\users`.
                let number = error.line_number().unwrap_or(1);
                let line = lines.get(number.saturating_sub(1));
                if !line.is_some_and(|line| line.trim_start().starts_with(['#', '!'])) {
                    return Err(at_line(
                        number,
                        "\\u must be followed by four hexadecimal digits",
                    ));
                }
            }
        }
    }
    Ok(entries)
}

fn typed<T: FromStr>(entries: &Entries, name: &str) -> Result<Option<T>> {
    let parse = |(line, value): &(usize, String)| {
        value
            .parse()
            .map_err(|_| at_line(*line, &format!("{value:.40?} is not a valid {name}")))
    };
    entries.get(name).map(parse).transpose()
}
