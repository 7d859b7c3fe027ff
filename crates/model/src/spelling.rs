//! Near misses, for "did you mean".

/// The candidate that `word` most likely is a misspelling of. Letter case does not count.
pub fn nearest<'a>(word: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    // Edit distance is quadratic, and nobody mistypes a long id by hand.
    const LONGEST_TYPED: usize = 80;
    let word = word.trim().to_lowercase();
    let allowed = match word.len() {
        0..=2 => 0,
        3..=6 => 1,
        7..=LONGEST_TYPED => 2,
        _ => return None,
    };
    let close = candidates.into_iter().filter(|other| other.len().abs_diff(word.len()) <= allowed);
    // An edit changes at most two letter counts, which rules out most of a million ids cheaply.
    let letters = letter_counts(&word);
    let is_alike = |other: &&str| {
        let differences = letters.iter().zip(letter_counts(other)).map(|(a, b)| a.abs_diff(b));
        !other.is_ascii()
            || !word.is_ascii()
            || differences.map(usize::from).sum::<usize>() <= 2 * allowed
    };
    close
        .filter(is_alike)
        .map(|other| (strsim::osa_distance(&word, &other.to_lowercase()), other))
        .filter(|&(distance, _)| distance <= allowed)
        .min_by_key(|&(distance, _)| distance)
        .map(|(_, other)| other)
}

/// Both cases of an ASCII letter share a count. `word` must be shorter than 256 bytes.
fn letter_counts(word: &str) -> [u8; 32] {
    let mut counts = [0; 32];
    word.bytes().for_each(|byte| counts[usize::from(byte % 32)] += 1);
    counts
}

/// A clause that suggests the near miss, or nothing.
pub fn suggestion<'a>(word: &str, candidates: impl IntoIterator<Item = &'a str>) -> String {
    nearest(word, candidates).map_or_else(String::new, |near| {
        format!(" (did you mean {}?)", crate::wording::quoted(near))
    })
}
