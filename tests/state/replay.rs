//! The replay of commits, transactions and tombstones, against the same rules written with plain maps.

use std::collections::BTreeMap;

use kafka_segment::state::Groups;
use proptest::prelude::*;

use crate::groups::{commit, key_of};
use crate::support::{TestBatch, write_segment};
use crate::{batch, log, open};

/// Group, topic and partition.
type Key = (String, String, i32);

#[derive(Clone, Copy, Debug)]
enum Action {
    Commit,
    Hold(i64),
    Delete,
    End(i64, bool),
}

#[derive(Debug, Default, PartialEq)]
struct State {
    committed: BTreeMap<Key, i64>,
    pending: BTreeMap<(Key, i64), i64>,
}

impl State {
    fn of(groups: Groups) -> Self {
        let mut state = Self::default();
        for group in groups.groups {
            for it in group.offsets {
                let key = (group.id.clone(), it.topic, it.partition);
                assert_eq!(state.committed.insert(key, it.offset), None);
            }
            for it in group.pending {
                let key = ((group.id.clone(), it.topic, it.partition), it.producer_id);
                assert_eq!(state.pending.insert(key, it.offset), None);
            }
        }
        state
    }

    /// Applies a step as a coordinator that writes commits of `version` would, and gives its batch.
    fn step(&mut self, version: u8, action: Action, key: Key, offset: i64) -> TestBatch {
        let stored_key = key_of(1, &key.0, &key.1, key.2);
        let mut written = commit(version, "", offset);
        written.records[0].key = stored_key.clone();
        match action {
            Action::Commit => {
                self.committed.insert(key, offset);
                written
            }
            Action::Hold(producer) => {
                self.pending.insert((key, producer), offset);
                written.transactional(producer)
            }
            Action::Delete => {
                self.committed.remove(&key);
                (self.pending).retain(|(other, _), _| version < 4 || *other != key);
                batch(stored_key, None)
            }
            Action::End(producer, commits) => {
                self.pending.retain(|(key, owner), offset| {
                    if *owner == producer && commits && self.committed.get(key) < Some(offset) {
                        self.committed.insert(key.clone(), *offset);
                    }
                    *owner != producer
                });
                TestBatch::marker(0, 0, producer, commits)
            }
        }
    }
}

fn action() -> impl Strategy<Value = Action> {
    prop_oneof![
        2 => Just(Action::Commit),
        3 => (0..3_i64).prop_map(Action::Hold),
        3 => Just(Action::Delete),
        2 => (0..3_i64, any::<bool>()).prop_map(|(producer, commits)| Action::End(producer, commits)),
    ]
}

fn key() -> impl Strategy<Value = Key> {
    let partition = prop::sample::select(&[0, 1, 31, 32, 257, -1]);
    ("[gh]", "[ab]", partition)
}

proptest! {
    #[test]
    fn any_order_of_steps(
        version in 3..5_u8,
        keys in prop::collection::vec(key(), 1..10),
        steps in prop::collection::vec((action(), any::<prop::sample::Index>()), 0..80),
    ) {
        let mut state = State::default();
        let batches: Vec<_> = (0..)
            .zip(steps)
            .map(|(offset, (action, key))| state.step(version, action, key.get(&keys).clone(), offset))
            .collect();
        prop_assert_eq!(State::of(Groups::from_bytes(&log(batches))), state);
    }
}

#[test]
fn more_keys_than_a_cache_holds() {
    for partitions in [1, 5, 70] {
        let (mut state, mut batches) = (State::default(), Vec::new());
        let rounds = [Action::Commit, Action::Delete, Action::Commit];
        for (round, action) in (1..).zip(rounds) {
            for number in (0..20_000).step_by(round) {
                let topic = number / partitions;
                let key = (
                    (topic % 7).to_string(),
                    topic.to_string(),
                    number % partitions,
                );
                batches.push(state.step(4, action, key, batches.len() as i64));
            }
        }
        let joined = batches.chunks(9).map(|some| TestBatch {
            records: some.iter().flat_map(|it| it.records.clone()).collect(),
            ..TestBatch::default()
        });
        let root = tempfile::tempdir().unwrap();
        let directory = root.path().join("__consumer_offsets-0");
        write_segment(&directory, 0, &log(joined));
        assert!(State::of(open(directory).groups()) == state, "{partitions}");
    }
}
