//! Random numbers without state.

/// The `index`-th random number of `seed`. It has no state, so any thread or device draws the same.
#[inline]
pub fn draw(seed: u32, index: u32) -> u32 {
    // The multipliers are those of MurmurHash3's finaliser.
    let mix = |mut bits: u32| {
        bits = (bits ^ (bits >> 16)).wrapping_mul(0x85eb_ca6b);
        bits = (bits ^ (bits >> 13)).wrapping_mul(0xc2b2_ae35);
        bits ^ (bits >> 16)
    };
    mix(mix(seed).wrapping_add(index.wrapping_add(1).wrapping_mul(0x9e37_79b9)))
}
