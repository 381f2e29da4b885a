//! The digest by which the tables in `grammar/` know upstream's texts.

/// FNV-1a, in 32 bits.
pub fn digest(bytes: impl IntoIterator<Item = u8>) -> u32 {
    bytes.into_iter().fold(0x811c_9dc5, |digest, byte| {
        (digest ^ u32::from(byte)).wrapping_mul(0x0100_0193)
    })
}
