//! How `sqlparser` reads our names and expressions.

use std::cell::Cell;

use sqlparser::ast::Expr;
use sqlparser::dialect::Dialect;
use sqlparser::keywords::Keyword;
use sqlparser::parser::{Parser, ParserError};
use sqlparser::tokenizer::Token;

use crate::limits::MAX_OPERATORS;

/// The words that are names only in quotes.
pub(super) const RESERVED: [&str; 16] = [
    "SELECT", "FROM", "WHERE", "HAVING", "INTO", "UNION", "JOIN", "ON", "AS", "AND", "OR", "WHEN",
    "THEN", "ELSE", "DISTINCT", "BETWEEN",
];

/// The token's text, if it is a word without quotes.
pub(super) fn bare_word(token: &Token) -> Option<&str> {
    match token {
        Token::Word(word) if word.quote_style.is_none() => Some(&word.value),
        _ => None,
    }
}

pub(super) fn is_among(word: &str, words: &[&str]) -> bool {
    words.iter().any(|it| it.eq_ignore_ascii_case(word))
}

/// Leaves `sqlparser` only the keywords of our expressions. It knows a thousand more, and streams
/// have columns called `value`, `user`, `timestamp` and `double`.
pub(super) fn hide_keyword(token: &mut Token) {
    use Keyword::*;
    const KEPT: [Keyword; 21] = [
        AND, OR, NOT, IS, NULL, TRUE, FALSE, IN, BETWEEN, LIKE, ILIKE, CASE, WHEN, THEN, ELSE, END,
        CAST, AS, DISTINCT, FROM, ESCAPE,
    ];
    if let Token::Word(word) = token
        && !KEPT.contains(&word.keyword)
    {
        word.keyword = NoKeyword;
    }
}

#[derive(Debug, Default)]
pub(super) struct StreamDialect {
    /// In the current expression. The parser bounds its own recursion, but it builds a chain such
    /// as `a + b + …` in a loop, and dropping that recurses.
    pub(super) operators: Cell<usize>,
}

impl Dialect for StreamDialect {
    fn is_identifier_start(&self, letter: char) -> bool {
        letter.is_alphabetic() || letter == '_'
    }

    fn is_identifier_part(&self, letter: char) -> bool {
        // The range holds accents that follow their letter.
        letter.is_alphanumeric() || matches!(letter, '_' | '$' | '\u{300}'..='\u{36f}')
    }

    fn supports_bang_not_operator(&self) -> bool {
        true
    }

    /// Or a broken `CASE` would be tried again as a column's name.
    fn is_reserved_for_identifier(&self, _: Keyword) -> bool {
        true
    }

    fn parse_prefix(&self, parser: &mut Parser) -> Option<Result<Expr, ParserError>> {
        let is = |ahead, words: &[&str]| {
            bare_word(&parser.peek_nth_token_ref(ahead).token).is_some_and(|it| is_among(it, words))
        };
        let starts_clause = is(0, &["WINDOW", "GROUP"]) && is(1, &["TUMBLING", "SLIDING", "BY"]);
        (starts_clause || is(0, &RESERVED))
            .then(|| parser.expected_ref("an expression", parser.peek_token_ref()))
    }

    fn parse_infix(&self, _: &mut Parser, _: &Expr, _: u8) -> Option<Result<Expr, ParserError>> {
        self.operators.set(self.operators.get() + 1);
        (self.operators.get() > MAX_OPERATORS).then_some(Err(ParserError::RecursionLimitExceeded))
    }
}
