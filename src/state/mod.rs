//! The internal topics, replayed into typed state.
