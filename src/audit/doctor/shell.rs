//! The commands that remedies print. Each is one line, and every name in it is quoted.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use crate::PartitionName;
use crate::disk::names::is_topic_name;
use crate::display::Safe;

const SERVER: &str = r#"--bootstrap-server "$BOOTSTRAP""#;

/// One shell word. Control characters and invisible marks are spelled out, as bash and zsh read them.
fn word(text: impl AsRef<OsStr>) -> String {
    let text = text.as_ref();
    let printable = text.to_str().filter(|text| Safe(text).to_string() == *text);
    if let Some(Ok(quoted)) = printable.map(shlex::try_quote) {
        return quoted.into_owned();
    }
    let spelled = text.as_bytes().iter().map(|&byte| match byte {
        b'a'..=b'z' | b'A'..=b'Z' | b'0'..=b'9' | b'-' | b'_' | b'.' | b'/' | b' ' => {
            char::from(byte).to_string()
        }
        _ => format!("\\{byte:03o}"),
    });
    format!("$'{}'", spelled.collect::<String>())
}

/// A value that starts with a dash is joined to its option, or it would pass for another.
fn option(name: &str, value: &str) -> String {
    let joint = if value.starts_with('-') { '=' } else { ' ' };
    format!("--{name}{joint}{}", word(value))
}

/// Absolute, so that the command works from any directory.
fn path(path: &Path) -> String {
    let absolute = std::path::absolute(path).unwrap_or_else(|_| path.to_owned());
    // A trailing slash would make `rm` follow a link.
    word(absolute.components().collect::<PathBuf>())
}

pub(super) fn delete_records(name: &PartitionName, before: i64) -> String {
    let PartitionName {
        topic, partition, ..
    } = name;
    // Kafka's rule for topic names leaves nothing to escape.
    let request = format!(r#"{{"topic":"{topic}","partition":{partition},"offset":{before}}}"#);
    format!(
        r#"echo '{{"version":1,"partitions":[{request}]}}' | kafka-delete-records.sh {SERVER} --offset-json-file /dev/stdin"#
    )
}

pub(super) fn set_on_topic(topic: &str, setting: &str) -> String {
    let topic = option("entity-name", topic);
    format!("kafka-configs.sh {SERVER} --alter --entity-type topics {topic} --add-config {setting}")
}

pub(super) fn describe_topic(topic: &str) -> String {
    format!(
        "kafka-topics.sh {SERVER} --describe {}",
        option("topic", topic)
    )
}

pub(super) fn list_reassignments() -> String {
    format!("kafka-reassign-partitions.sh {SERVER} --list")
}

/// `None` for names that the tool cannot be given.
pub(super) fn delete_offsets(group: &str, topic: &str, partitions: &[i32]) -> Option<String> {
    // Bytes that were not UTF-8 have been replaced, so the name might be another group's.
    if group.contains(['\0', char::REPLACEMENT_CHARACTER]) || !is_topic_name(topic) {
        return None;
    }
    let partitions: Vec<_> = partitions.iter().map(i32::to_string).collect();
    Some(format!(
        "kafka-consumer-groups.sh {SERVER} --delete-offsets {} {}",
        option("group", group),
        option("topic", &format!("{topic}:{}", partitions.join(",")))
    ))
}

pub(super) fn find_hanging(name: &PartitionName) -> String {
    transactions("find-hanging", name)
}

pub(super) fn abort(name: &PartitionName, offset: i64) -> String {
    format!("{} --start-offset {offset}", transactions("abort", name))
}

fn transactions(verb: &str, name: &PartitionName) -> String {
    let (topic, partition) = (option("topic", &name.topic), name.partition);
    format!("kafka-transactions.sh {SERVER} {verb} {topic} --partition {partition}")
}

pub(super) fn verify(file: &Path) -> String {
    format!("kseg verify {}", path(file))
}

pub(super) fn remove_directory(directory: &Path) -> String {
    format!("rm -r -- {}", path(directory))
}

/// `patterns` are the doctor's own, and are left for the shell to expand.
pub(super) fn remove_in(directory: &Path, patterns: impl IntoIterator<Item = String>) -> String {
    let patterns: Vec<_> = patterns.into_iter().collect();
    format!(
        "(cd -P {} && rm -f -- {})",
        path(directory),
        patterns.join(" ")
    )
}

pub(super) fn give_to(user: u32, directory: &Path) -> String {
    let directory = path(directory);
    format!("chown -R {user} -- {directory} && chmod -R u+rwX -- {directory}")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_shell_reads_each_word_back_as_it_was() {
        let names: [&[u8]; 8] = [
            b"plain",
            b"",
            b"it's \"$(touch x)\" `y` \\ !! *",
            b"line\nbreak\n",
            b"\x1b[2J\x071",
            "é\u{202e}".as_bytes(),
            b"\xff\xfe",
            b"--group",
        ];
        for name in names {
            let quoted = word(OsStr::from_bytes(name));
            assert_eq!(Safe(&quoted).to_string(), quoted);
            let shell = std::process::Command::new("bash")
                .args(["-c", &format!("printf '[%s]' {quoted}")])
                .output();
            assert_eq!(shell.unwrap().stdout, [b"[", name, b"]"].concat());
        }
    }
}
