//! Timestamps in the future, which stop retention at their segment.

use super::culprit::Culprit;
use super::expiry::Expired;
use crate::audit::Severity;
use crate::audit::doctor::dating::Reading;
use crate::audit::doctor::finding::severity_if;
use crate::audit::doctor::patient::{Patient, size_of};
use crate::audit::doctor::{Cause, DAY, Finding, Remedy, shell};
use crate::display::{Count, Size, Span, Time};
use crate::retention::{CLOCK_ALLOWANCE_MS, Cleanup, SegmentFacts, is_future};

const NEWEST_BATCHES: usize = 3;

/// The segments with a future timestamp that the next check keeps.
struct Blockage<'a> {
    patient: &'a Patient<'a>,
    first: &'a SegmentFacts,
    last: &'a SegmentFacts,
    /// The place of `first` in the log.
    index: usize,
    affected: usize,
    culprit: Culprit,
    expired: Expired,
}

/// Corrects `held_bytes` by the records that it has read.
pub fn check(patient: &Patient<'_>, held_bytes: &mut u64) -> Option<Finding> {
    let blockage = Blockage::of(patient)?;
    *held_bytes = blockage.held_bytes();
    Some(blockage.finding())
}

impl<'a> Blockage<'a> {
    fn of(patient: &'a Patient<'a>) -> Option<Self> {
        let segments = patient.report.segments().enumerate();
        let mut pinned = segments
            .filter(|(_, (segment, verdict))| {
                !verdict.fate.is_eligible() && patient.is_future(segment)
            })
            .map(|(index, (segment, _))| (index, segment));
        let (index, first) = pinned.next()?;
        let (affected, last) = pinned.fold((1, first), |(seen, _), (_, last)| (seen + 1, last));
        Some(Self {
            culprit: first_culprit(patient, first).unwrap_or(Culprit::somewhere_in(first)),
            expired: match patient.policy.time_limit() {
                Some(_) => Expired::of(patient, usize::MAX),
                None => Expired::default(),
            },
            patient,
            first,
            last,
            index,
            affected,
        })
    }

    /// The segments from the blocker on that have really expired.
    fn held(&self) -> impl Iterator<Item = &SegmentFacts> {
        let segments = self.patient.segments().iter().enumerate().skip(self.index);
        let held = segments.filter(|(index, segment)| {
            *index < self.expired.segments
                || (!self.patient.is_future(segment) && self.patient.is_really_expired(segment))
                || (self.patient.policy.tiered && self.patient.is_really_expired(segment))
        });
        held.map(|(_, segment)| segment)
    }

    fn held_bytes(&self) -> u64 {
        size_of(self.held())
    }

    /// Whether the newest batches are bad too, or a bad one is less than a day old.
    fn is_ongoing(&self) -> bool {
        let Patient { now, site, .. } = *self.patient;
        let recent = |time: Option<i64>| time.is_some_and(|time| site.since(time) < DAY);
        let in_last_batches = || {
            let mut newest = self
                .patient
                .newest_headers()
                .iter()
                .rev()
                .take(NEWEST_BATCHES);
            newest.any(|header| is_future(header.max_timestamp, now))
        };
        match Reading::of(self.last.largest_timestamp, now).time() {
            Some(time) => recent(Some(time)),
            None => recent(self.last.modified) && in_last_batches(),
        }
    }

    /// The offset to delete up to, or why there is none.
    fn deletion(&self) -> Result<i64, String> {
        let patient = self.patient;
        let facts = &patient.report.facts;
        let remote = patient.settings.get("remote.storage.enable");
        if remote.is_some_and(|setting| setting.is_on()) {
            return Err("Do not use delete-records: it would delete remote copies too.".into());
        }
        if patient.is_internal() || patient.policy.cleanup == Cleanup::Nothing {
            return Err("Kafka refuses delete-records for this topic.".into());
        }
        if patient.is_assumed("retention.ms") {
            let flag = match patient.site.broker.metadata() {
                Some(_) => "--config with the broker's server.properties",
                None => "--describe with saved output of kafka-configs.sh --describe --all",
            };
            return Err(format!(
                "No offset to delete up to is given, since retention.ms is only assumed. Run again \
                 with --set retention.ms=MILLISECONDS, or {flag}."
            ));
        }
        let last = self.expired.segments.checked_sub(1);
        let before = last
            .filter(|last| *last >= self.index)
            .map(|last| facts.upper_bound(last));
        match before {
            Some(_) if patient.name().is_none() => {
                Err("The directory's name does not show its topic and partition.".into())
            }
            Some(before) if before > facts.log_start_offset => Ok(before),
            Some(_) => Err("Its records are deleted already; it goes once it has rolled.".into()),
            None => Err(format!(
                "Delete nothing yet: not every record up to the end of segment {} is known to be \
                 replicated and past retention. Run the doctor again once that is so.",
                self.first.base_offset
            )),
        }
    }

