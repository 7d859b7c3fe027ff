//! Messages that name settings. A setting is a flag on the command line and a key in the API, so a
//! message holds it as data, and each front words it.

use std::cell::RefCell;
use std::fmt;

/// An option that a message may tell the user to change.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum Setting {
    Backup,
    Capacity,
    Column,
    Decimal,
    FailureDomain,
    KeepRawWithin,
    KmPerMs,
    Links,
    MaxAggregators,
    MaxDepth,
    MaxMoves,
    MaxShare,
    MeasuredOnly,
    MinGain,
    NoSplit,
    Objective,
    ReadAs,
    RealZeros,
    RowBytes,
    Rtt,
    Segment,
    Sink,
    SiteLatency,
    Streams,
    TimeLimit,
    Unit,
    Weight,
    Within,
}

impl Setting {
    /// Its name in lower case, with `joint` between the words.
    pub fn name(self, joint: &str) -> String {
        let variant = format!("{self:?}");
        let joined = |(at, letter): (usize, char)| match at > 0 && letter.is_uppercase() {
            true => format!("{joint}{letter}"),
            false => letter.to_string(),
        };
        variant.char_indices().map(joined).collect::<String>().to_lowercase()
    }

    /// Its flag, which is also what the library's messages call it.
    pub fn flag(self) -> String {
        format!("--{}", self.name("-"))
    }
}

/// A text with settings in it. It displays with their flags.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Message {
    text: String,
    /// Each with the offset in `text` at which it stands.
    settings: Vec<(usize, Setting)>,
}

/// Makes a [`Message`] as `format!` makes a text. An argument may be a setting or another message,
/// but a name in braces is always plain text.
#[macro_export]
macro_rules! message {
    ($template:literal $(, $part:expr)* $(,)?) => {{
        let builder = $crate::MessageBuilder::default();
        builder.finish(format_args!($template $(, builder.part($part))*))
    }};
}

/// What [`message!`] writes to.
#[derive(Default)]
pub struct MessageBuilder(RefCell<Message>);

impl MessageBuilder {
    /// An argument that adds itself to the message, settings and all, when its turn comes.
    pub fn part(&self, part: impl Into<Message>) -> impl fmt::Display {
        let Message { text, settings } = part.into();
        fmt::from_fn(move |out| {
            let start = self.0.borrow().text.len();
            self.0.borrow_mut().settings.extend(settings.iter().map(|it| (start + it.0, it.1)));
            out.write_str(&text)
        })
    }

    /// Formats the template.
    pub fn finish(mut self: &Self, template: fmt::Arguments) -> Message {
        _ = fmt::write(&mut self, template);
        self.0.take()
    }
}

impl fmt::Write for &MessageBuilder {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        self.0.borrow_mut().text.write_str(text)
    }
}

impl Message {
    /// Whether it mentions a setting.
    pub fn names(&self, setting: Setting) -> bool {
        self.settings.iter().any(|it| it.1 == setting)
    }

    /// The text, with each setting as `name` calls it.
    pub fn worded(&self, name: impl Fn(Setting) -> String) -> String {
        let mut text = self.text.clone();
        self.settings.iter().rev().for_each(|&(at, it)| text.insert_str(at, &name(it)));
        text
    }

    /// The message without a closing clause that starts with a setting, as in `; --unit changes that`.
    #[must_use]
    pub fn without_hint(&self) -> Self {
        let statement = self.settings.first().and_then(|it| self.text[..it.0].strip_suffix("; "));
        statement.map_or_else(|| self.clone(), Self::from)
    }
}

impl<T: Into<String>> From<T> for Message {
    fn from(text: T) -> Self {
        Self { text: text.into(), settings: Vec::new() }
    }
}

impl From<Setting> for Message {
    fn from(setting: Setting) -> Self {
        Self { text: String::new(), settings: vec![(0, setting)] }
    }
}

impl fmt::Display for Message {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(&self.worded(Setting::flag))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_front_words_the_settings_and_leaves_a_users_text_alone() {
        let whole =
            message!("no é--sink{}", message!("; {} or {}", Setting::KmPerMs, Setting::Sink));
        assert_eq!(whole.to_string(), "no é--sink; --km-per-ms or --sink");
        assert_eq!(whole.worded(|it| it.name("_")), "no é--sink; km_per_ms or sink");
        assert_eq!(whole.without_hint().to_string(), "no é--sink");
    }
}
