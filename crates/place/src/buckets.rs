//! The counting sort behind grids and groups.

/// Orders the positions of `keys` by key, stably. Also returns where each of the `buckets` starts
/// in that order, and where the last one ends.
pub(crate) fn sort(keys: &[u32], buckets: usize) -> (Vec<u32>, Vec<u32>) {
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

#[cfg(test)]
mod tests {
    #[test]
    fn equal_keys_keep_their_order() {
        assert_eq!(super::sort(&[2, 0, 2, 0], 3), (vec![1, 3, 0, 2], vec![0, 2, 2, 4]));
    }
}
