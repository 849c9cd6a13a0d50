//! Which files speak for each level of Kafka's settings.

use std::collections::BTreeMap;

use super::{Broker, Supplied};
use crate::retention::{Level, Setting, Settings, Source};
use crate::state::{ClusterMetadata, Topic, TopicSource};
use crate::{KafkaId, Partition, Result};

type Values = BTreeMap<String, String>;

impl Broker {
    /// The topic that a directory with this name and topic id belongs to.
    ///
    /// The id decides wherever both sides have one, so a topic is never taken for its predecessor.
    pub fn topic(&self, name: &str, id: Option<KafkaId>) -> Option<&Topic> {
        self.find_topic(name, id).map(|(topic, _)| topic)
    }

    /// The settings of the topic that a partition belongs to, as [`Self::settings`].
    pub fn settings_of(&self, partition: &Partition) -> Result<Settings> {
        let name = partition.name().map_or("", |name| &name.topic);
        let has_topics = self.metadata.is_some() || !self.described.topics.is_empty();
        // Without an id that can be read the match is by name, which shows as assumed.
        self.settings(
            name,
            has_topics
                .then(|| partition.topic_id().ok().flatten())
                .flatten(),
        )
    }

    /// The settings of [that topic](Self::topic) on this broker, with Kafka's precedence.
    ///
    /// A value is assumed if a level that could change it is not known for sure.
    pub fn settings(&self, name: &str, id: Option<KafkaId>) -> Result<Settings> {
        let settings = self
            .levels
            .iter()
            .cloned()
            .fold(Settings::for_topic(name), Settings::with);
        let Some((topic, source)) = self
            .find_topic(name, id)
            .filter(|(topic, _)| topic.settings_known)
        else {
            return Ok(settings);
        };
        let has_gap = source == TopicSource::MetadataLog
            && !self.metadata().is_some_and(ClusterMetadata::is_complete);
        let certain = !has_gap && (id.is_some() || topic.id.is_none());
        let settings = settings.with(level(Source::Topic, &topic.overrides, certain)?);
        Ok(if topic.effective.is_empty() {
            settings
        } else {
            settings.with(level(Source::Described, &topic.effective, certain)?)
        })
    }

    /// A setting of the whole broker, such as `offsets.retention.minutes`, or its default for topics.
    pub fn setting(&self, name: &str) -> Option<Setting<'_>> {
        self.broker_wide.get(name)
    }

    pub(in crate::state) fn find_topic(
        &self,
        name: &str,
        id: Option<KafkaId>,
    ) -> Option<(&Topic, TopicSource)> {
        let logged = self.metadata().and_then(|metadata| {
            id.map_or_else(|| metadata.topic(name), |id| metadata.topic_by_id(id))
        });
        let described = || {
            self.described
                .topics
                .get(name)
                .filter(|_| !self.is_other_topic(name, id))
        };
        logged
            .map(|topic| (topic, TopicSource::MetadataLog))
            .or_else(|| Some((described()?, TopicSource::SavedOutput)))
    }

    /// Whether the name is known to belong to a topic with another id.
    pub(in crate::state) fn is_other_topic(&self, name: &str, id: Option<KafkaId>) -> bool {
        let current = self
            .metadata()
            .and_then(|metadata| metadata.topic(name))
            .or(self.described.topics.get(name));
        current
            .and_then(|topic| topic.id)
            .zip(id)
            .is_some_and(|(current, id)| current != id)
    }

    pub(super) fn resolve_levels(&mut self, supplied: &Supplied) -> Result<()> {
        let described = self
            .node_id()
            .and_then(|id| self.described.brokers.get(&id));
        let listed_in_full = described.filter(|broker| broker.complete);
        let file = supplied
            .server_properties
            .as_ref()
            .map(|file| &file.settings);
        let nothing = Values::new();
        let (own, defaults, certain) = match self.metadata() {
            Some(metadata) => (
                self.own_settings(metadata, &nothing),
                Some(&metadata.cluster_defaults),
                metadata.is_complete(),
            ),
            None => (
                described.map(|broker| &broker.dynamic),
                self.described.cluster_defaults.as_ref(),
                true,
            ),
        };
        let mut levels = vec![Level::new(
            Source::Override,
            supplied.overrides.iter().cloned(),
        )?];
        for (source, values, certain) in [
            (Source::Broker, own, certain),
            (Source::ClusterDefault, defaults, certain),
            (
                Source::ServerProperties,
                file.or(listed_in_full.map(|broker| &broker.configured)),
                true,
            ),
            (
                Source::KafkaDefault,
                listed_in_full.map(|broker| &broker.built_in),
                true,
            ),
        ] {
            levels.extend(
                values
                    .map(|values| level(source, values, certain))
                    .transpose()?,
            );
        }
        self.broker_wide = levels
            .iter()
            .cloned()
            .fold(Settings::default(), Settings::with);
        self.levels = levels;
        Ok(())
    }

    /// Without a node id they are known only if no broker has any.
    fn own_settings<'a>(
        &self,
        metadata: &'a ClusterMetadata,
        nothing: &'a Values,
    ) -> Option<&'a Values> {
        match self.node_id() {
            Some(id) => Some(metadata.broker_settings.get(&id).unwrap_or(nothing)),
            None => metadata
                .broker_settings
                .values()
                .all(Values::is_empty)
                .then_some(nothing),
        }
    }
}

fn level(source: Source, values: &Values, certain: bool) -> Result<Level> {
    Level::new(source, values).map(|level| if certain { level } else { level.uncertain() })
}
