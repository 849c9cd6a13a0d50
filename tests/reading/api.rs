//! What users may assume of the public types.

use kafka_segment::*;

#[test]
fn types_cross_threads_and_debug_output_stays_short() {
    fn shareable<T: Send + Sync + std::fmt::Debug>() {}
    fn owned<T: Send + Sync + std::fmt::Debug + 'static>() {}
    shareable::<(
        Batch,
        Batches,
        Record,
        Records,
        Headers,
        PartitionBatches,
        CommittedBatches,
        CommittedBatch,
    )>();
    owned::<(
        Segment,
        Partition,
        LogDir,
        Target,
        OffsetIndex,
        TimeIndex,
        Scratch,
        Error,
        BatchStream<std::fs::File>,
    )>();
    owned::<(
        OwnedBatch,
        OwnedBatches,
        OwnedRecord,
        OwnedRecords,
        BatchHeaders,
        retention::RetentionReport,
    )>();
    owned::<(audit::verify::Report, audit::salvage::Salvaged)>();
    #[cfg(feature = "state")]
    owned::<(
        state::Broker,
        state::Groups,
        state::Topics,
        state::Transactions,
        audit::doctor::Diagnosis,
    )>();

    let segment =
        Segment::from_bytes(crate::support::TestBatch::new(0, &[1], &[7; 100_000]).encode());
    let (batch, mut records) = (segment.batches().next(), segment.owned_records());
    assert!(format!("{:?}", (&segment, batch, records.next(), &records)).len() < 1500);
}

#[test]
#[cfg(feature = "parallel")]
fn the_parallel_walk_sees_every_record_and_the_error() {
    use std::io::Write;

    use rayon::iter::ParallelIterator;

    use crate::support::TestBatch;

    // Some batches are too large for a thread's own scratch.
    let gzipped = |offset: i64| {
        let batch = TestBatch::new(
            offset,
            &[1],
            &vec![0; if offset % 700 == 0 { 5 << 20 } else { 200 }],
        );
        let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
        encoder.write_all(&batch.payload()).unwrap();
        batch.encode_with(1, &encoder.finish().unwrap())
    };
    let log: Vec<u8> = (0..2000).flat_map(gzipped).chain([1; 9]).collect();
    let first_offset = |_: &Batch, mut records: Records| Ok(records.next().unwrap()?.offset());
    let results: Vec<Result<i64>> = Batches::from_slice(&log).par_map(first_offset).collect();
    let mut offsets: Vec<i64> = results.iter().flatten().copied().collect();
    offsets.sort_unstable();
    assert_eq!((offsets, results.len()), ((0..2000).collect(), 2001));

    let limited = Batches::from_slice(&log).par_map_with_limit(1 << 20, first_offset);
    assert_eq!(
        limited
            .filter(|result| matches!(result, Err(error) if !error.is_damage()))
            .count(),
        3
    );
}
