//! Verification and salvage.
#![cfg(feature = "cli")]

#[path = "../support/mod.rs"]
mod support;

mod bad_sector;
mod beside_a_writer;
mod corpus;
mod exhaustive;
mod field_cases;
mod fixture;
mod limits;
mod offsets;
mod resync;
mod salvage;
mod surroundings;
