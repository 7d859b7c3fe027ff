//! A text's tokens, without spaces and comments, and the bytes that each covers.

use sqlparser::tokenizer::{self, Location, Token, TokenWithSpan, Tokenizer};

use super::dialect::{StreamDialect, bare_word, hide_keywords};
use crate::error::{Fault, Result, Span, WHOLE, with_line_feeds};
use crate::limits::{MAX_NAME_BYTES, too_many};

pub(crate) struct Tokens<'a> {
    pub(crate) text: &'a str,
    /// The last is the end of the text.
    pub(super) list: Vec<TokenWithSpan>,
    spans: Vec<Span>,
    /// For each `(` that is closed, the position of its `)`.
    closers: Vec<Option<usize>>,
}

impl<'a> Tokens<'a> {
    pub(crate) fn read(text: &'a str, most_bytes: usize) -> Result<Self> {
        if text.len() > most_bytes {
            return Err(too_many(most_bytes, "bytes of SQL", WHOLE));
        }
        let fed = with_line_feeds(text);
        let mut walk = Walk { text: &fed, at: Location::new(1, 1), byte: 0 };
        let mut list = Vec::new();
        let dialect = StreamDialect::default();
        if let Err(error) =
            Tokenizer::new(&dialect, &fed).tokenize_with_location_into_buf(&mut list)
        {
            // The token that failed starts where the last good one ends.
            let start = list.last().map_or(0, |last| walk.to(last.span.end));
            let message = match text[start..].chars().next() {
                Some('\'' | '"' | '`') => "this quote is never closed".to_owned(),
                Some('/') => "this comment is never closed".to_owned(),
                _ => format!("cannot read this: {}", error.message.escape_debug()),
            };
            return Err(Fault::new(start..text.len(), message));
        }
        list.retain(|it| !matches!(it.token, Token::Whitespace(_) | Token::Char('\u{feff}')));
        hide_keywords(&mut list);
        let end = list.last().map_or(walk.at, |last| last.span.end);
        list.push(TokenWithSpan::new(Token::EOF, tokenizer::Span::new(end, end)));
        let spans = list.iter().map(|it| walk.to(it.span.start)..walk.to(it.span.end)).collect();
        let tokens = Self { text, closers: closers(&list), list, spans };
        let is_long = |it: &TokenWithSpan| matches!(&it.token, Token::Word(word) if word.value.len() > MAX_NAME_BYTES);
        match tokens.list.iter().position(is_long) {
            Some(at) => Err(too_many(MAX_NAME_BYTES, "bytes in a name", tokens.span(at))),
            None => Ok(tokens),
        }
    }

    /// The stretches between semicolons that hold anything.
    pub(crate) fn statements(&self) -> impl Iterator<Item = Span> {
        let mut first = 0;
        let ends = self.list.iter().map(|it| matches!(it.token, Token::SemiColon | Token::EOF));
        ends.enumerate().filter(|&(_, ends)| ends).filter_map(move |(end, _)| {
            let first = std::mem::replace(&mut first, end + 1);
            (first < end).then(|| self.cover(first, end - 1))
        })
    }

    /// Past the end, the end.
    pub(super) fn token(&self, at: usize) -> &Token {
        &self.list[at.min(self.list.len() - 1)].token
    }

    pub(super) fn span(&self, at: usize) -> Span {
        self.spans[at.min(self.spans.len() - 1)].clone()
    }

    pub(super) fn cover(&self, first: usize, last: usize) -> Span {
        self.span(first).start..self.span(last.max(first)).end
    }

    /// The position of the token that starts here.
    pub(super) fn at(&self, start: Location) -> usize {
        self.list.partition_point(|it| it.span.start < start)
    }

    /// The parenthesis that closes the first one at or after `from`; `from` itself if none does.
    pub(super) fn closing(&self, from: usize) -> usize {
        let opening = (from..self.list.len()).find(|&at| *self.token(at) == Token::LParen);
        opening.and_then(|at| self.closers[at]).unwrap_or(from)
    }

    pub(super) fn word(&self, at: usize) -> Option<&str> {
        bare_word(self.token(at))
    }
}

fn closers(list: &[TokenWithSpan]) -> Vec<Option<usize>> {
    let (mut closers, mut open) = (vec![None; list.len()], Vec::new());
    for (at, it) in list.iter().enumerate() {
        if it.token == Token::LParen {
            open.push(at);
        } else if it.token == Token::RParen
            && let Some(opening) = open.pop()
        {
            closers[opening] = Some(at);
        }
    }
    closers
}

/// Turns the tokenizer's lines and columns, in rising order, into bytes.
struct Walk<'a> {
    text: &'a str,
    at: Location,
    byte: usize,
}

impl Walk<'_> {
    fn to(&mut self, target: Location) -> usize {
        let mut letters = self.text[self.byte..].chars();
        while self.at < target
            && let Some(letter) = letters.next()
        {
            self.byte += letter.len_utf8();
            self.at = match letter {
                '\n' => Location::new(self.at.line + 1, 1),
                _ => Location::new(self.at.line, self.at.column + 1),
            };
        }
        self.byte
    }
}
