//! Why a record cannot be read. The wording is part of `kafka-dump-log`'s output.

pub(in crate::state) type Parsed<T> = Result<T, Box<Fault>>;

#[derive(Debug, PartialEq)]
pub(in crate::state) enum Fault {
    UnknownType(i16),
    UnknownVersion { record_type: i16, version: i16 },
    MissingKey,
    Malformed(String),
}

impl Fault {
    #[cold]
    pub(super) fn malformed(message: std::fmt::Arguments<'_>) -> Box<Self> {
        Box::new(Self::Malformed(message.to_string()))
    }

    /// Java's buffer underflow has no message.
    #[cold]
    pub(super) fn underflow() -> Box<Self> {
        Self::malformed(format_args!("null"))
    }

    #[cold]
    pub(super) fn early_tag(tag: i32, version: i16) -> Box<Self> {
        Self::malformed(format_args!("Tag {tag} is not valid for version {version}"))
    }

    #[cold]
    pub(super) fn null(field: &str) -> Box<Self> {
        Self::malformed(format_args!(
            "non-nullable field {field} was serialized as null"
        ))
    }

    /// Says which list a fault in one of its bare elements belongs to.
    #[cold]
    pub(super) fn in_list(mut self: Box<Self>, list: &str) -> Box<Self> {
        if let Self::Malformed(message) = &mut *self {
            *message = message.replace(ELEMENT, &format!("{list} element"));
        }
        self
    }

    pub(in crate::state) fn message(&self) -> String {
        match self {
            Self::UnknownType(id) => {
                format!(
                    "org.apache.kafka.common.errors.UnsupportedVersionException: Unknown metadata id {id}"
                )
            }
            Self::UnknownVersion {
                record_type,
                version,
            } => {
                format!("Found an unknown record version {version} for {record_type} type")
            }
            Self::MissingKey => "message had a missing key".to_owned(),
            Self::Malformed(message) => message.clone(),
        }
    }
}

/// Stands for a list's name while one of its elements is read.
pub(super) const ELEMENT: &str = "<element>";
