//! Checks a segment as it streams by, as from a backup in object storage.
//!
//! ```text
//! cargo run --example from_stream < testdata/broker/data/codec-zstd-0/00000000000000000000.log
//! ```

use kafka_segment::{BatchStream, Scratch};

fn main() -> kafka_segment::Result<()> {
    let (mut records, mut bytes, mut scratch) = (0, 0, Scratch::new());
    for batch in BatchStream::new(std::io::stdin().lock()) {
        let batch = batch?;
        if batch.header().is_control() {
            continue;
        }
        for record in batch.records(&mut scratch)? {
            bytes += record?.value().map_or(0, <[u8]>::len);
            records += 1;
        }
    }
    println!("{records} records with {bytes} bytes of values, every checksum right");
    Ok(())
}
