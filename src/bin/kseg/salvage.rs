//! `kseg salvage`.

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use kafka_segment::audit::Severity;
use kafka_segment::audit::salvage::{Salvaged, salvage_with_progress};
use kafka_segment::display::{Count, Safe, Size};

use crate::output::{self, HEADING, Status};
use crate::progress;

/// Copy what survives of a damaged partition, and list what is lost
///
/// Sound batches are copied unchanged and the indexes are rebuilt, so that a broker can start on the
/// copy. The source is never changed, and nothing is overwritten.
#[derive(clap::Args)]
#[command(after_help = "\
Example:
  kseg salvage /var/lib/kafka/data/orders-0 --to /mnt/rescue/orders-0

Exit status: 0 all was copied, 1 the copy was made but something is lost, 2 no copy was made.")]
pub struct Args {
    /// The partition's directory
    #[arg(value_name = "PARTITION_DIR")]
    partition: PathBuf,
    /// The directory to create, outside the partition's log directory
    #[arg(long, value_name = "NEW_DIR")]
    to: PathBuf,
    /// Print one JSON document
    #[arg(long)]
    json: bool,
}

pub fn run(args: Args) -> anyhow::Result<Status> {
    let bar = progress::bar()?;
    let progress = |done, total| progress::advance(&bar, done, total);
    let salvaged = salvage_with_progress(&args.partition, &args.to, progress)?;
    bar.finish_and_clear();
    let status = if salvaged.is_lossless() {
        Status::Clean
    } else {
        Status::Found
    };
    status.after(if args.json {
        output::json(&salvaged)
    } else {
        print(&salvaged, &args.to)
    })
}

fn print(salvaged: &Salvaged, to: &Path) -> io::Result<()> {
    let mut out = output::styled();
    let (bad, doubt) = (
        output::style_of(Severity::Error),
        output::style_of(Severity::Warning),
    );
    for lost in &salvaged.lost {
        let place = output::place(Some(&lost.bytes), lost.offsets);
        writeln!(
            out,
            "{bad}lost{bad:#} {}: {place}",
            Safe(lost.path.display())
        )?;
        writeln!(out, "  {}: {}", lost.code, Safe(&lost.message))?;
    }
    for path in &salvaged.left_out {
        let path = Safe(path.display());
        writeln!(
            out,
            "{bad}left out{bad:#} {path}: it is damaged or cannot be read"
        )?;
    }
    for marker in &salvaged.restored_markers {
        let kind = if marker.commits { "commit" } else { "abort" };
        let (producer, offset) = (marker.producer_id, marker.offset);
        writeln!(
            out,
            "restored the {kind} marker of producer {producer}, at offset {offset}"
        )?;
    }
    if salvaged.undecoded_batches > 0 {
        let batches = Count(salvaged.undecoded_batches, "batch");
        writeln!(
            out,
            "{doubt}copied without decoding{doubt:#}: {batches} beyond a limit"
        )?;
    }
    for open in &salvaged.undecided_transactions {
        writeln!(
            out,
            "{doubt}undecided{doubt:#}: the transaction of producer {} from offset {} may have \
             lost its marker",
            open.producer_id, open.first_offset
        )?;
    }
    writeln!(
        out,
        "{HEADING}Copied {} ({}) to {}.{HEADING:#} Log start offset {}, log end offset {}.{}",
        Count(salvaged.records, "record"),
        Size(salvaged.bytes),
        Safe(to.display()),
        salvaged.log_start_offset,
        salvaged.log_end_offset,
        if salvaged.is_lossless() {
            " Nothing was lost."
        } else {
            ""
        }
    )?;
    out.flush()
}
