//! zlib.

use arbitrary::{Result, Unstructured};
use flate2::bufread::{DeflateDecoder, MultiGzDecoder};
use flate2::{Compress, Compression, Crc, FlushCompress};
use kafka_segment::Codec;

use super::{Reference, pieces, read_within_limit};

const PLAIN_HEADER: &[u8] = b"\x1f\x8b\x08\0\0\0\0\0\0\xff";
const FLUSHES: [FlushCompress; 4] = [
    FlushCompress::None,
    FlushCompress::Partial,
    FlushCompress::Sync,
    FlushCompress::Full,
];

/// gzip members from zlib.
pub struct Gzip;

impl Reference for Gzip {
    const CODEC: Codec = Codec::Gzip;
    const IS_STRICT: bool = true;

    fn compress(data: &[u8], _magic: i8, choices: &mut Unstructured<'_>) -> Result<Vec<u8>> {
        let mut payload = Vec::new();
        for member in pieces(data, choices)? {
            payload.extend(header(choices.arbitrary()?));
            payload.extend(deflate(member, choices)?);
            payload.extend(trailer(member));
        }
        // Less than a header, which the JDK ignores.
        payload.extend(&PLAIN_HEADER[..choices.choose_index(PLAIN_HEADER.len())?]);
        Ok(payload)
    }

    fn decompress(payload: &[u8]) -> Option<Vec<u8>> {
        read_within_limit(MultiGzDecoder::new(payload))
    }

    fn reseal(payload: &[u8]) -> Option<Vec<u8>> {
        let body = payload.get(PLAIN_HEADER.len()..)?;
        let mut decoder = DeflateDecoder::new(body);
        let data = read_within_limit(&mut decoder)?;
        let body = &body[..decoder.total_in() as usize];
        Some([PLAIN_HEADER, body, &trailer(&data)].concat())
    }
}

fn header(flags: u8) -> Vec<u8> {
    let mut header = PLAIN_HEADER.to_vec();
    header[3] = flags;
    let fields: [(u8, &[u8]); 3] = [(4, b"\x04\0ab\0\0"), (8, b"name\0"), (16, b"comment\0")];
    for (_, field) in fields.iter().filter(|(flag, _)| flags & flag != 0) {
        header.extend(*field);
    }
    if flags & 2 != 0 {
        header.extend(&trailer(&header)[..2]);
    }
    header
}

fn deflate(data: &[u8], choices: &mut Unstructured<'_>) -> Result<Vec<u8>> {
    let level = Compression::new(choices.int_in_range(0..=9)?);
    let mut encoder = Compress::new_with_window_bits(level, false, choices.int_in_range(9..=15)?);
    let mut body = Vec::with_capacity(2 * data.len() + 1024);
    for piece in pieces(data, choices)? {
        let flush = *choices.choose(&FLUSHES)?;
        encoder.compress_vec(piece, &mut body, flush).unwrap();
    }
    encoder
        .compress_vec(&[], &mut body, FlushCompress::Finish)
        .unwrap();
    Ok(body)
}

fn trailer(data: &[u8]) -> Vec<u8> {
    let mut checksum = Crc::new();
    checksum.update(data);
    [checksum.sum(), checksum.amount()]
        .map(u32::to_le_bytes)
        .concat()
}
