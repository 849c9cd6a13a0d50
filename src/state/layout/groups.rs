//! The records of `__consumer_offsets`.

use std::marker::PhantomData;

use super::{Blob, Json, Layout, Parsed, Reader, Text, Uuid, Versions, Wire};

coordinator_records! { GroupRecord {
    0 => LegacyCommit(CommitKey<'a>, LegacyCommit<'a>),
    1 => Commit(CommitKey<'a>, Commit<'a>),
    2 => ClassicGroup(ClassicKey<'a>, ClassicGroup<'a>),
    3 => ConsumerGroup(GroupKey<'a>, ConsumerGroup),
    4 => ConsumerTopics(GroupKey<'a>, ConsumerTopics<'a>),
    5 => ConsumerMember(MemberKey<'a>, ConsumerMember<'a>),
    6 => ConsumerTargetEpoch(GroupKey<'a>, TargetEpoch),
    7 => ConsumerTarget(MemberKey<'a>, Target),
    8 => ConsumerAssignment(MemberKey<'a>, ConsumerAssignment),
    10 => ShareMember(MemberKey<'a>, ShareMember<'a>),
    11 => ShareGroup(GroupKey<'a>, ShareGroup),
    12 => ShareTargetEpoch(GroupKey<'a>, TargetEpoch),
    13 => ShareTarget(MemberKey<'a>, Target),
    14 => ShareAssignment(MemberKey<'a>, ShareAssignment),
    15 => ShareTopics(GroupKey<'a>, ShareTopics<'a>),
    16 => ResolvedRegex(RegexKey<'a>, ResolvedRegex<'a>),
    17 => StreamsGroup(GroupKey<'a>, StreamsGroup<'a>),
    19 => StreamsMember(MemberKey<'a>, StreamsMember<'a>),
    20 => StreamsTargetEpoch(GroupKey<'a>, TargetEpoch),
    21 => StreamsTarget(MemberKey<'a>, StreamsTarget<'a>),
    22 => StreamsAssignment(MemberKey<'a>, StreamsAssignment<'a>),
    23 => Topology(GroupKey<'a>, Topology<'a>),
}}

// Keys. Each starts with the group's id.
layouts! {
    CommitKey<'a> [flexible Versions::NEVER] { group: Text<'a>, topic: Text<'a>, partition: i32 }
    ClassicKey<'a> [flexible Versions::NEVER] { group: Text<'a> }
    GroupKey<'a> [flexible Versions::NEVER] { group_id: Text<'a> }
    MemberKey<'a> [flexible Versions::NEVER] { group_id: Text<'a>, member_id: Text<'a> }
    RegexKey<'a> [flexible Versions::NEVER] { group_id: Text<'a>, regular_expression: Text<'a> }
}

// Commits and classic groups.
layouts! {
    LegacyCommit<'a> [flexible Versions::NEVER] { offset: i64, metadata: Text<'a>, commit_timestamp: i64 }
    Commit<'a> [newest 4, flexible 4] {
        offset: i64,
        leader_epoch: i32 [since 3] = -1,
        metadata: Text<'a>,
        commit_timestamp: i64,
        expire_timestamp: i64 [since 1, until 1] = -1,
        topic_id: Uuid [since 4, tag 0],
    }
    ClassicGroup<'a> [newest 4, flexible 4] {
        protocol_type: ProtocolType<'a>,
        generation: i32,
        protocol: Option<Text<'a>>,
        leader: Option<Text<'a>>,
        current_state_timestamp: i64 [since 2] = -1,
        members: Vec<ClassicMember<'a>>,
    }
    ClassicMember<'a> {
        member_id: Text<'a>,
        group_instance_id: Option<Text<'a>> [since 3],
        client_id: Text<'a>,
        client_host: Text<'a>,
        rebalance_timeout: i32 [since 1] = -1,
        session_timeout: i32,
        subscription: Embedded<'a, Subscription<'a>>,
        assignment: Embedded<'a, ClassicAssignment<'a>>,
    }
    Subscription<'a> [newest 3, flexible Versions::NEVER] {
        topics: Vec<Text<'a>>,
        user_data: Option<Blob<'a>>,
        owned_partitions: Vec<PartitionsByName<'a>> [since 1],
        generation_id: i32 [since 2] = -1,
        rack_id: Option<Text<'a>> [since 3],
    }
    ClassicAssignment<'a> [newest 3, flexible Versions::NEVER] {
        assigned_partitions: Vec<PartitionsByName<'a>>,
        user_data: Option<Blob<'a>>,
    }
    PartitionsByName<'a> { topic: Text<'a>, partitions: Vec<i32> }
}

