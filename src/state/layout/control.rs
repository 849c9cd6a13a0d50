//! The values of KRaft's control records.

use super::{Json, Layout, Parsed, Reader, Text, Uuid, Wire};

/// Writes a control record's value, which starts with its own version.
pub(in crate::state) fn transcribe(
    control_type: i16,
    value: &[u8],
    json: &mut Json<'_>,
) -> Parsed<()> {
    match control_type {
        2 => transcribe_as::<LeaderChange>(value, json),
        3 => transcribe_as::<SnapshotHeader>(value, json),
        4 => transcribe_as::<SnapshotFooter>(value, json),
        5 => transcribe_as::<KRaftVersion>(value, json),
        6 => transcribe_as::<Voters<'_>>(value, json),
        other => Err(super::Fault::UnknownType(other).into()),
    }
}

fn transcribe_as<'a, L: Layout<'a>>(value: &'a [u8], json: &mut Json<'_>) -> Parsed<()> {
    json.version = i16::read(&mut Reader::new(value), "")?.clamp(0, L::VERSIONS.newest);
    L::read_at(&mut Reader::new(value), json.version).map(|record| record.write(json))
}

layouts! {
    LeaderChange [newest 1] { version: i16, leader_id: i32, voters: Vec<VoterId>, granting_voters: Vec<VoterId> }
    VoterId { voter_id: i32, voter_directory_id: Uuid [since 1] }
    SnapshotHeader { version: i16, last_contained_log_timestamp: i64 }
    SnapshotFooter { version: i16 }
    KRaftVersion { version: i16, k_raft_version: i16 }
    Voters<'a> { version: i16, voters: Vec<Voter<'a>> }
    Voter<'a> {
        voter_id: i32,
        voter_directory_id: Uuid,
        endpoints: Vec<Endpoint<'a>>,
        k_raft_version_feature: Supported,
    }
    Endpoint<'a> { name: Text<'a>, host: Text<'a>, port: u16 }
    Supported { min_supported_version: i16, max_supported_version: i16 }
}
