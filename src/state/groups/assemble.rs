//! The live records of `__consumer_offsets` put together into groups.

use std::collections::{BTreeMap, BTreeSet};

use super::held::Pending;
use super::latest::Latest;
use super::model::{Assignment, CommittedOffset, Expiry, Group, GroupKind, Member, PendingCommit};
use super::row::{Address, Key, Row, Stored, Written};
use crate::format::present;
use crate::state::layout::groups::{ClassicGroup, Commit, CommitKey, GroupRecord, Topology};
use crate::state::layout::{Reader, Text, Uuid};

/// The groups of one partition, with expiry under `offsets.retention.minutes` given in ms.
pub(super) fn assemble(latest: &Latest, retention_ms: i64) -> Vec<Group> {
    let group = |(id, rows, written): (&[u8], Vec<(&Key, &Row)>, Written)| {
        let mut draft = Draft {
            written,
            ..Draft::default()
        };
        let mut live: Vec<(Key, &Stored, bool)> = Vec::new();
        for (first, row) in rows {
            let address = Address::of(first);
            for held in row.pending() {
                draft.add_pending(&address.key_at(held.column), held);
            }
            live.extend(row.latest.iter().map(|(column, stored)| {
                let is_held = row.held.as_ref().is_some_and(|held| held.has(column));
                (address.key_at(column), stored, is_held)
            }));
        }
        live.sort_by_cached_key(|(_, stored, _)| stored.offset);
        for (key, stored, is_held) in &live {
            match reread(key, stored) {
                Some(GroupRecord::Commit(key, Some(commit))) => {
                    draft.commits.push((key, commit, *is_held))
                }
                Some(record) => draft.add(record),
                None => {}
            }
        }
        draft.finish(Text(id).owned(), retention_ms, latest.new_coordinator)
    };
    latest.table.groups().map(group).collect()
}

#[derive(Default)]
struct Draft<'a> {
    kind: GroupKind,
    protocol_type: Option<String>,
    protocol: Option<String>,
    state_changed_at: Option<i64>,
    members: Vec<Member>,
    assignments: BTreeMap<String, Vec<Assignment>>,
    topic_names: foldhash::HashMap<Uuid, Text<'a>>,
    topics: BTreeSet<String>,
    /// Whether the group may read more than `topics`.
    topics_unknown: bool,
    regexes: BTreeSet<&'a [u8]>,
    resolved_regexes: BTreeSet<&'a [u8]>,
    has_topology: bool,
    commits: Vec<(CommitKey<'a>, Commit<'a>, bool)>,
    pending: Vec<PendingCommit>,
    written: Written,
}

/// Only records that could be read were stored.
fn reread<'a>(key: &'a [u8], stored: &'a Stored) -> Option<GroupRecord<'a>> {
    GroupRecord::read(Some(key), Some(&mut Reader::new(&stored.value))).ok()
}

impl<'a> Draft<'a> {
    fn add_pending(&mut self, key: &[u8], held: &Pending) {
        if let Some(GroupRecord::Commit(key, Some(commit))) = reread(key, &held.commit) {
            self.pending.push(PendingCommit {
                topic: key.topic.owned(),
                partition: key.partition,
                offset: commit.offset,
                committed_at: commit.commit_timestamp,
                producer_id: held.producer,
            });
        }
    }

