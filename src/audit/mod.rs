//! Verification, salvage and diagnosis. Findings are typed values; nothing here prints.

#[cfg(feature = "state")]
pub mod doctor;
mod finding;
pub mod salvage;
mod stride;
mod survey;
pub mod verify;

pub use finding::{Finding, Severity};
pub use stride::Stride;
