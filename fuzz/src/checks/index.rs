//! An index only saves time: beside a real log, a wrong one must not change an answer.

use std::fmt::Debug;

use kafka_segment::{
    BatchHeader, Index, IndexEntry, OffsetEntry, OpenOptions, Segment, TimeEntry, TimeMatch,
};

const MAPPED: u8 = 0x04;
/// Appends unused slots, so that the search bisects.
const PREALLOCATED: u8 = 0x08;
const UNUSED_SLOTS: usize = 600;

struct RealSegment {
    name: &'static str,
    files: [(&'static str, &'static [u8]); 3],
}

macro_rules! real_segment {
    ($directory:literal, $name:literal, $($extension:literal),*) => {
        RealSegment {
            name: $name,
            files: [$((
                $extension,
                include_bytes!(concat!("../../../testdata/", $directory, "/", $name, ".", $extension)),
            )),*],
        }
    };
    ($directory:literal, $name:literal) => {
        real_segment!($directory, $name, "log", "index", "timeindex")
    };
}

/// Chosen by the two lowest bits of the first byte. `fuzz/seed` knows this order.
const SEGMENTS: [RealSegment; 4] = [
    real_segment!("incident/data/events-0", "00000000000000000036"),
    real_segment!("legacy/data/mixed-magic-0", "00000000000000000000"),
    real_segment!("broker/data/compacted-0", "00000000000000000032"),
    real_segment!("broker/data/invoices-0", "00000000000000000018"),
];

/// A real segment with one index replaced, beside the same log with no index.
struct Trial {
    indexed: Segment,
    bare: Segment,
    headers: Vec<BatchHeader>,
    index: Vec<u8>,
    _directory: tempfile::TempDir,
}

impl Trial {
    fn new(input: &[u8], replaced: &str, slot_size: usize) -> Self {
        let (flags, index) = super::options_and_rest(input);
        let mut index = index.to_vec();
        if flags & PREALLOCATED != 0 {
            index.resize(index.len() + UNUSED_SLOTS * slot_size, 0);
        }
        let real = &SEGMENTS[usize::from(flags & 3)];
        let directory = tempfile::tempdir().unwrap();
        let stem = directory.path().join(real.name);
        for (extension, bytes) in real.files {
            let bytes = if extension == replaced { &index } else { bytes };
            super::write_settled(&stem.with_extension(extension), bytes);
        }
        let options = OpenOptions::new().allow_mapping(flags & MAPPED != 0);
        let bare = Segment::from_bytes(real.files[0].1);
        Self {
            indexed: options.open(stem.with_extension("log")).unwrap(),
            headers: bare.headers().map(Result::unwrap).collect(),
            bare,
            index,
            _directory: directory,
        }
    }

    /// The slots, once it is checked that the file and the same bytes in memory read alike.
    fn slots<E: IndexEntry + PartialEq + Debug>(&self, file: &Index<E>) -> Vec<E> {
        let base = self.indexed.base_offset().unwrap();
        let slots: Vec<E> = file.slots().map(Result::unwrap).collect();
        assert_eq!(slots.len() as u64, file.slot_count());
        let entries = file.entries().unwrap();
        assert!(slots.starts_with(&entries));
        let memory = Index::<E>::from_bytes(self.index.clone(), base);
        assert_eq!(memory.entries().unwrap(), entries);
        for extreme in [i64::MIN, i64::MAX] {
            let index = Index::<E>::from_bytes(self.index.clone(), extreme);
            assert!(index.entries().unwrap().len() <= slots.len());
        }
        slots
    }

    /// Keys at both ends and in the middle of the log, and around those of a few slots.
    fn probes(
        &self,
        of_batch: fn(&BatchHeader) -> i64,
        keys: impl Iterator<Item = i64>,
    ) -> Vec<i64> {
        let batches = [0, self.headers.len() / 2, self.headers.len() - 1];
        let mut probes = Vec::from(batches.map(|batch| of_batch(&self.headers[batch])));
        probes.extend(keys.take(3).flat_map(|key| [key, key.saturating_add(1)]));
        probes.push(i64::MAX);
        probes
    }

    fn check_summary(&self) {
        let (fast, full) = (self.indexed.summary(), self.bare.scan_summary());
        let (fast, full) = (fast.unwrap(), full.unwrap());
        assert!(fast.damage.is_none());
        assert_eq!((fast.size, fast.next_offset), (full.size, full.next_offset));
        // An index that is consistent but cut short hides a larger timestamp, but invents none.
        let mut timestamps = self.headers.iter().map(BatchHeader::max_timestamp);
        assert!(timestamps.any(|timestamp| timestamp == fast.max_timestamp));
    }

    /// Whether an entry fits its batch although an earlier batch reaches its timestamp.
    fn is_plausible_lie(&self, entry: &TimeEntry) -> bool {
        let at = self
            .headers
            .partition_point(|header| header.last_offset() < entry.offset);
        let (earlier, rest) = self.headers.split_at(at);
        let timestamp = |header: &BatchHeader| header.max_timestamp().unwrap_or(-1);
        rest.first().map(timestamp) == Some(entry.timestamp)
            && earlier.iter().map(timestamp).max() >= Some(entry.timestamp)
    }

    fn find_time(&self, target: i64) -> [Option<TimeMatch>; 2] {
        [&self.indexed, &self.bare].map(|segment| segment.find_time(target).unwrap())
    }
}

fn timestamp_of(header: &BatchHeader) -> i64 {
    header.max_timestamp().unwrap_or_default()
}

/// The first byte chooses the log and the options above. The `.index` follows.
pub fn check_offsets(input: &[u8]) {
    let trial = Trial::new(input, "index", 8);
    let slots: Vec<OffsetEntry> = trial.slots(&trial.indexed.offset_index().unwrap().unwrap());
    let offsets = slots.iter().map(|entry| entry.offset);
    for offset in trial.probes(BatchHeader::last_offset, offsets) {
        let found = trial.indexed.batches_from(offset).unwrap().next();
        let expected = trial
            .headers
            .iter()
            .find(|header| header.last_offset() >= offset);
        assert_eq!(
            found.map(|batch| batch.unwrap().header()).as_ref(),
            expected
        );
    }
    let [found, expected] = trial.find_time(timestamp_of(trial.headers.last().unwrap()));
    assert_eq!(found, expected);
    if let Some(last) = trial.indexed.offset_entries().unwrap().last() {
        assert!(
            trial
                .headers
                .iter()
                .any(|header| header.position() == last.position)
        );
    }
    trial.check_summary();
}

/// As [`check_offsets`], for a `.timeindex`.
pub fn check_times(input: &[u8]) {
    let trial = Trial::new(input, "timeindex", 12);
    let slots: Vec<TimeEntry> = trial.slots(&trial.indexed.time_index().unwrap().unwrap());
    // Only a scan could expose such an entry, and it may then hide the first match.
    let may_mislead = slots.iter().any(|entry| trial.is_plausible_lie(entry));
    for target in trial.probes(timestamp_of, slots.iter().map(|entry| entry.timestamp)) {
        let [found, expected] = trial.find_time(target);
        assert!(found.is_none_or(|found| found.timestamp >= target));
        assert!(
            may_mislead || found == expected,
            "{found:?} for {expected:?}"
        );
    }
    let end = trial.headers.last().unwrap().next_offset();
    let entries = trial.indexed.time_entries().unwrap();
    assert!(entries.iter().all(|entry| entry.offset < end));
    trial.check_summary();
}
