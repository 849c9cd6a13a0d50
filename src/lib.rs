//! Reads Apache Kafka's segment files.

#[cfg(feature = "state")]
pub mod state;
