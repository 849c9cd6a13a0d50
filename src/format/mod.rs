//! Bytes to borrowed views. Nothing here touches a file or the clock.

pub(crate) mod batch;
pub(crate) mod checkpoint;
pub(crate) mod checksum;
pub(crate) mod codec;
pub(crate) mod control;
pub(crate) mod field;
pub(crate) mod frame;
pub(crate) mod header;
pub(crate) mod id;
pub(crate) mod index;
pub(crate) mod legacy;
pub(crate) mod owned;
pub(crate) mod prefetch;
pub(crate) mod producer_snapshot;
pub(crate) mod record;
pub(crate) mod records;
pub(crate) mod txn_index;
mod usual;
pub(crate) mod varint;

/// The result of a nom parser. Callers know what they asked for, so its error says nothing.
pub(crate) type Parsed<'a, T> = nom::IResult<&'a [u8], T, ()>;

/// Kafka writes -1 for a timestamp, an id or an offset that is absent.
#[inline]
pub(crate) fn present<T: PartialEq + From<i8>>(value: T) -> Option<T> {
    (value != T::from(-1)).then_some(value)
}

/// Marks a path as unlikely.
#[cold]
#[inline(always)]
pub(crate) fn rarely() {}
