//! A topic's settings, resolved through Kafka's levels.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::catalog::{self, KNOWN, Known};
use super::{Cleanup, Policy};
use crate::{Error, Result};

/// Where a setting's value came from, strongest first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
#[cfg_attr(
    feature = "serde",
    derive(serde::Serialize),
    serde(rename_all = "kebab-case")
)]
#[non_exhaustive]
pub enum Source {
    /// The caller's own choice, as with `kseg --set`.
    Override,
    /// The topic's own settings.
    Topic,
    /// What Kafka creates this internal topic with.
    InternalTopic,
    /// In force according to saved `--describe` output, which does not show the level.
    Described,
    /// A dynamic setting of this broker.
    Broker,
    /// A dynamic setting of all brokers.
    ClusterDefault,
    /// The broker's `server.properties`.
    ServerProperties,
    /// Kafka's built-in default.
    KafkaDefault,
}

/// All that is set at one level. It keeps only the settings that this crate knows, and so no secret.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Level {
    source: Source,
    values: Arc<BTreeMap<&'static str, String>>,
    certain: bool,
}

impl Level {
    /// Takes topic names such as `retention.ms` for [`Source::Override`] and [`Source::Topic`], and
    /// broker names such as `log.retention.hours` for the rest. The last of a repeated name counts.
    ///
    /// A value that Kafka would refuse is an error, and so is an override of an unknown setting.
    pub fn new<N: AsRef<str>, V: AsRef<str>>(
        source: Source,
        settings: impl IntoIterator<Item = (N, V)>,
    ) -> Result<Self> {
        let mut ranked: BTreeMap<&'static str, (usize, String)> = BTreeMap::new();
        for (name, text) in settings {
            let (name, text) = (name.as_ref().trim(), text.as_ref());
            let mut matches = KNOWN
                .iter()
                .filter_map(|known| Some((known, spelling(known, source, name)?)))
                .peekable();
            if source == Source::Override && matches.peek().is_none() {
                return Err(unknown_override(name));
            }
            for (known, (rank, unit)) in matches {
                let value = known.kind.normalise(text, unit).ok_or_else(|| {
                    Error::invalid_input(format!(
                        "{name} must be {}, not {text:?}",
                        known.kind.expectation()
                    ))
                })?;
                if ranked.get(known.name).is_none_or(|(best, _)| rank <= *best) {
                    ranked.insert(known.name, (rank, value));
                }
            }
        }
        Ok(Self {
            source,
            certain: true,
            values: Arc::new(
                ranked
                    .into_iter()
                    .map(|(name, (_, value))| (name, value))
                    .collect(),
            ),
        })
    }

    /// Marks a level that may be out of date. Its values are used, but all that it could change is assumed.
    #[must_use]
    pub fn uncertain(self) -> Self {
        Self {
            certain: false,
            ..self
        }
    }
}

/// The rank and unit of `name`, if it is a name for `known` at this level.
fn spelling(known: &Known, source: Source, name: &str) -> Option<(usize, i64)> {
    let by_own_name = match source {
        Source::Override => true,
        Source::Topic | Source::InternalTopic | Source::Described => known.per_topic,
        _ if known.per_topic => {
            let rank = known
                .broker_names
                .iter()
                .position(|(broker_name, _)| broker_name.eq_ignore_ascii_case(name))?;
            return Some((rank, known.broker_names[rank].1));
        }
        _ => true,
    };
    (by_own_name && known.name.eq_ignore_ascii_case(name)).then_some((0, 1))
}

fn unknown_override(name: &str) -> Error {
    Error::invalid_input(
        match KNOWN
            .iter()
            .find(|known| spelling(known, Source::Broker, name).is_some())
        {
            Some(known) => format!(
                "{name} is the broker's name for a setting; the topic's is {}",
                known.name
            ),
            None => {
                let names: Vec<&str> = KNOWN.iter().map(|known| known.name).collect();
                format!(
                    "{name:?} is not one of the settings that matter here: {}",
                    names.join(", ")
                )
            }
        },
    )
}

/// One setting's value, and how sure it is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
#[non_exhaustive]
pub struct Setting<'a> {
    /// The topic's name for it, or the broker's if topics have none.
    pub name: &'static str,
    /// The value in that name's unit.
    pub value: &'a str,
    /// The level that it came from.
    pub source: Source,
    /// Whether a stronger level was not given, and so may say otherwise.
    pub assumed: bool,
}

impl Setting<'_> {
    /// The value of a setting that is a whole number.
    pub fn number(&self) -> Option<i64> {
        self.value.parse().ok()
    }

    /// Whether a setting that is a flag is on.
    pub fn is_on(&self) -> bool {
        self.value == "true"
    }
}

