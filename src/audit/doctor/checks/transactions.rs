//! Transactions without a marker, which stop committed-only consumers and the cleaner.

use crate::audit::Severity;
use crate::audit::doctor::dating::Reading;
use crate::audit::doctor::examine::Chart;
use crate::audit::doctor::finding::severity_if;
use crate::audit::doctor::patient::{Patient, size_of};
use crate::audit::doctor::{Cause, Finding, MINUTE, Remedy, shell};
use crate::display::{Safe, Size, Span, Time};
use crate::files::ProducerSnapshot;
use crate::state::{Transaction, TransactionState};
use crate::{BatchHeader, FileKind, FileState, OpenTransaction, Result};

/// The coordinator looks for timed-out transactions every ten seconds, and then writes markers.
const ABORT_TAKES: i64 = MINUTE;

/// Gives the oldest open transaction.
pub fn check(patient: &Patient<'_>, chart: &mut Chart) -> Result<Option<OpenTransaction>> {
    // The damage has been reported, and may hide any marker.
    if !patient.report.problems.is_empty() {
        return Ok(None);
    }
    if !is_worth_searching(patient) {
        chart.transactions_unsearched = true;
        return Ok(None);
    }
    let open = patient.partition.open_transactions()?;
    let Some(oldest) = open.first().copied() else {
        return Ok(None);
    };
    let findings = open.iter().map(|open| finding(patient, open, &oldest));
    chart.findings.extend(findings);
    Ok(Some(oldest))
}

/// A search walks every header since the last producer snapshot, which for a thousand partitions
/// would be most of a disk. So a long walk needs a sign that the partition has transactions.
fn is_worth_searching(patient: &Patient<'_>) -> bool {
    let (partition, listing) = (patient.partition, &patient.partition.listing);
    let snapshot = listing
        .of(FileKind::ProducerSnapshot, FileState::Live)
        .next_back();
    let from = snapshot.map_or(i64::MIN, |name| name.offset);
    let facts = &patient.report.facts;
    let segments = facts.segments.iter().enumerate();
    let uncovered = segments.filter(|(index, _)| facts.upper_bound(*index) > from);
    let in_snapshot = || {
        let snapshot =
            snapshot.and_then(|name| ProducerSnapshot::read(partition.path_of(name)).ok());
        snapshot.is_some_and(|snapshot| {
            (snapshot.producers.iter())
                .any(|it| it.transaction_first_offset.is_some() || it.coordinator_epoch >= 0)
        })
    };
    let in_last_batches = || {
        patient
            .newest_headers()
            .iter()
            .any(BatchHeader::is_transactional)
    };
    let in_coordinator = || {
        let open = &patient.site.transactional_partitions;
        patient
            .name()
            .is_some_and(|name| open.contains(&(name.topic.clone(), name.partition)))
    };
    size_of(uncovered.map(|(_, segment)| segment)) <= patient.ward.scan_allowance
        || patient.is_internal()
        || listing
            .of(FileKind::TransactionIndex, FileState::Live)
            .next()
            .is_some()
        || in_coordinator()
        || in_snapshot()
        || in_last_batches()
}

/// What is known of one open transaction.
struct Case<'a> {
    patient: &'a Patient<'a>,
    open: &'a OpenTransaction,
    coordinated: Option<&'a Transaction>,
    /// The coordinator's entry, if it has this very transaction in hand.
    in_hand: Option<&'a Transaction>,
}

