//! Bytes and records a second for each shape of segment, mapped, read and owned.
#![allow(missing_docs, reason = "criterion's macros define public functions")]

#[allow(dead_code, reason = "the tests use the rest")]
#[path = "../../tests/support/build.rs"]
mod build;
mod shapes;
mod work;

use std::time::Duration;

use criterion::{Criterion, SamplingMode, Throughput, criterion_group, criterion_main};
use kafka_segment::{OpenOptions, Result, Segment};

type Walk = fn(&Segment) -> Result<work::Tally>;

fn decode(criterion: &mut Criterion) {
    for shape in shapes::SHAPES {
        let directory = tempfile::tempdir().unwrap();
        let (log, expected) = shape.build();
        let path = build::write_segment(&directory.path().join("bench-0"), 0, &log);
        let mapped = Segment::open(&path).unwrap();
        let read = OpenOptions::new().allow_mapping(false).open(&path).unwrap();

        let mut group = criterion.benchmark_group(shape.name);
        group.throughput(Throughput::ElementsAndBytes {
            elements: expected.records,
            bytes: log.len() as u64,
        });
        group.sampling_mode(SamplingMode::Flat).sample_size(10);
        group
            .warm_up_time(Duration::from_millis(300))
            .measurement_time(Duration::from_secs(1));
        let walks: [(&str, &Segment, Walk); 3] = [
            ("mapped", &mapped, work::iterate),
            ("read", &read, work::lend),
            ("owned", &mapped, work::owned),
        ];
        for (name, segment, walk) in walks {
            group.bench_function(name, |bencher| {
                bencher.iter(|| assert_eq!(walk(segment).unwrap(), expected))
            });
        }
        group.finish();
    }
}

criterion_group!(benches, decode);
criterion_main!(benches);