    /// What deleting the expired records frees. The active segment stays until it rolls.
    fn freed(&self) -> &[SegmentFacts] {
        let closed = self.patient.closed_segments();
        let end = self.expired.segments.min(closed.len());
        closed.get(self.index..end).unwrap_or_default()
    }

    fn finding(&self) -> Finding {
        let (patient, culprit) = (self.patient, self.culprit);
        let (unit, true_time) = culprit.in_unit(patient.now);
        let (held_bytes, ongoing) = (self.held_bytes(), self.is_ongoing());
        let limited = patient.policy.time_limit().is_some();
        let deletion = limited.then(|| self.deletion());
        let delete_before_offset = deletion.clone().and_then(Result::ok);
        let dated = patient.real_date(self.first);
        let blocks_from = dated.and_then(|time| patient.expiry_of(time));
        let cause = Cause::FutureTimestamp {
            segment: self.first.base_offset,
            offset: culprit.offset,
            timestamp: culprit.timestamp,
            producer_id: culprit.producer_id,
            unit,
            true_time,
            segments_affected: self.affected,
            ongoing,
            held_bytes,
            blocks_from,
            delete_before_offset,
            assumed: patient.assumed(),
        };
        let severity = match limited {
            true => severity_if(held_bytes > 0, Severity::Error),
            false => Severity::Info,
        };
        let at_stake = match (limited, held_bytes) {
            (true, 0) => size_of(patient.segments().iter().skip(self.index)),
            _ => held_bytes,
        };
        let reclaimable = delete_before_offset.map_or(0, |_| size_of(self.freed()));
        let finding = Finding::of(cause, severity, patient.path(), self.message(blocks_from))
            .stake(at_stake, reclaimable)
            .evidence([culprit.in_words(patient.now), self.extent(ongoing)])
            .evidence(self.caveats())
            .remedies(self.guard())
            .remedies(deletion.map(|deletion| self.relief(deletion)));
        self.with_outlook(finding)
    }

    fn message(&self, blocks_from: Option<i64>) -> String {
        let patient = self.patient;
        let what = match self.culprit.in_unit(patient.now).0 {
            Some(unit) => format!("{unit} as milliseconds"),
            None => {
                let ahead = Span(self.culprit.timestamp.saturating_sub(patient.now));
                format!("a timestamp {ahead} ahead")
            }
        };
        let (sender, segment) = (self.culprit.sender(), self.first.base_offset);
        let local = if patient.policy.tiered { "local " } else { "" };
        let retention = format!("{local}retention of {}", patient.retention_in_words());
        let effect = match (patient.policy.time_limit(), self.held_bytes(), blocks_from) {
            (None, ..) => "The topic has no limit on age, so nothing is held.".to_owned(),
            (_, 0, Some(time)) if time > patient.now => format!(
                "From {} segment {segment} will block the {retention}.",
                Time(time)
            ),
            (_, 0, _) => format!("Segment {segment} will block the {retention}."),
            (_, held, _) => format!(
                "Segment {segment} cannot expire, so {} is held past the {retention}.",
                Size(held)
            ),
        };
        format!("{sender} sent {what}. {effect}")
    }

    fn extent(&self, ongoing: bool) -> String {
        let latest = Reading::of(self.last.largest_timestamp, self.patient.now).time();
        let state = match (ongoing, latest) {
            (true, _) => "It is still going on.".to_owned(),
            (false, Some(time)) => {
                format!("The last came {} ago.", Span(self.patient.site.since(time)))
            }
            (false, None) => "It seems to have stopped.".to_owned(),
        };
        let affected = Count(self.affected, "segment");
        format!("Such records are in {affected}. {state}")
    }

