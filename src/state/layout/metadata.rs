//! The records of `__cluster_metadata`.

use super::{Blob, Fault, Json, Layout, Parsed, Reader, Text, Uuid, Wire};

/// Lists the record types, as `type "NAME" => Struct`.
macro_rules! metadata_records {
    ($($id:literal $label:literal => $name:ident $(<$life:lifetime>)?,)*) => {
        pub(in crate::state) enum MetadataRecord<'a> {
            $($name($name$(<$life>)?),)*
        }

        impl<'a> MetadataRecord<'a> {
            fn read_body(reader: &mut Reader<'a>, record_type: i16, version: i16) -> Parsed<Self> {
                match record_type {
                    $($id => $name::read_at(reader, version).map(Self::$name),)*
                    other => return Err(Fault::UnknownType(other).into()),
                }
                .map_err(|_| Fault::malformed(format_args!("Failed to deserialize record with type {record_type}")))
            }

            fn write(&self, json: &mut Json<'_>) {
                match self {
                    $(Self::$name(record) => write(json, $label, record),)*
                }
            }
        }
    };
}

metadata_records! {
    0 "REGISTER_BROKER" => RegisterBroker<'a>,
    1 "UNREGISTER_BROKER" => UnregisterBroker,
    2 "TOPIC" => Topic<'a>,
    3 "PARTITION" => Partition,
    4 "CONFIG" => Config<'a>,
    5 "PARTITION_CHANGE" => PartitionChange,
    7 "FENCE_BROKER" => FenceBroker,
    8 "UNFENCE_BROKER" => UnfenceBroker,
    9 "REMOVE_TOPIC" => RemoveTopic,
    10 "DELEGATION_TOKEN" => Token<'a>,
    11 "USER_SCRAM_CREDENTIAL" => Scram<'a>,
    12 "FEATURE_LEVEL" => FeatureLevel<'a>,
    14 "CLIENT_QUOTA" => Quota<'a>,
    15 "PRODUCER_IDS" => ProducerIds,
    17 "BROKER_REGISTRATION_CHANGE" => BrokerChange,
    18 "ACCESS_CONTROL_ENTRY" => Acl<'a>,
    19 "REMOVE_ACCESS_CONTROL_ENTRY" => RemoveAcl,
    20 "NO_OP" => NoOp,
    21 "ZK_MIGRATION_STATE" => Migration,
    22 "REMOVE_USER_SCRAM_CREDENTIAL" => RemoveScram<'a>,
    23 "BEGIN_TRANSACTION" => Begin<'a>,
    24 "END_TRANSACTION" => End,
    25 "ABORT_TRANSACTION" => Abort<'a>,
    26 "REMOVE_DELEGATION_TOKEN" => RemoveToken<'a>,
    27 "REGISTER_CONTROLLER" => RegisterController<'a>,
    28 "CLEAR_ELR" => ClearEligibleLeaders<'a>,
    29 "UNREGISTER_CONTROLLER" => UnregisterController,
}

// Topics and settings.
layouts! {
    Topic<'a> { name: Text<'a>, topic_id: Uuid }
    RemoveTopic { topic_id: Uuid }
    Partition [newest 2] {
        partition_id: i32,
        topic_id: Uuid,
        replicas: Vec<i32>,
        isr: Vec<i32>,
        removing_replicas: Vec<i32>,
        adding_replicas: Vec<i32>,
        leader: i32,
        leader_recovery_state: i8 [tag 0],
        leader_epoch: i32,
        partition_epoch: i32,
        directories: Vec<Uuid> [since 1],
        eligible_leader_replicas: Option<Vec<i32>> [since 2, tag 1],
        last_known_elr: Option<Vec<i32>> [since 2, tag 2],
    }
    PartitionChange [newest 2] {
        partition_id: i32,
        topic_id: Uuid,
        isr: Option<Vec<i32>> [tag 0],
        leader: i32 [tag 1] = SAME_LEADER,
        replicas: Option<Vec<i32>> [tag 2],
        removing_replicas: Option<Vec<i32>> [tag 3],
        adding_replicas: Option<Vec<i32>> [tag 4],
        leader_recovery_state: i8 [tag 5] = -1,
        directories: Option<Vec<Uuid>> [since 1, tag 8],
        eligible_leader_replicas: Option<Vec<i32>> [since 2, tag 6],
        last_known_elr: Option<Vec<i32>> [since 2, tag 7],
    }
    ClearEligibleLeaders<'a> { topic_name: Text<'a> }
    Config<'a> { resource_type: i8, resource_name: Text<'a>, name: Text<'a>, value: Option<Text<'a>> }
}

pub(in crate::state) const SAME_LEADER: i32 = -2;

