//! Big-endian fields for the hot paths. nom's own build a number byte by byte; these are one load.

use nom::bytes::complete::take;

use super::Parsed;

macro_rules! fields {
    ($($name:ident: $number:ty),*) => {$(
        #[inline(always)]
        pub(crate) fn $name(input: &[u8]) -> Parsed<'_, $number> {
            let (rest, bytes) = take(size_of::<$number>())(input)?;
            Ok((rest, <$number>::from_be_bytes(bytes.try_into().unwrap_or_default())))
        }
    )*};
}

fields!(be_i8: i8, be_u8: u8, be_i16: i16, be_u16: u16, be_i32: i32, be_u32: u32, be_i64: i64);
