//! What the deletion rule needs to know about a log.

/// Where a segment's largest timestamp came from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[cfg_attr(
    feature = "serde",
    derive(serde::Serialize),
    serde(rename_all = "kebab-case")
)]
#[non_exhaustive]
pub enum TimestampSource {
    /// The last entry of the time index.
    Index,
    /// The batch headers.
    Headers,
    /// No batch has a timestamp, so it is the file's modification time.
    Mtime,
}

/// What retention sees of one segment.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct SegmentFacts {
    /// The offset in its name.
    pub base_offset: i64,
    /// The bytes of its log. Indexes and padding do not count.
    pub size: u64,
    /// Its largest timestamp or, if it has none, its modification time.
    pub largest_timestamp: i64,
    /// Where that came from.
    pub timestamp_source: TimestampSource,
    /// Its modification time, if it came from a file.
    pub modified: Option<i64>,
    /// What a broker takes for the largest timestamp once it has restarted cleanly, if that
    /// differs: it then believes the last slot of the time index without reading the log.
    pub timestamp_after_restart: Option<i64>,
}

impl SegmentFacts {
    /// A segment whose index agrees with its records.
    pub fn new(base_offset: i64, size: u64, largest_timestamp: i64) -> Self {
        let timestamp_source = TimestampSource::Headers;
        Self {
            base_offset,
            size,
            largest_timestamp,
            timestamp_source,
            modified: None,
            timestamp_after_restart: None,
        }
    }
}

/// What retention sees of one replica's log.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct LogFacts {
    /// Oldest first. The last is the active segment.
    pub segments: Vec<SegmentFacts>,
    /// The first offset that consumers may read.
    pub log_start_offset: i64,
    /// The offset below which every in-sync replica has the data.
    pub high_watermark: i64,
    /// The offset that the next record would get.
    pub log_end_offset: i64,
    /// Whether no topic's rules apply: the metadata log, and `-delete`, `-stray` and `-future` directories.
    pub exempt: bool,
}

impl LogFacts {
    /// An ordinary partition. The offsets are in rising order.
    pub fn new(
        segments: Vec<SegmentFacts>,
        log_start_offset: i64,
        high_watermark: i64,
        log_end_offset: i64,
    ) -> Self {
        Self {
            segments,
            log_start_offset,
            high_watermark,
            log_end_offset,
            exempt: false,
        }
    }

    /// The size that `retention.bytes` is compared with.
    pub fn size(&self) -> u64 {
        self.segments
            .iter()
            .fold(0, |total, segment| total.saturating_add(segment.size))
    }

    /// The offset that the segment at `index` stays below: its successor's base, or the log end.
    pub fn upper_bound(&self, index: usize) -> i64 {
        self.segments
            .get(index + 1)
            .map_or(self.log_end_offset, |next| next.base_offset)
    }
}
