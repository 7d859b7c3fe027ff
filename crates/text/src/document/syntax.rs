//! Writes YAML and JSON. Maps are on one line each, where the two differ only in their quotes.

use std::fmt::Write as _;
use std::io::{self, Write};

use crate::batches::write_rows;
use crate::table::cell::{parse_flag, push_number};

/// A language that scenarios are written in.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Syntax {
    /// `.yaml` or `.yml`
    Yaml,
    /// `.json`
    Json,
}

impl Syntax {
    /// The syntax that a file's extension promises, in any letter case.
    pub fn from_extension(extension: &str) -> Option<Self> {
        match &*extension.to_lowercase() {
            "yaml" | "yml" => Some(Self::Yaml),
            "json" => Some(Self::Json),
            _ => None,
        }
    }

    /// Appends a text so that every reader takes it for one, not for a number or a `false`.
    #[inline]
    pub fn push_text(self, out: &mut String, text: &str) {
        let is_word = text.starts_with(|it: char| it.is_ascii_alphabetic())
            && text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_.-".contains(&byte));
        if self == Self::Yaml
            && is_word
            && parse_flag(text).is_none()
            && !text.eq_ignore_ascii_case("null")
        {
            return out.push_str(text);
        }
        out.push('"');
        for sign in text.chars() {
            match sign {
                '"' | '\\' => out.extend(['\\', sign]),
                '\n' => out.push_str("\\n"),
                _ if Self::needs_escape(sign) => _ = write!(out, "\\u{:04x}", u32::from(sign)),
                _ => out.push(sign),
            }
        }
        out.push('"');
    }

    /// Whether YAML refuses a character, or may take it for a line break.
    pub fn needs_escape(sign: char) -> bool {
        sign.is_control()
            || matches!(sign, '\u{2028}' | '\u{2029}' | '\u{FEFF}' | '\u{FFFE}' | '\u{FFFF}')
    }

    /// Appends `{key: value, ...}`.
    #[inline]
    pub fn push_map(self, out: &mut String, fill: impl FnOnce(&mut FlowMap)) {
        out.push('{');
        fill(&mut FlowMap { syntax: self, out, is_empty: true });
        out.push('}');
    }
}

/// A map that is being written.
pub struct FlowMap<'a> {
    syntax: Syntax,
    out: &'a mut String,
    is_empty: bool,
}

impl FlowMap<'_> {
    /// Appends a key, and returns where its value goes.
    #[inline]
    pub fn key(&mut self, key: &str) -> &mut String {
        self.out.push_str(if std::mem::take(&mut self.is_empty) { "" } else { ", " });
        match (self.syntax, key) {
            // No reader takes this key for a `true`.
            (Syntax::Yaml, "y") => self.out.push('y'),
            _ => self.syntax.push_text(self.out, key),
        }
        self.out.push_str(": ");
        self.out
    }

    /// Adds a text.
    #[inline]
    pub fn text(&mut self, key: &str, text: &str) {
        self.syntax.push_text(self.key(key), text);
    }

    /// Adds a list of texts.
    pub fn texts(&mut self, key: &str, texts: &[String]) {
        self.key(key).push('[');
        for (at, text) in texts.iter().enumerate() {
            self.out.push_str(if at > 0 { ", " } else { "" });
            self.syntax.push_text(self.out, text);
        }
        self.out.push(']');
    }

    /// Adds a map, which `fill` writes.
    pub fn map(&mut self, key: &str, fill: impl FnOnce(&mut FlowMap)) {
        self.syntax.push_map(self.key(key), fill);
    }

    /// The number must be finite.
    #[inline]
    pub fn number(&mut self, key: &str, number: f64) {
        push_number(self.key(key), number);
    }
}

/// Writes a list after its key's colon, with each item on a line that is indented by `indent`.
pub fn write_list(
    out: &mut dyn Write,
    (syntax, indent): (Syntax, &str),
    count: usize,
    item: impl Fn(&mut String, usize) + Sync,
) -> io::Result<()> {
    if count == 0 {
        return out.write_all(b" []");
    }
    write_rows(out, count, |row, index| {
        match syntax {
            Syntax::Yaml => row.extend(["\n", indent, "- "]),
            Syntax::Json => row.extend([if index == 0 { " [\n" } else { ",\n" }, indent]),
        }
        item(row, index);
    })?;
    out.write_all(if syntax == Syntax::Json { b"]" } else { b"" })
}
