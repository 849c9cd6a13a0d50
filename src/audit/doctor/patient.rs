//! One partition under examination.

use std::cell::OnceCell;
use std::path::Path;

use super::dating::{self, Reading};
use super::site::{Site, Ward};
use super::{Mark, Stretch};
use crate::display::Span;
use crate::retention::{
    Fate, KeepReason, Policy, RetentionReport, Rule, SegmentFacts, Setting, Settings, Verdict,
    expiry, has_expired, is_future,
};
use crate::state::Replicas;
use crate::{BatchHeader, Error, ErrorKind, KafkaId, Partition, PartitionName, Result, Segment};

pub(super) struct Patient<'a> {
    pub ward: &'a Ward<'a>,
    pub site: &'a Site<'a>,
    pub now: i64,
    pub partition: &'a Partition,
    pub topic_id: Option<KafkaId>,
    /// Why `partition.metadata` could not be read.
    pub id_error: Option<Error>,
    pub settings: Settings,
    pub policy: Policy,
    pub report: RetentionReport,
    newest_headers: OnceCell<Vec<BatchHeader>>,
}

impl<'a> Patient<'a> {
    pub fn admit(ward: &'a Ward<'a>, partition: &'a Partition) -> Result<Self> {
        let site = ward.site;
        let name = partition.name();
        let needs_id = site.broker.metadata().is_some()
            || !site.broker.described().topics.is_empty()
            || name.is_some_and(|name| name.state != crate::PartitionState::Live);
        let (topic_id, id_error) = match needs_id.then(|| partition.topic_id()).transpose() {
            Ok(id) => (id.flatten(), None),
            Err(error) => (None, Some(error)),
        };
        let settings = site
            .broker
            .settings(name.map_or("", |name| &name.topic), topic_id)?;
        let policy = settings.policy();
        Ok(Self {
            report: partition.retention_eligible(&policy, site.now)?,
            newest_headers: OnceCell::new(),
            now: site.now,
            ward,
            site,
            partition,
            topic_id,
            id_error,
            settings,
            policy,
        })
    }

