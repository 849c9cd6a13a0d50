//! The broker's deletion rule.

use super::{Fate, KeepReason, Kept, LogFacts, Policy, Rule, SegmentFacts, Verdict};

/// How far ahead of the broker's clock Kafka 4 lets a timestamp be by default.
pub(crate) const CLOCK_ALLOWANCE_MS: i64 = 3_600_000;

/// What one retention check at `now`, in epoch milliseconds, does with each segment of `log`.
///
/// As from Kafka 3.0, three passes run in turn: log start offset, size, time. Each goes from the
/// oldest segment, stops at the first that does not qualify, and never passes the high watermark.
pub fn evaluate(log: &LogFacts, policy: &Policy, now: i64) -> Vec<Verdict> {
    let fates = |timestamp: fn(&SegmentFacts) -> i64| {
        Check {
            log,
            policy,
            now,
            timestamp,
        }
        .fates()
    };
    let current = fates(|segment| segment.largest_timestamp);
    let mut restarted = Vec::new();
    if log
        .segments
        .iter()
        .any(|segment| segment.timestamp_after_restart.is_some())
    {
        restarted = fates(|segment| {
            segment
                .timestamp_after_restart
                .unwrap_or(segment.largest_timestamp)
        });
    }
    let verdict = |(index, fate): (usize, Fate)| Verdict {
        fate,
        after_restart: restarted.get(index).copied().filter(|other| *other != fate),
    };
    current.into_iter().enumerate().map(verdict).collect()
}

pub(crate) fn has_expired(timestamp: i64, limit: u64, now: i64) -> bool {
    i128::from(now) - i128::from(timestamp) > i128::from(limit)
}

/// The first moment at which [`has_expired`] holds.
pub(crate) fn expiry(timestamp: i64, limit: u64) -> Option<i64> {
    timestamp.checked_add_unsigned(limit)?.checked_add(1)
}

pub(crate) fn is_future(timestamp: i64, now: i64) -> bool {
    timestamp > now.saturating_add(CLOCK_ALLOWANCE_MS)
}

struct Check<'a> {
    log: &'a LogFacts,
    policy: &'a Policy,
    now: i64,
    timestamp: fn(&SegmentFacts) -> i64,
}

impl Check<'_> {
    fn fates(&self) -> Vec<Fate> {
        let segments = &self.log.segments;
        let idle = match self.log.exempt {
            true => Some(KeepReason::Exempt),
            false => (self.policy.cleanup.compacts() && !self.policy.cleaner_enabled)
                .then_some(KeepReason::CleanerOff),
        };
        if let Some(reason) = idle {
            return vec![
                Fate::Kept(Kept {
                    reason,
                    behind: None,
                    until: None
                });
                segments.len()
            ];
        }
        let mut fates = Vec::with_capacity(segments.len());
        let mut remaining = self.log.size();
        for rule in [Rule::StartOffset, Rule::Size, Rule::Time] {
            while self.may_go(fates.len()) && self.qualifies(rule, fates.len(), remaining) {
                remaining = remaining.saturating_sub(segments[fates.len()].size);
                let awaits_upload = self.policy.tiered && rule != Rule::StartOffset;
                fates.push(if awaits_upload {
                    Fate::DeletedOnceUploaded(rule)
                } else {
                    Fate::Deleted(rule)
                });
            }
        }
        // The kept segments that outlast all before them.
        let mut peaks: Vec<&SegmentFacts> = Vec::new();
        for (index, segment) in segments.iter().enumerate().skip(fates.len()) {
            let outlasting =
                peaks.partition_point(|peak| (self.timestamp)(peak) <= (self.timestamp)(segment));
            fates.push(Fate::Kept(self.kept(
                index,
                &peaks[outlasting..],
                remaining,
            )));
            if outlasting == peaks.len() {
                peaks.push(segment);
            }
            remaining = remaining.saturating_sub(segment.size);
        }
        fates
    }

    /// What holds in every pass.
    fn may_go(&self, index: usize) -> bool {
        index < self.log.segments.len() && !self.is_empty_active(index) && self.is_replicated(index)
    }

    fn is_empty_active(&self, index: usize) -> bool {
        index + 1 == self.log.segments.len() && self.log.segments[index].size == 0
    }

    fn is_replicated(&self, index: usize) -> bool {
        self.log.high_watermark >= self.log.upper_bound(index)
    }

    /// `remaining` is the size of the log from this segment on.
    fn qualifies(&self, rule: Rule, index: usize, remaining: u64) -> bool {
        let segment = &self.log.segments[index];
        match rule {
            Rule::StartOffset => self
                .log
                .segments
                .get(index + 1)
                .is_some_and(|next| next.base_offset <= self.log.log_start_offset),
            Rule::Size => self
                .policy
                .size_limit()
                .is_some_and(|limit| remaining.saturating_sub(segment.size) >= limit),
            Rule::Time => self
                .policy
                .time_limit()
                .is_some_and(|limit| has_expired((self.timestamp)(segment), limit, self.now)),
        }
    }

    /// `holders` are older segments that outlast this one, the longest-lived last.
    fn kept(&self, index: usize, holders: &[&SegmentFacts], remaining: u64) -> Kept {
        let segment = &self.log.segments[index];
        let qualifies = |rule: Rule| self.qualifies(rule, index, remaining);
        let reason = if self.is_empty_active(index) {
            KeepReason::EmptyActive
        } else if !self.is_replicated(index)
            && [Rule::StartOffset, Rule::Size, Rule::Time]
                .into_iter()
                .any(qualifies)
        {
            KeepReason::HighWatermark
        } else if !self.policy.heeds_limits() {
            KeepReason::NoDeletePolicy
        } else if self.policy.time_limit().is_none() {
            KeepReason::NoTimeLimit
        } else if qualifies(Rule::Time) {
            KeepReason::Blocked
        } else if is_future((self.timestamp)(segment), self.now) {
            KeepReason::FutureTimestamp
        } else {
            KeepReason::WithinRetention
        };
        let by_age = matches!(
            reason,
            KeepReason::Blocked | KeepReason::FutureTimestamp | KeepReason::WithinRetention
        );
        let limit = self.policy.time_limit().filter(|_| by_age);
        let latest = (self.timestamp)(holders.last().unwrap_or(&segment));
        Kept {
            reason,
            behind: limit.and(holders.first()).map(|holder| holder.base_offset),
            until: limit.and_then(|limit| expiry(latest, limit)),
        }
    }
}
