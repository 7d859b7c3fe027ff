//! The readers and the planner name flags in their messages. A client has keys in their place.

/// The other flags are the operator's, or have no key.
const KEYS: [(&str, &str); 16] = [
    ("--capacity", "capacity"),
    ("--column", "columns"),
    ("--decimal", "decimal"),
    ("--km-per-ms", "km_per_ms"),
    ("--links", "links"),
    ("--measured-only", "measured_only"),
    ("--pin", "pins"),
    ("--read-as", "read_as"),
    ("--real-zeros", "real_zeros"),
    ("--rtt", "rtt"),
    ("--segment", "segment"),
    ("--sink", "sink"),
    ("--site-latency", "site_latency_ms"),
    ("--streams", "streams"),
    ("--unit", "unit"),
    ("--weight", "weight"),
];

/// A message with each flag's key in backticks. What it quotes is a user's text, and stays.
pub(crate) fn with_keys(message: &str) -> String {
    let (mut text, mut rest, mut is_quoted) = (String::new(), message, false);
    while let Some(sign) = rest.chars().next() {
        let is_in_word = |sign: char| sign == '-' || sign.is_alphanumeric();
        let length = match sign {
            '\\' => 1 + rest[1..].chars().next().map_or(0, char::len_utf8),
            _ if is_in_word(sign) => rest.find(|it| !is_in_word(it)).unwrap_or(rest.len()),
            _ => sign.len_utf8(),
        };
        let word;
        (word, rest) = rest.split_at(length);
        is_quoted ^= word == "\"";
        match KEYS.iter().find(|(flag, _)| *flag == word && !is_quoted) {
            Some((_, key)) => text.extend(["`", key, "`"]),
            None => text.push_str(word),
        }
    }
    text
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_whole_flags_outside_quotes_become_keys() {
        assert_eq!(
            with_keys(r#"no "a\" --sink é"; say --sink "é" (--real-zeros), --sinks, --max-depth\"#),
            r#"no "a\" --sink é"; say `sink` "é" (`real_zeros`), --sinks, --max-depth\"#
        );
    }
}