    pub fn path(&self) -> &'a Path {
        self.partition.path()
    }

    pub fn name(&self) -> Option<&'a PartitionName> {
        self.partition.name()
    }

    pub fn topic(&self) -> Option<&'a str> {
        self.name().map(|name| name.topic.as_str())
    }

    /// Whether it is one of the topics whose timestamps are the broker's and whose records it guards.
    pub fn is_internal(&self) -> bool {
        matches!(
            self.topic(),
            Some("__consumer_offsets" | "__transaction_state" | "__share_group_state")
        )
    }

    pub fn replicas(&self) -> Option<&'a Replicas> {
        let name = self.name()?;
        let topic = self.site.broker.topic(&name.topic, self.topic_id)?;
        topic.partitions.get(&name.partition)
    }

    pub fn segments(&self) -> &[SegmentFacts] {
        &self.report.facts.segments
    }

    /// Every segment but the active one.
    pub fn closed_segments(&self) -> &[SegmentFacts] {
        self.segments().split_last().map_or(&[], |(_, rest)| rest)
    }

    pub fn open(&self, segment: &SegmentFacts) -> Result<Segment> {
        let file = self.partition.segments_from(segment.base_offset).first();
        self.partition.peek_segment(file.ok_or(ErrorKind::Gone)?)
    }

    /// The header of the first batch, which decides when a segment rolls.
    pub fn first_header(&self, segment: &SegmentFacts) -> Option<BatchHeader> {
        self.open(segment).ok()?.headers().next()?.ok()
    }

    /// The headers of the newest few batches: those from the last entry of the offset index on.
    pub fn newest_headers(&self) -> &[BatchHeader] {
        const READ_WHOLE: u64 = 8 << 10;
        const MOST: usize = 1000;
        let read = || {
            let last = self.segments().iter().rfind(|segment| segment.size > 0)?;
            let log = self.open(last).ok()?;
            let index = (last.size > READ_WHOLE)
                .then(|| log.usable_offset_index())
                .flatten();
            let entry = index.and_then(|index| index.last_written().ok()?);
            let headers = log.headers_at(entry.map_or(0, |entry| entry.position));
            Some(headers.map_while(Result::ok).take(MOST).collect())
        };
        self.newest_headers
            .get_or_init(|| read().unwrap_or_default())
    }

    pub fn number(&self, name: &str) -> i64 {
        let setting = self.settings.get(name);
        setting.as_ref().and_then(Setting::number).unwrap_or(0)
    }

    /// The settings behind the policy that no given file vouches for.
    pub fn assumed(&self) -> Vec<&'static str> {
        let settings = self.settings.in_effect().into_iter();
        let doubted = settings.filter(|setting| self.doubts(setting));
        doubted.map(|setting| setting.name).collect()
    }

    pub fn is_assumed(&self, name: &str) -> bool {
        let setting = self.settings.get(name);
        setting.is_none_or(|setting| self.doubts(&setting))
    }

    fn doubts(&self, setting: &Setting<'_>) -> bool {
        use crate::retention::Source::{InternalTopic, Override};
        let outdated = || {
            let witness = self.site.witness.as_ref();
            witness.is_some_and(|witness| witness.may_be_outdated(self.newest_record()))
        };
        setting.assumed || (!matches!(setting.source, Override | InternalTopic) && outdated())
    }

    /// The limit on age in words, such as `7 days (assumed)`.
    pub fn retention_in_words(&self) -> String {
        let Some(limit) = self.policy.time_limit() else {
            return "unlimited".to_owned();
        };
        let assumed = self
            .assumed()
            .iter()
            .any(|name| name.ends_with("retention.ms"));
        let doubt = if assumed { " (assumed)" } else { "" };
        format!("{}{doubt}", Span(limit.try_into().unwrap_or(i64::MAX)))
    }

    pub fn has_expired(&self, time: i64) -> bool {
        let limit = self.policy.time_limit();
        limit.is_some_and(|limit| has_expired(time, limit, self.now))
    }

    /// The first moment at which something of this date has expired.
    pub fn expiry_of(&self, time: i64) -> Option<i64> {
        expiry(time, self.policy.time_limit()?)
    }

    pub fn real_date(&self, segment: &SegmentFacts) -> Option<i64> {
        dating::estimate(segment, self.now).filter(|_| segment.size > 0)
    }

    /// The newest date that a record itself shows.
    pub fn newest_record(&self) -> Option<i64> {
        let stamps = self.segments().iter().filter_map(dating::stamped);
        stamps
            .filter_map(|timestamp| Reading::of(timestamp, self.now).time())
            .max()
    }

    /// The newest date that a record or a modification time shows.
    pub fn last_write(&self) -> Option<i64> {
        let written = self.segments().iter().filter(|segment| segment.size > 0);
        let modified = written.filter_map(|segment| segment.modified).max();
        modified.max(self.newest_record())
    }

    pub fn is_future(&self, segment: &SegmentFacts) -> bool {
        dating::stamped(segment).is_some_and(|timestamp| is_future(timestamp, self.now))
    }

    pub fn is_ancient(&self, segment: &SegmentFacts) -> bool {
        dating::stamped(segment).is_some_and(|timestamp| dating::is_ancient(timestamp, self.now))
    }

    pub fn is_really_expired(&self, segment: &SegmentFacts) -> bool {
        self.real_date(segment)
            .is_some_and(|time| self.has_expired(time))
    }

    pub fn mark(&self, segment: &SegmentFacts, verdict: &Verdict) -> Mark {
        let by_time = |fate: Fate| fate.rule() == Some(Rule::Time);
        let early = || self.is_ancient(segment) && !self.is_really_expired(segment);
        let Some(kept) = verdict.fate.kept() else {
            let early = by_time(verdict.fate) && early();
            return if early { Mark::AtRisk } else { Mark::Expired };
        };
        let facts = &self.report.facts;
        let holds_watermark = segment.base_offset <= facts.high_watermark;
        match kept.reason {
            KeepReason::HighWatermark if holds_watermark => Mark::Blocking,
            _ if self.policy.time_limit().is_some() && self.is_future(segment) => Mark::Blocking,
            _ if early() || verdict.after_restart.is_some_and(by_time) => Mark::AtRisk,
            KeepReason::HighWatermark => Mark::Held,
            _ if self.is_really_expired(segment) => Mark::Held,
            _ => Mark::Within,
        }
    }

    /// The bytes that are past retention by their estimated dates, and that the next check keeps.
    pub fn held_bytes(&self) -> u64 {
        let held = self.report.segments().filter(|(segment, verdict)| {
            verdict.fate.kept().is_some_and(|kept| {
                kept.reason == KeepReason::HighWatermark || self.is_really_expired(segment)
            })
        });
        size_of(held.map(|(segment, _)| segment))
    }

    pub fn timeline(&self) -> Vec<Stretch> {
        let mut timeline: Vec<Stretch> = Vec::new();
        for (segment, verdict) in self.report.segments() {
            let mark = self.mark(segment, verdict);
            match timeline.last_mut().filter(|last| last.mark == mark) {
                Some(last) => {
                    last.segments += 1;
                    last.bytes = last.bytes.saturating_add(segment.size);
                }
                None => timeline.push(Stretch {
                    mark,
                    base_offset: segment.base_offset,
                    segments: 1,
                    bytes: segment.size,
                }),
            }
        }
        timeline
    }
}

pub(super) fn size_of<'s>(segments: impl IntoIterator<Item = &'s SegmentFacts>) -> u64 {
    let sizes = segments.into_iter().map(|segment| segment.size);
    sizes.fold(0, u64::saturating_add)
}
