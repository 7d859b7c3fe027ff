//! Short decimal numbers, read with all their digits at once.

const EACH: u64 = u64::MAX / 0xFF;
const POWERS_OF_TEN: [f64; 8] = [1.0, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7];

/// Reads an optional minus and up to eight bytes: digits, and among them at most one `mark`.
///
/// The digits and the power of ten are both exact, so their quotient is rounded correctly.
#[inline(always)]
pub(super) fn short_decimal(cell: &[u8], mark: u8) -> Option<f64> {
    if let &[digit @ b'0'..=b'9'] = cell {
        return Some(f64::from(digit - b'0'));
    }
    let is_negative = *cell.first()? == b'-';
    let cell = &cell[usize::from(is_negative)..];
    // The last digit is in the top byte, and the bytes before the first are zeros.
    let mut digits = (word(cell)? ^ (EACH * u64::from(b'0'))) << (8 * (8 - cell.len()));
    let others = (digits.wrapping_add(EACH * (0x80 - 10)) | digits) & (EACH * 0x80);
    let mut decimals = 0;
    if others != 0 {
        let at = others.trailing_zeros() / 8;
        let is_mark = (digits >> (8 * at)) as u8 == mark ^ b'0';
        if !is_mark || others & (others - 1) != 0 || at == 7 {
            return None;
        }
        let whole = (1 << (8 * at)) - 1;
        digits = (digits & whole) << 8 | digits & !(whole << 8 | 0xFF);
        decimals = 7 - at as usize;
    }
    let pairs = (digits * 10 + (digits >> 8)) & 0x00FF_00FF_00FF_00FF;
    let fours = (pairs * 100 + (pairs >> 16)) & 0x0000_FFFF_0000_FFFF;
    let value = f64::from(fours as u32 * 10_000 + (fours >> 32) as u32) / POWERS_OF_TEN[decimals];
    Some(f64::from_bits(value.to_bits() | u64::from(is_negative) << 63))
}

/// One to eight bytes as a little-endian number, from loads that may overlap.
#[inline(always)]
fn word(bytes: &[u8]) -> Option<u64> {
    let length = bytes.len();
    if let (Some(&first), Some(&last)) = (bytes.first_chunk(), bytes.last_chunk()) {
        let [first, last] = [first, last].map(|four| u64::from(u32::from_le_bytes(four)));
        return (length <= 8).then(|| first | last << (8 * (length - 4)));
    }
    let byte = |at: usize| u64::from(bytes[at]) << (8 * at);
    (length > 0).then(|| byte(0) | byte(length / 2) | byte(length - 1))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_it_reads_has_the_standard_librarys_bits() {
        let alphabet = ["", "0", "7", "91", "305", ".", "-", "/", ":", "é"];
        let mut read = 0;
        for number in 0..100_000_usize {
            let part = |place| alphabet[number / 10_usize.pow(place) % 10];
            let cell: String = (0..5).map(part).collect();
            let expected = cell.parse::<f64>().ok();
            let is_short = cell.trim_start_matches('-').len() <= 8 && !cell.ends_with('.');
            assert_eq!(
                short_decimal(cell.as_bytes(), b'.').map(f64::to_bits),
                expected.filter(|_| is_short).map(f64::to_bits),
                "{cell}"
            );
            read += usize::from(is_short && expected.is_some());
        }
        assert!(read > 5000);
        assert_eq!(short_decimal(b"-12,25", b','), Some(-12.25));
        assert_eq!(short_decimal(b"12.25", b','), None);
    }
}
