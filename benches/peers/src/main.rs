//! Prints the tables of `docs/speed.md`. `benches/run` builds and calls it.
//!
//! Usage: `kafka-segment-peers DATA_DIRECTORY decode [--java] [SHAPE...] | scale | commands KSEG`

mod commands;
mod data;
mod decode;
mod peers;
mod scale;
mod timing;
#[path = "../../decode/work.rs"]
mod work;

fn main() -> kafka_segment::Result<()> {
    let (flags, words): (Vec<String>, Vec<String>) = std::env::args()
        .skip(1)
        .partition(|word| word.starts_with("--"));
    let [directory, table, rest @ ..] = &words[..] else {
        panic!("name a data directory and a table")
    };
    let data = data::Data(directory.into());
    match (table.as_str(), rest) {
        ("decode", shapes) => {
            decode::run(&data, shapes, flags.iter().any(|flag| flag == "--java"))?
        }
        ("scale", []) => scale::run(&data)?,
        ("commands", [kseg]) => commands::run(&data, kseg),
        _ => panic!("the tables are decode, scale and commands"),
    }
    Ok(())
}