impl Case<'_> {
    fn timeout(&self) -> i64 {
        let longest = || self.patient.site.number("transaction.max.timeout.ms");
        self.in_hand
            .map_or_else(longest, |known| known.timeout_ms.into())
    }

    fn started(&self) -> Option<i64> {
        let stamped = self.open.first_timestamp.or(self.open.last_timestamp);
        let by_records = stamped.and_then(|time| Reading::of(time, self.patient.now).time());
        let by_coordinator = self.in_hand.and_then(|known| known.started_at);
        by_coordinator.or(by_records).or(self.segment_written())
    }

    /// When the segment of its first record was last written.
    fn segment_written(&self) -> Option<i64> {
        let mut segments = self.patient.segments().iter();
        let holder = segments.rfind(|segment| segment.base_offset <= self.open.first_offset);
        holder?.modified
    }

    fn is_overdue(&self) -> bool {
        let (patient, allowed) = (self.patient, self.timeout().saturating_add(ABORT_TAKES));
        let is_old =
            |time: Option<i64>| time.is_some_and(|time| patient.site.since(time) > allowed);
        // A producer that is replaying old data has old timestamps in a fresh transaction.
        let may_be_replay = patient.ward.running
            && self.in_hand.is_none()
            && !patient.is_internal()
            && !is_old(self.segment_written())
            && (is_old(patient.newest_record()) || !is_old(self.open.last_timestamp));
        is_old(self.started()) && !may_be_replay
    }

    fn coordinator_in_words(&self) -> String {
        match self.coordinated {
            Some(known) => format!(
                "Its coordinator has transactional.id \"{}\" in state {}.",
                Safe(&known.id),
                known.state
            ),
            None => "Its coordinator's log does not show it, or is on another broker.".to_owned(),
        }
    }

    fn remedies(&self) -> Vec<Remedy> {
        let Some(name) = self.patient.name() else {
            return Vec::new();
        };
        let confirm = Remedy::command(
            "With the brokers running, ask whether it hangs.",
            shell::find_hanging(name),
        );
        let offset = self.open.first_offset;
        let abort = self.in_hand.is_none().then(|| {
            let action = format!("Only if that lists start offset {offset}, abort it.");
            Remedy::command(action, shell::abort(name, offset))
                .discarding("That transaction's uncommitted records in this partition.")
        });
        [confirm].into_iter().chain(abort).collect()
    }
}

fn finding(patient: &Patient<'_>, open: &OpenTransaction, oldest: &OpenTransaction) -> Finding {
    let mut known = patient.site.transactions.transactions.iter();
    let coordinated = known.find(|known| known.producer_id == open.producer_id);
    let in_hand = coordinated.filter(|known| {
        let names_it = |(topic, partition): &(String, i32)| {
            (patient.name())
                .is_some_and(|name| name.topic == *topic && name.partition == *partition)
        };
        // Ending a transaction can raise the epoch.
        known.partitions.iter().any(names_it)
            && (known.producer_epoch == open.producer_epoch
                || known.state != TransactionState::Ongoing)
    });
    let case = Case {
        patient,
        open,
        coordinated,
        in_hand,
    };
    let (offset, overdue, started) = (open.first_offset, case.is_overdue(), case.started());
    let facts = &patient.report.facts;
    // A running broker's high watermark is ahead of its checkpoint.
    let replicated = match patient.ward.running {
        true => i64::MAX,
        false => facts.high_watermark,
    };
    let last_stable_offset = (oldest.first_offset.min(replicated)).max(facts.log_start_offset);
    let closed = patient.closed_segments().iter().enumerate();
    let blocked = closed.filter(|(index, _)| {
        patient.policy.cleanup.compacts() && facts.upper_bound(*index) > offset
    });
    let blocked_bytes = size_of(blocked.map(|(_, segment)| segment));
    let age_ms = started.map(|time| patient.site.since(time));
    let message = format!(
        "Producer {} (epoch {}) has had a transaction open at offset {offset}{}{}. Committed-only \
         consumers stop at {last_stable_offset}.",
        open.producer_id,
        open.producer_epoch,
        age_ms
            .map(|age| format!(" for {}", Span(age)))
            .unwrap_or_default(),
        if overdue { ", past its timeout" } else { "" },
    );
    let cause = Cause::OpenTransaction {
        producer_id: open.producer_id,
        producer_epoch: open.producer_epoch,
        offset,
        transactional_id: coordinated.map(|known| known.id.clone()),
        age_ms,
        last_stable_offset,
        blocked_bytes,
    };
    let blocks = (blocked_bytes > 0).then(|| {
        format!(
            "The cleaner cannot compact the {} from there on.",
            Size(blocked_bytes)
        )
    });
    let finding = Finding::of(
        cause,
        severity_if(overdue, Severity::Warning),
        patient.path(),
        message,
    )
    .stake(blocked_bytes, 0)
    .evidence([case.coordinator_in_words()])
    .evidence(blocks);
    let deadline = started.map(|time| time.saturating_add(case.timeout()));
    match (overdue, in_hand.is_some()) {
        (false, _) => {
            let deadline = deadline.filter(|time| *time > patient.now);
            let by = deadline
                .map(|time| format!(" by {}", Time(time)))
                .unwrap_or_default();
            finding.clears(
                deadline,
                format!("Its producer ends it, or else its coordinator aborts it{by}."),
            )
        }
        (true, true) => finding
            .clears(
                None,
                "Its coordinator ends it once that broker and this partition are online.",
            )
            .remedies(case.remedies()),
        (true, false) => finding
            .outlook(
                None,
                None,
                "If its coordinator has forgotten it, it stays open for good.",
            )
            .remedies(case.remedies()),
    }
}
