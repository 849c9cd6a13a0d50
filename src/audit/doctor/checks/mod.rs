//! The checks. Each knows one kind of trouble, and words its own findings.

pub(super) mod ancient;
pub(super) mod byte_limit;
pub(super) mod cluster;
pub(super) mod commits;
pub(super) mod compaction;
mod culprit;
pub(super) mod directories;
mod expiry;
pub(super) mod future;
pub(super) mod leftovers;
mod orphans;
pub(super) mod retention;
pub(super) mod time_index;
pub(super) mod transactions;
pub(super) mod volume;
pub(super) mod zookeeper;
