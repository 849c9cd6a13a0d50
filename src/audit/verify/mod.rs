//! Finds all damage.