// Brokers and controllers.
layouts! {
    RegisterBroker<'a> [newest 4] {
        broker_id: i32,
        is_migrating_zk_broker: bool [since 2],
        incarnation_id: Uuid,
        broker_epoch: i64,
        end_points: Vec<Listener<'a>>,
        features: Vec<Feature<'a>>,
        rack: Option<Text<'a>>,
        fenced: bool,
        in_controlled_shutdown: bool [since 1],
        log_dirs: Vec<Uuid> [since 3, tag 0],
        cordoned_log_dirs: Option<Vec<Uuid>> [since 4, tag 1],
    }
    Listener<'a> { name: Text<'a>, host: Text<'a>, port: u16, security_protocol: i16 }
    Feature<'a> { name: Text<'a>, min_supported_version: i16, max_supported_version: i16 }
    UnregisterBroker { broker_id: i32, broker_epoch: i64 }
    FenceBroker { id: i32, epoch: i64 }
    UnfenceBroker { id: i32, epoch: i64 }
    BrokerChange [newest 3] {
        broker_id: i32,
        broker_epoch: i64,
        fenced: i8 [tag 0],
        in_controlled_shutdown: i8 [since 1, tag 1],
        log_dirs: Vec<Uuid> [since 2, tag 2],
        cordoned_log_dirs: Option<Vec<Uuid>> [since 3, tag 3],
    }
    RegisterController<'a> {
        controller_id: i32,
        incarnation_id: Uuid,
        zk_migration_ready: bool,
        end_points: Vec<Listener<'a>>,
        features: Vec<Feature<'a>>,
    }
    UnregisterController { controller_id: i32 }
    ProducerIds { broker_id: i32, broker_epoch: i64, next_producer_id: i64 }
}

// Security and quotas.
layouts! {
    Token<'a> {
        owner: Text<'a>,
        requester: Text<'a>,
        renewers: Vec<Text<'a>>,
        issue_timestamp: i64,
        max_timestamp: i64,
        expiration_timestamp: i64,
        token_id: Text<'a>,
    }
    RemoveToken<'a> { token_id: Text<'a> }
    Scram<'a> { name: Text<'a>, mechanism: i8, salt: Blob<'a>, stored_key: Blob<'a>, server_key: Blob<'a>, iterations: i32 }
    RemoveScram<'a> { name: Text<'a>, mechanism: i8 }
    Acl<'a> {
        id: Uuid,
        resource_type: i8,
        resource_name: Text<'a>,
        pattern_type: i8,
        principal: Text<'a>,
        host: Text<'a>,
        operation: i8,
        permission_type: i8,
    }
    RemoveAcl { id: Uuid }
    Quota<'a> { entity: Vec<Entity<'a>>, key: Text<'a>, value: f64, remove: bool }
    Entity<'a> { entity_type: Text<'a>, entity_name: Option<Text<'a>> }
}

// The log's own bookkeeping.
layouts! {
    FeatureLevel<'a> { name: Text<'a>, feature_level: i16 }
    NoOp {}
    Migration { zk_migration_state: i8 }
    Begin<'a> { name: Option<Text<'a>> [tag 0] }
    End {}
    Abort<'a> { reason: Option<Text<'a>> [tag 0] }
}

impl<'a> MetadataRecord<'a> {
    /// Reads a record whose type and version are both known.
    pub fn read(reader: &mut Reader<'a>) -> Parsed<Self> {
        let (record_type, version) = read_frame(reader)?;
        let record = Self::read_all(reader, record_type, version);
        if reader.too_new {
            return Err(Fault::UnknownVersion {
                record_type,
                version,
            }
            .into());
        }
        record
    }

    /// Writes the record as `kafka-dump-log` does, which tries a newer version with the newest layout.
    pub fn transcribe(reader: &mut Reader<'a>, json: &mut Json<'_>) -> Parsed<()> {
        let (record_type, version) = read_frame(reader)?;
        json.version = version;
        Self::read_all(reader, record_type, version).map(|record| record.write(json))
    }

    fn read_all(reader: &mut Reader<'a>, record_type: i16, version: i16) -> Parsed<Self> {
        let record = Self::read_body(reader, record_type, version)?;
        match reader.rest.len() {
            0 => Ok(record),
            left => Err(Fault::malformed(format_args!(
                "Found {left} byte(s) of garbage after {record_type}"
            ))),
        }
    }
}

/// The record's type and version.
fn read_frame(reader: &mut Reader<'_>) -> Parsed<(i16, i16)> {
    let mut number = |what: &str| match reader.varint() {
        Ok(0x8000..) => Err(Fault::malformed(format_args!(
            "Value for {what} was too large."
        ))),
        Ok(number) => Ok(number as i16),
        Err(_) => Err(Fault::malformed(format_args!("Error while reading {what}"))),
    };
    match number("frame version")? {
        1 => Ok((number("type")?, number("version")?)),
        0 => Err(Fault::malformed(format_args!(
            "Could not deserialize metadata record with frame version 0. Note that upgrades from the preview \
             release of KRaft in 2.8 to newer versions are not supported."
        ))),
        other => Err(Fault::malformed(format_args!(
            "Could not deserialize metadata record due to unknown frame version {other}(only frame version 1 is supported)"
        ))),
    }
}

fn write<'a>(json: &mut Json<'_>, label: &str, record: &impl Wire<'a>) {
    json.raw("payload: {\"type\":\"");
    json.raw(label);
    json.raw("_RECORD\",\"version\":");
    json.integer(json.version.into());
    json.raw(",\"data\":");
    record.write(json);
    json.raw("}");
}
