//! Writes the values that a `read_committed` consumer would get, each after its offset and length.
//!
//! ```text
//! cargo run --example committed_export -- testdata/broker/data/invoices-0 > invoices.bin
//! ```

use std::io::{BufWriter, Write};

use kafka_segment::{Partition, Scratch};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let partition = Partition::open(
        std::env::args_os()
            .nth(1)
            .ok_or("name a partition's directory")?,
    )?;
    let (mut out, mut scratch) = (BufWriter::new(std::io::stdout().lock()), Scratch::new());
    let committed = partition.read_committed()?;
    let offsets = committed.offsets();
    for batch in committed {
        for record in batch?.records(&mut scratch)? {
            let record = record?;
            let length = record
                .value()
                .map_or(Ok(-1), |value| i32::try_from(value.len()))?;
            out.write_all(&record.offset().to_be_bytes())?;
            out.write_all(&length.to_be_bytes())?;
            out.write_all(record.value().unwrap_or_default())?;
        }
    }
    out.flush()?;
    eprintln!("exported offsets {offsets:?}");
    for open in partition.open_transactions()? {
        eprintln!(
            "producer {} has had a transaction open since offset {}",
            open.producer_id, open.first_offset
        );
    }
    Ok(())
}
