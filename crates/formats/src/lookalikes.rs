//! Names that look alike, and so may be one name that was typed in two ways.

use foldhash::HashMap;
use tributary_model::wording::quoted;
use tributary_model::{Message, message};

/// A note on the first two such names, which are taken for different `things`.
pub(crate) fn note<'a>(
    names: impl IntoIterator<Item = &'a str> + Clone,
    things: &str,
) -> Option<Message> {
    let is_plain = |name: &str| {
        !name.ends_with('.')
            && name.bytes().all(|it| it.is_ascii_graphic() && !it.is_ascii_uppercase())
    };
    if names.clone().into_iter().all(is_plain) {
        return None;
    }
    let (mut seen, mut accented) = (HashMap::default(), HashMap::default());
    let twins = names.into_iter().find_map(|name| {
        let recoded = (!name.is_ascii()).then(|| accented.insert(outline(name), name)).flatten();
        let twin = seen.insert(plain(name), name);
        Some([twin.or(recoded.filter(|other| differ_in_encoding(other, name)))?, name])
    })?;
    let [first, second] = twins.map(quoted);
    Some(message!("took {first} and {second} for different {things}"))
}

/// Without letter case, odd blanks, full-width letters and a full stop.
fn plain(name: &str) -> String {
    let usual = |sign: char| match sign {
        '\u{FF01}'..='\u{FF5E}' => char::from((u32::from(sign) - 0xFEE0) as u8),
        _ if sign.is_whitespace() => ' ',
        _ => sign,
    };
    let name = name.trim_end_matches(['.', '\0']).trim();
    name.chars().map(usual).flat_map(char::to_lowercase).collect()
}

fn is_accent(sign: char) -> bool {
    ('\u{300}'..='\u{36F}').contains(&sign)
}

/// With a `?` for each letter that is not ASCII, or has a combining accent.
fn outline(name: &str) -> String {
    name.chars().fold(String::new(), |mut outline, sign| {
        outline.truncate(outline.len().saturating_sub(is_accent(sign).into()));
        outline.push(if sign.is_ascii() { sign } else { '?' });
        outline
    })
}

/// Whether one name has accented letters where the other has letters with combining accents.
pub(crate) fn differ_in_encoding(a: &str, b: &str) -> bool {
    !a.is_ascii() && a.contains(is_accent) != b.contains(is_accent) && outline(a) == outline(b)
}