// Consumer groups (KIP-848).
layouts! {
    ConsumerGroup { epoch: i32, metadata_hash: i64 [tag 0] }
    ConsumerTopics<'a> { topics: Vec<ConsumerTopic<'a>> }
    ConsumerTopic<'a> { topic_id: Uuid, topic_name: Text<'a>, num_partitions: i32, partition_metadata: Vec<Racks<'a>> }
    Racks<'a> { partition: i32, racks: Vec<Text<'a>> }
    ConsumerMember<'a> {
        instance_id: Option<Text<'a>>,
        rack_id: Option<Text<'a>>,
        client_id: Text<'a>,
        client_host: Text<'a>,
        subscribed_topic_names: Vec<Text<'a>>,
        subscribed_topic_regex: Option<Text<'a>>,
        rebalance_timeout_ms: i32,
        server_assignor: Option<Text<'a>>,
        classic_member_metadata: Option<ClassicClient<'a>> [tag 0] = Some(ClassicClient::default()),
    }
    ClassicClient<'a> { session_timeout_ms: i32, supported_protocols: Vec<ClassicProtocol<'a>> }
    ClassicProtocol<'a> { name: Text<'a>, metadata: Blob<'a> }
    TargetEpoch { assignment_epoch: i32, assignment_timestamp: i64 [tag 0] }
    Target { topic_partitions: Vec<PartitionsById> }
    PartitionsById { topic_id: Uuid, partitions: Vec<i32> }
    ConsumerAssignment {
        member_epoch: i32,
        previous_member_epoch: i32,
        state: i8,
        assigned_partitions: Vec<PartitionsWithEpochs>,
        partitions_pending_revocation: Vec<PartitionsWithEpochs>,
    }
    PartitionsWithEpochs {
        topic_id: Uuid,
        partitions: Vec<i32>,
        assignment_epochs: Option<Vec<i32>> [tag 0] = Some(Vec::new()),
    }
    ResolvedRegex<'a> { topics: Vec<Text<'a>>, version: i64, timestamp: i64 }
}

// Share groups.
layouts! {
    ShareGroup { epoch: i32, metadata_hash: i64 }
    ShareMember<'a> {
        rack_id: Option<Text<'a>>,
        client_id: Text<'a>,
        client_host: Text<'a>,
        subscribed_topic_names: Vec<Text<'a>>,
    }
    ShareAssignment { member_epoch: i32, previous_member_epoch: i32, state: i8, assigned_partitions: Vec<PartitionsById> }
    ShareTopics<'a> {
        initializing_topics: Vec<SharePartitions<'a>>,
        initialized_topics: Vec<SharePartitions<'a>>,
        deleting_topics: Vec<ShareTopic<'a>>,
    }
    SharePartitions<'a> { topic_id: Uuid, topic_name: Text<'a>, partitions: Vec<i32> }
    ShareTopic<'a> { topic_id: Uuid, topic_name: Text<'a> }
}

