//! Numbers and names as messages show them.

/// A count with its thousands marked: `1,000,000`.
pub fn count(value: usize) -> String {
    let digits = value.to_string();
    let mut text = String::new();
    for (position, digit) in digits.char_indices() {
        if position > 0 && (digits.len() - position).is_multiple_of(3) {
            text.push(',');
        }
        text.push(digit);
    }
    text
}

/// A count and its noun, which takes an `s` unless there is just one.
pub fn counted(value: usize, noun: &str) -> String {
    format!("{} {noun}{}", count(value), if value == 1 { "" } else { "s" })
}

/// A load to twelve digits, which hides the noise of summing fractions.
pub fn amount(value: f64) -> String {
    format!("{value:.11e}").parse().unwrap_or(value).to_string()
}

/// A user's text for a message: in quotes, cut short, and without raw control characters.
pub fn quoted(text: &str) -> String {
    match text.char_indices().nth(60) {
        Some((end, _)) => format!("{:?}…", &text[..end]),
        None => format!("{text:?}"),
    }
}

/// The first few of some names, for a message.
pub fn listed<'a>(names: impl IntoIterator<Item = &'a str>) -> String {
    let mut names = names.into_iter();
    let shown: Vec<String> = names.by_ref().take(10).map(quoted).collect();
    shown.join(", ") + if names.next().is_some() { ", …" } else { "" }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_read_well() {
        assert_eq!([count(0), count(999), count(1_234_567)], ["0", "999", "1,234,567"]);
        assert_eq!([counted(1, "node"), counted(2, "node")], ["1 node", "2 nodes"]);
        assert_eq!([amount(0.1 + 0.2), amount(50.0)], ["0.3", "50"]);
    }
}