    fn caveats(&self) -> impl Iterator<Item = String> {
        let patient = self.patient;
        let tiered = patient.policy.tiered.then_some(
            "Brokers with the fix KAFKA-20609 judge such a segment by its modification time, and are \
             not blocked. The files do not show which segments have been uploaded.",
        );
        let active = patient.segments().last().filter(|last| *last == self.last);
        let first_batch = active.and_then(|active| patient.first_header(active));
        let never_rolls = first_batch
            .filter(|header| is_future(header.max_timestamp, patient.now))
            .map(|_| "The active segment starts with one, so right timestamps never roll it by time.");
        let witness = patient.site.witness.as_ref();
        let as_of = witness
            .and_then(|witness| witness.unproven_after())
            .map(|end| {
                format!(
                    "Settings are as of {}, where the metadata log ends.",
                    Time(end)
                )
            });
        let fixed = tiered.into_iter().chain(never_rolls);
        fixed.map(str::to_owned).chain(as_of)
    }

    fn with_outlook(&self, finding: Finding) -> Finding {
        let patient = self.patient;
        let Some(free_at) = patient.expiry_of(self.first.largest_timestamp) else {
            return finding.stays("");
        };
        let by_size = patient.policy.size_limit().map(|limit| {
            let limit = Size(limit);
            format!(", or once the segments after it reach retention.bytes ({limit})")
        });
        let wait = free_at.saturating_sub(patient.now);
        let clears = wait < 365 * DAY || by_size.is_some();
        let text = format!(
            "The segment frees itself in {}{}. Lowering retention.ms does not help.",
            Span(wait),
            by_size.unwrap_or_default()
        );
        finding.outlook(Some(clears), Some(free_at), text)
    }

    fn guard(&self) -> Option<Remedy> {
        let patient = self.patient;
        if patient.is_internal() {
            return Some(Remedy::advice("Check the brokers' clocks."));
        }
        let is = |name: &str, test: &dyn Fn(&str) -> bool| {
            let setting = patient.settings.get(name);
            setting.is_some_and(|setting| {
                // The default differs between Kafka 3 and 4.
                setting.source != crate::retention::Source::KafkaDefault && test(setting.value)
            })
        };
        let guarded = is("message.timestamp.type", &|kind| kind == "LogAppendTime")
            || is("message.timestamp.after.max.ms", &|most| {
                most.parse()
                    .is_ok_and(|most: i64| most <= CLOCK_ALLOWANCE_MS)
            });
        let setting = format!("message.timestamp.after.max.ms={CLOCK_ALLOWANCE_MS}");
        let topic = patient.topic().filter(|_| !guarded)?;
        Some(Remedy::command(
            "Fix the producer, and have the broker refuse such records (Kafka 3.6 and later). To \
             accept them with the broker's time instead, set message.timestamp.type=LogAppendTime.",
            shell::set_on_topic(topic, &setting),
        ))
    }

    fn relief(&self, deletion: Result<i64, String>) -> Remedy {
        let patient = self.patient;
        let (before, name) = match (deletion, patient.name()) {
            (Ok(before), Some(name)) => (before, name),
            (Err(why), _) if patient.policy.tiered => {
                return Remedy::advice(format!(
                    "Set local.retention.bytes for a while: it ignores timestamps, and removes only \
                     segments that have been uploaded. {why}"
                ));
            }
            (why, _) => return Remedy::advice(why.err().unwrap_or_default()),
        };
        let active_too = self.expired.segments == patient.segments().len();
        let later = active_too.then_some(", and the active segment once it rolls");
        let refused = (patient.is_assumed("cleanup.policy"))
            .then_some(" Kafka refuses this if cleanup.policy is compact alone.");
        let action = format!(
            "Delete what has really expired. That frees {} at the next retention check{}.{}",
            Size(size_of(self.freed())),
            later.unwrap_or_default(),
            refused.unwrap_or_default()
        );
        let newest = self
            .expired
            .newest
            .map(|time| format!(" The newest is {} old.", Span(patient.site.since(time))));
        let neighbours = self.expired.by_neighbours.then_some(
            " A record with no usable date counts as no newer than the next in its segment.",
        );
        Remedy::command(action, shell::delete_records(name, before)).discarding(format!(
            "Offsets {} to {} on every replica.{}{}",
            patient.report.facts.log_start_offset,
            before - 1,
            newest.unwrap_or_default(),
            neighbours.unwrap_or_default()
        ))
    }
}

fn first_culprit(patient: &Patient<'_>, segment: &SegmentFacts) -> Option<Culprit> {
    let (log, now) = (patient.open(segment).ok()?, patient.now);
    let found = log
        .find_time(now.saturating_add(CLOCK_ALLOWANCE_MS + 1))
        .ok()
        .flatten();
    let from = found.map_or(segment.base_offset, |found| found.offset);
    Culprit::find(&log, from, |timestamp| is_future(timestamp, now))
}
