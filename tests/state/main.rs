//! The internal topics, saved settings, `kseg groups` and `kseg topics`.
#![cfg(feature = "cli")]

#[path = "../support/mod.rs"]
mod support;

mod cases;
mod commands;
mod decoder;
mod groups;
mod metadata;
mod replay;
mod settings;
mod text;

use std::collections::BTreeMap;
use std::path::Path;

use kafka_segment::state::{Broker, ServerProperties, Supplied};
use serde_json::Value;
use support::{Case, TestBatch, TestRecord};

fn strings(object: &Value) -> BTreeMap<String, String> {
    serde_json::from_value(object.clone()).unwrap()
}

fn open(path: impl AsRef<Path>) -> Broker {
    Broker::open([path], &Supplied::default()).unwrap()
}

fn properties_of(case: &Case) -> String {
    strings(&case.json["brokerConfig"])
        .iter()
        .map(|(name, value)| format!("{name}={value}\n"))
        .collect()
}

/// The case's broker with the `server.properties` that it ran on.
fn open_configured(case: &Case) -> Broker {
    let mut supplied = Supplied::default();
    supplied.server_properties =
        Some(ServerProperties::parse(properties_of(case).as_bytes()).unwrap());
    Broker::open([case.data()], &supplied).unwrap()
}

/// A batch of one record, which [`log`] gives its offset.
fn batch(key: Option<Vec<u8>>, value: Option<Vec<u8>>) -> TestBatch {
    TestBatch {
        records: vec![TestRecord {
            timestamp: 1,
            key,
            value,
            headers: Vec::new(),
        }],
        ..TestBatch::default()
    }
}

fn log(batches: impl IntoIterator<Item = TestBatch>) -> Vec<u8> {
    support::encode_all((0..).zip(batches).map(|(base_offset, batch)| TestBatch {
        base_offset,
        ..batch
    }))
}
