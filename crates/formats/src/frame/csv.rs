//! CSV for Tributary's own readers, which then treat every kind of table alike.

use tributary_text::{DecimalMark, is_plain, push_text};

/// A text that grows cell by cell. No spreadsheet opens it, so a cell such as `-` is not guarded.
#[derive(Clone)]
pub(crate) struct Csv {
    text: String,
    mark: DecimalMark,
    is_in_row: bool,
}

impl Csv {
    /// Its numbers get the mark that the reader will be told to expect.
    pub(crate) fn new(mark: DecimalMark) -> Self {
        Self { text: String::new(), mark, is_in_row: false }
    }

    fn start_cell(&mut self) -> &mut String {
        self.text.extend(std::mem::replace(&mut self.is_in_row, true).then_some(','));
        &mut self.text
    }

    pub(crate) fn text(&mut self, text: &str) {
        let out = self.start_cell();
        if is_plain(text) {
            out.push_str(text);
        } else if text.starts_with(['\'', '=']) {
            // Readers would take these for a guard, unless they have one.
            push_text(out, text);
        } else {
            out.extend(["\"", &text.replace('"', "\"\""), "\""]);
        }
    }

    /// NaN is an empty cell.
    pub(crate) fn number(&mut self, number: f64) {
        if self.mark == DecimalMark::Point {
            return super::push_figure(self.start_cell(), number);
        }
        let mut text = String::new();
        super::push_figure(&mut text, number);
        self.text(&text.replace('.', ","));
    }

    /// With its unit, which no flag overrules.
    pub(crate) fn duration(&mut self, ms: f64) {
        let text = format!("{} ms", (ms * 1e6).round() / 1e6);
        self.text(&if self.mark == DecimalMark::Point { text } else { text.replace('.', ",") });
    }

    /// Titles that only count the columns, as pandas gives by default, would pass for a row.
    pub(crate) fn header(&mut self, titles: &[&str]) {
        if titles.iter().enumerate().any(|(at, title)| title.parse() != Ok(at)) {
            titles.iter().for_each(|title| self.text(title));
            self.end_row();
        }
    }

    pub(crate) fn end_row(&mut self) {
        self.text.push('\n');
        self.is_in_row = false;
    }

    pub(crate) fn len(&self) -> usize {
        self.text.len()
    }

    pub(crate) fn finish(self) -> String {
        self.text
    }
}