    fn add(&mut self, record: GroupRecord<'a>) {
        match record {
            GroupRecord::ClassicGroup(_, Some(group)) => self.add_classic(&group),
            GroupRecord::ConsumerGroup(..) => self.kind = GroupKind::Consumer,
            GroupRecord::ShareGroup(..) => self.kind = GroupKind::Share,
            GroupRecord::StreamsGroup(..) => self.kind = GroupKind::Streams,
            GroupRecord::ConsumerMember(key, Some(member)) => {
                self.kind = GroupKind::Consumer;
                self.add_member(
                    key.member_id,
                    member.instance_id,
                    member.client_id,
                    member.client_host,
                );
                self.subscribe(member.subscribed_topic_names);
                self.regexes.extend(
                    member
                        .subscribed_topic_regex
                        .map(|regex| regex.0)
                        .filter(|regex| !regex.is_empty()),
                );
            }
            GroupRecord::ShareMember(key, Some(member)) => {
                self.kind = GroupKind::Share;
                self.add_member(key.member_id, None, member.client_id, member.client_host);
                self.subscribe(member.subscribed_topic_names);
            }
            GroupRecord::StreamsMember(key, Some(member)) => {
                self.kind = GroupKind::Streams;
                self.add_member(
                    key.member_id,
                    member.instance_id,
                    member.client_id,
                    member.client_host,
                );
            }
            GroupRecord::ResolvedRegex(key, Some(resolved)) => {
                self.resolved_regexes.insert(key.regular_expression.0);
                self.subscribe(resolved.topics);
            }
            GroupRecord::ConsumerAssignment(key, Some(current)) => {
                let topics = current.assigned_partitions.into_iter();
                self.assign(key.member_id, topics.map(|it| (it.topic_id, it.partitions)));
            }
            GroupRecord::ShareAssignment(key, Some(current)) => {
                let topics = current.assigned_partitions.into_iter();
                self.assign(key.member_id, topics.map(|it| (it.topic_id, it.partitions)));
            }
            GroupRecord::ConsumerTopics(_, Some(known)) => {
                self.topic_names.extend(
                    known
                        .topics
                        .iter()
                        .map(|topic| (topic.topic_id, topic.topic_name)),
                );
            }
            GroupRecord::Topology(_, Some(topology)) => self.add_topology(topology),
            _ => {}
        }
    }

    fn add_classic(&mut self, group: &ClassicGroup<'a>) {
        self.protocol_type = Some(group.protocol_type.0.owned()).filter(|name| !name.is_empty());
        self.kind = if self.protocol_type.is_some() {
            GroupKind::Classic
        } else {
            GroupKind::Standalone
        };
        self.protocol = group.protocol.map(|name| name.owned());
        self.state_changed_at = present(group.current_state_timestamp);
        let is_consumer = group.protocol_type.is_consumer();
        for member in &group.members {
            self.add_member(
                member.member_id,
                member.group_instance_id,
                member.client_id,
                member.client_host,
            );
            match member
                .subscription
                .first_fields()
                .filter(|_| is_consumer && group.protocol.is_some())
            {
                Some(subscription) => self.subscribe(subscription.topics),
                None => self.topics_unknown = true,
            }
            if let Some(assignment) = member.assignment.first_fields().filter(|_| is_consumer) {
                let by_name = assignment
                    .assigned_partitions
                    .into_iter()
                    .map(|it| Assignment {
                        topic: Some(it.topic.owned()),
                        topic_id: None,
                        partitions: it.partitions,
                    });
                self.assignments
                    .insert(member.member_id.owned(), by_name.collect());
            }
        }
    }

    fn add_topology(&mut self, topology: Topology<'a>) {
        self.has_topology = true;
        for part in topology.subtopologies {
            self.topics_unknown |= !part.source_topic_regex.is_empty();
            self.subscribe(part.source_topics);
            self.subscribe(
                part.repartition_source_topics
                    .iter()
                    .map(|topic| topic.name),
            );
        }
    }

    fn add_member(
        &mut self,
        id: Text<'_>,
        instance_id: Option<Text<'_>>,
        client_id: Text<'_>,
        host: Text<'_>,
    ) {
        self.members.push(Member {
            id: id.owned(),
            instance_id: instance_id.map(|id| id.owned()),
            client_id: client_id.owned(),
            host: host.owned(),
            assignment: Vec::new(),
        });
    }

    fn subscribe(&mut self, topics: impl IntoIterator<Item = Text<'a>>) {
        self.topics
            .extend(topics.into_iter().map(|topic| topic.owned()));
    }

