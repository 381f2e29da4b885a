//! The hash that the tables in `grammar/` use to recognise upstream Caffe's files and source code.

/// Computes the 32-bit FNV-1a hash.
pub fn digest(bytes: impl IntoIterator<Item = u8>) -> u32 {
    bytes.into_iter().fold(0x811c_9dc5, |digest, byte| {
        (digest ^ u32::from(byte)).wrapping_mul(0x0100_0193)
    })
}