/// The settings of one topic, from whichever levels are known.
///
/// ```
/// use kafka_segment::retention::{Level, Settings, Source};
///
/// let file = Level::new(Source::ServerProperties, [("log.retention.hours", "24")])?;
/// let settings = Settings::for_topic("orders").with(file);
/// assert_eq!(settings.policy().retention_ms, Some(86_400_000));
/// // Nothing was said about the topic's own settings, which would win.
/// assert!(settings.get("retention.ms").unwrap().assumed);
/// # Ok::<(), kafka_segment::Error>(())
/// ```
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[must_use]
pub struct Settings {
    internal: Option<&'static [(&'static str, &'static str)]>,
    /// Strongest first.
    levels: Vec<Level>,
}

impl Settings {
    /// Settings of which no level is known yet.
    pub fn for_topic(topic: &str) -> Self {
        Self {
            internal: catalog::internal_topic(topic),
            levels: Vec::new(),
        }
    }

    /// Adds a level. An empty one tells that nothing is set there.
    pub fn with(mut self, level: Level) -> Self {
        self.levels.insert(
            self.levels
                .partition_point(|known| known.source < level.source),
            level,
        );
        self
    }

    /// One setting, by its topic name or, if topics have none, its broker name.
    pub fn get(&self, name: &str) -> Option<Setting<'_>> {
        let known = KNOWN.iter().find(|known| known.name == name)?;
        let is_given = |source: Source| self.levels.iter().any(|level| level.source == source);
        let set = self
            .levels
            .iter()
            .find_map(|level| Some((level.source, level.values.get(name)?.as_str())));
        let internal = self
            .internal
            .filter(|_| !is_given(Source::Topic))
            .and_then(|overrides| {
                overrides
                    .iter()
                    .find(|(other, _)| *other == name)
                    .map(|(_, value)| (Source::InternalTopic, *value))
            });
        let (source, value) = set
            .into_iter()
            .chain(internal)
            .min()
            .unwrap_or((Source::KafkaDefault, known.default));
        let can_be_set_at: &[Source] = match (known.per_topic, known.broker_names.is_empty()) {
            (false, _) => &[Source::ServerProperties],
            (true, true) => &[Source::Topic],
            (true, false) => &[
                Source::Topic,
                Source::Broker,
                Source::ClusterDefault,
                Source::ServerProperties,
            ],
        };
        let in_doubt = |level: &Level| {
            !level.certain
                && level.source <= source
                && (level.source == source || can_be_set_at.contains(&level.source))
        };
        let assumed = self.levels.iter().any(in_doubt)
            || source != Source::InternalTopic
                && can_be_set_at
                    .iter()
                    .any(|&level| level < source && !is_given(level));
        Some(Setting {
            name: known.name,
            value,
            source,
            assumed,
        })
    }

    /// The rules that these settings add up to.
    pub fn policy(&self) -> Policy {
        self.derive(&mut |_| ())
    }

    /// The settings that [`Self::policy`] rests on, less rare switches that are at their defaults.
    pub fn in_effect(&self) -> Vec<Setting<'_>> {
        let mut used = Vec::new();
        let _policy = self.derive(&mut |setting| used.push(setting));
        used
    }

    fn derive<'a>(&'a self, used: &mut dyn FnMut(Setting<'a>)) -> Policy {
        let mut read = |name: &str, is_switch: bool| {
            self.get(name).inspect(|setting| {
                if !is_switch
                    || !matches!(setting.source, Source::KafkaDefault | Source::InternalTopic)
                {
                    used(*setting);
                }
            })
        };
        let cleanup =
            read("cleanup.policy", false).and_then(|setting| catalog::parse_cleanup(setting.value));
        let mut policy = Policy::new(cleanup.unwrap_or(Cleanup::Nothing));
        let mut is_on = |name: &str| read(name, true).is_some_and(|setting| setting.is_on());
        if policy.cleanup.compacts() {
            policy.cleaner_enabled = is_on("log.cleaner.enable");
        } else {
            policy.tiered = self.internal.is_none()
                && is_on("remote.storage.enable")
                && !is_on("remote.log.copy.disable");
        }
        if !policy.heeds_limits() {
            return policy;
        }
        const SAME_AS_OVERALL: i64 = -2;
        let mut limit = |overall: &str, local: &str| {
            let mut number = |name: &str| read(name, false).and_then(|setting| setting.number());
            let local = policy
                .tiered
                .then(|| number(local))
                .flatten()
                .filter(|local| *local != SAME_AS_OVERALL);
            local.or_else(|| number(overall)).unwrap_or(-1)
        };
        policy
            .with_retention_ms(limit("retention.ms", "local.retention.ms"))
            .with_retention_bytes(limit("retention.bytes", "local.retention.bytes"))
    }
}