    fn assign(&mut self, member: Text<'_>, partitions: impl Iterator<Item = (Uuid, Vec<i32>)>) {
        let by_id = partitions.map(|(id, partitions)| Assignment {
            topic: None,
            topic_id: Some(id.id()),
            partitions,
        });
        self.assignments.insert(member.owned(), by_id.collect());
    }

    fn take_subscription(&mut self) -> Option<BTreeSet<String>> {
        if self.members.is_empty() {
            return Some(BTreeSet::new());
        }
        let lacks_topology = self.kind == GroupKind::Streams && !self.has_topology;
        let unknown = self.topics_unknown
            || lacks_topology
            || !self.regexes.is_subset(&self.resolved_regexes);
        (!unknown).then(|| std::mem::take(&mut self.topics))
    }

    fn take_members(&mut self) -> Vec<Member> {
        let names: BTreeMap<_, _> = self
            .topic_names
            .iter()
            .map(|(id, name)| (id.id(), name))
            .collect();
        for member in &mut self.members {
            member.assignment = self.assignments.remove(&member.id).unwrap_or_default();
            for assignment in &mut member.assignment {
                if let Some(name) = assignment.topic_id.and_then(|id| names.get(&id)) {
                    assignment.topic = Some(name.owned());
                }
            }
        }
        self.members.sort_by(|a, b| a.id.cmp(&b.id));
        std::mem::take(&mut self.members)
    }

    fn finish(mut self, id: String, retention_ms: i64, pending_protects: bool) -> Group {
        let subscription = self.take_subscription();
        let members = self.take_members();
        let is_empty_classic = members.is_empty() && self.kind == GroupKind::Classic;
        let mut group = Group {
            id,
            kind: self.kind,
            protocol_type: self.protocol_type,
            protocol: self.protocol,
            empty_since: self.state_changed_at.filter(|_| is_empty_classic),
            members,
            subscription,
            offsets: Vec::new(),
            pending: self.pending,
            partition: 0,
            complete: true,
            records: self.written.records,
            bytes: self.written.bytes,
        };
        for (key, commit, has_pending) in &self.commits {
            let offset = committed_offset(
                &group,
                key,
                commit,
                retention_ms,
                pending_protects && *has_pending,
            );
            group.offsets.push(offset);
        }
        group
            .offsets
            .sort_by(|a, b| (&a.topic, a.partition).cmp(&(&b.topic, b.partition)));
        group
            .pending
            .sort_by(|a, b| (&a.topic, a.partition).cmp(&(&b.topic, b.partition)));
        group
    }
}

fn committed_offset(
    group: &Group,
    key: &CommitKey<'_>,
    commit: &Commit<'_>,
    retention_ms: i64,
    held: bool,
) -> CommittedOffset {
    let topic = key.topic.owned();
    let subscribed = group
        .subscription
        .as_ref()
        .map(|topics| topics.contains(&topic));
    let expiry = match (
        subscribed,
        present(commit.expire_timestamp),
        group.empty_since,
    ) {
        (None, ..) => Expiry::NotWhileLive,
        (Some(true), ..) => Expiry::NotWhileSubscribed,
        _ if held => Expiry::NotWhileTransactionOpen,
        (_, Some(requested), _) => Expiry::Requested(requested),
        (_, None, Some(emptied)) => Expiry::AfterGroupEmptied(emptied.saturating_add(retention_ms)),
        (_, None, None) => {
            Expiry::AfterCommit(commit.commit_timestamp.saturating_add(retention_ms))
        }
    };
    CommittedOffset {
        topic,
        partition: key.partition,
        topic_id: (commit.topic_id != Uuid::default()).then(|| commit.topic_id.id()),
        offset: commit.offset,
        leader_epoch: present(commit.leader_epoch),
        metadata: commit.metadata.owned(),
        committed_at: commit.commit_timestamp,
        abandoned: !group.members.is_empty() && subscribed == Some(false),
        expiry,
        log_end: None,
        lag: None,
    }
}