// Streams groups.
layouts! {
    StreamsGroup<'a> {
        epoch: i32,
        metadata_hash: i64,
        validated_topology_epoch: i32 [tag 0] = -1,
        last_assignment_configs: Option<Vec<Pair<'a>>> [tag 1] = Some(Vec::new()),
        stored_description_topology_epoch: i32 [tag 2] = -1,
        failed_description_topology_epoch: i32 [tag 3] = -1,
    }
    Pair<'a> { key: Text<'a>, value: Text<'a> }
    StreamsMember<'a> {
        instance_id: Option<Text<'a>>,
        rack_id: Option<Text<'a>>,
        client_id: Text<'a>,
        client_host: Text<'a>,
        rebalance_timeout_ms: i32,
        topology_epoch: i32,
        process_id: Text<'a>,
        user_endpoint: Option<UserEndpoint<'a>>,
        client_tags: Vec<Pair<'a>>,
    }
    UserEndpoint<'a> { host: Text<'a>, port: u16 }
    StreamsTarget<'a> { active_tasks: Vec<Tasks<'a>>, standby_tasks: Vec<Tasks<'a>>, warmup_tasks: Vec<Tasks<'a>> }
    Tasks<'a> { subtopology_id: Text<'a>, partitions: Vec<i32> }
    StreamsAssignment<'a> {
        member_epoch: i32,
        previous_member_epoch: i32,
        state: i8,
        active_tasks: Vec<TasksWithEpochs<'a>>,
        standby_tasks: Vec<TasksWithEpochs<'a>>,
        warmup_tasks: Vec<TasksWithEpochs<'a>>,
        active_tasks_pending_revocation: Vec<TasksWithEpochs<'a>>,
        standby_tasks_pending_revocation: Vec<TasksWithEpochs<'a>>,
        warmup_tasks_pending_revocation: Vec<TasksWithEpochs<'a>>,
    }
    TasksWithEpochs<'a> {
        subtopology_id: Text<'a>,
        partitions: Vec<i32>,
        assignment_epochs: Option<Vec<i32>> [tag 0] = Some(Vec::new()),
    }
    Topology<'a> { epoch: i32, subtopologies: Vec<Subtopology<'a>> }
    Subtopology<'a> {
        subtopology_id: Text<'a>,
        source_topics: Vec<Text<'a>>,
        source_topic_regex: Vec<Text<'a>>,
        state_changelog_topics: Vec<StreamsTopic<'a>>,
        repartition_sink_topics: Vec<Text<'a>>,
        repartition_source_topics: Vec<StreamsTopic<'a>>,
        copartition_groups: Vec<Copartitioned>,
    }
    StreamsTopic<'a> { name: Text<'a>, partitions: i32, replication_factor: i16, topic_configs: Vec<Pair<'a>> }
    Copartitioned { source_topics: Vec<i16>, source_topic_regex: Vec<i16>, repartition_source_topics: Vec<i16> }
}

/// A classic group's protocol type, which decides what its members' [`Embedded`] bytes mean.
#[derive(Default, PartialEq)]
pub(in crate::state) struct ProtocolType<'a>(pub Text<'a>);

impl ProtocolType<'_> {
    pub fn is_consumer(&self) -> bool {
        self.0.0 == b"consumer"
    }
}

impl<'a> Wire<'a> for ProtocolType<'a> {
    fn read(reader: &mut Reader<'a>, field: &str) -> Parsed<Self> {
        Text::read(reader, field).map(Self)
    }

    fn write(&self, json: &mut Json<'_>) {
        json.consumer_protocol = self.is_consumer();
        self.0.write(json);
    }
}

/// Bytes from a client, which under the consumer protocol hold a version and an `L`.
#[derive(Default, PartialEq)]
pub(in crate::state) struct Embedded<'a, L>(Blob<'a>, PhantomData<L>);

impl<'a, L: Layout<'a>> Embedded<'a, L> {
    fn split_version(&self) -> Option<(i16, Reader<'a>)> {
        let mut reader = Reader::new(self.0.0);
        Some((i16::read(&mut reader, "").ok()?, reader))
    }

    /// The fields of version 0, with which every version starts. The broker reads no others.
    pub fn first_fields(&self) -> Option<L> {
        L::read_at(&mut self.split_version()?.1, 0).ok()
    }
}

impl<'a, L: Layout<'a>> Wire<'a> for Embedded<'a, L> {
    fn read(reader: &mut Reader<'a>, field: &str) -> Parsed<Self> {
        Ok(Self(Blob::read(reader, field)?, PhantomData))
    }

    fn write(&self, json: &mut Json<'_>) {
        if json.consumer_protocol
            && let Some((version, mut reader)) = self.split_version()
            && let Ok(inner) = L::read_at(&mut reader, version)
        {
            let outer_version = std::mem::replace(&mut json.version, version);
            inner.write(json);
            json.version = outer_version;
        } else {
            self.0.write(json);
        }
    }
}
