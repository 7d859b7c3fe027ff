//! Text and figures for SVG and HTML.

/// Appends formatted text to a `String`, which cannot fail.
macro_rules! put {
    ($out:expr, $($format:tt)*) => {{
        use std::fmt::Write as _;
        let _ = writeln!($out, $($format)*);
    }};
}
pub(crate) use put;

/// Text for an element or an attribute. Characters that XML cannot hold are spelled out.
pub(crate) fn escaped(text: &str) -> String {
    let mut out = String::with_capacity(text.len());
    for character in text.chars() {
        match character {
            '&' => out.push_str("&amp;"),
            '<' => out.push_str("&lt;"),
            '>' => out.push_str("&gt;"),
            '"' => out.push_str("&quot;"),
            '\'' | '\t' | '\n' | '\r' => out.push_str(&format!("&#{};", u32::from(character))),
            '\0'..='\x1F' | '\u{FFFE}' | '\u{FFFF}' => out.extend(character.escape_unicode()),
            _ => out.push(character),
        }
    }
    out
}

/// Escaped text that is cut to fit a label.
pub(crate) fn label(text: &str) -> String {
    match text.char_indices().nth(28) {
        Some((end, _)) => escaped(&text[..end]) + "…",
        None => escaped(text),
    }
}

/// A measurement to about three significant digits.
pub(crate) fn figure(value: f64) -> String {
    match value.abs() {
        ..1e-9 => "0".to_owned(),
        ..1e-5 => format!("{value:.1e}"),
        ..0.001 => format!("{value:.5}"),
        ..0.01 => format!("{value:.4}"),
        ..1.0 => format!("{value:.3}"),
        ..10.0 => format!("{value:.2}"),
        ..1000.0 => format!("{value:.1}"),
        ..1e7 => format!("{value:.0}"),
        _ => format!("{value:.2e}"),
    }
}

/// A difference, with its sign.
pub(crate) fn signed(value: f64) -> String {
    format!("{}{}", if value >= 1e-9 { "+" } else { "" }, figure(value))
}

/// A share as a percentage. It is infinite where a node without capacity receives something.
pub(crate) fn percent(share: f64) -> String {
    match 100.0 * share {
        percent @ ..1e6 => format!("{percent:.0}%"),
        percent if percent.is_finite() => format!("{percent:.1e}%"),
        _ => "∞".to_owned(),
    }
}
