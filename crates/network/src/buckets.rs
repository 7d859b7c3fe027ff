//! The counting sorts behind grids, groups and wedges.

/// Orders the positions of `keys` by key, stably. Also returns where each of the `buckets` starts
/// in that order, and where the last one ends.
pub fn sort(keys: &[u32], buckets: usize) -> (Vec<u32>, Vec<u32>) {
    let mut start = vec![0u32; buckets + 1];
    keys.iter().for_each(|&key| start[key as usize] += 1);
    (1..=buckets).for_each(|bucket| start[bucket] += start[bucket - 1]);
    let mut order = vec![0; keys.len()];
    for (position, &key) in keys.iter().enumerate().rev() {
        start[key as usize] -= 1;
        order[start[key as usize] as usize] = position as u32;
    }
    (order, start)
}

/// An entry for [`sort_keyed`]. `entry as u32` gives the value back.
#[inline(always)]
pub fn keyed(key: u32, value: u32) -> u64 {
    u64::from(key) << 32 | u64::from(value)
}

/// Orders entries by key, stably, a byte at a time. From a few hundred on, comparing takes longer.
pub fn sort_keyed(entries: &mut Vec<u64>) {
    let byte = |entry: u64, place: usize| usize::from((entry >> (32 + 8 * place)) as u8);
    let mut counts = [[0u32; 256]; 4];
    for &entry in entries.iter() {
        (0..4).for_each(|place| counts[place][byte(entry, place)] += 1);
    }
    let mut sorted = vec![0; entries.len()];
    for (place, next) in counts.iter_mut().enumerate() {
        next.iter_mut().fold(0, |start, count| start + std::mem::replace(count, start));
        for &entry in entries.iter() {
            let at = &mut next[byte(entry, place)];
            sorted[*at as usize] = entry;
            *at += 1;
        }
        std::mem::swap(entries, &mut sorted);
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn equal_keys_keep_their_order() {
        assert_eq!(super::sort(&[2, 0, 2, 0], 3), (vec![1, 3, 0, 2], vec![0, 2, 2, 4]));
        let entry = |at: u32| super::keyed((at % 97).wrapping_mul(0x9e37_79b9), !at);
        let mut entries: Vec<u64> = (0..1000).map(entry).collect();
        let mut expected = entries.clone();
        expected.sort_by_key(|entry| entry >> 32);
        super::sort_keyed(&mut entries);
        assert_eq!(entries, expected);
    }
}
