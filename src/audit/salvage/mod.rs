//! Copies what is left of a damaged partition.
