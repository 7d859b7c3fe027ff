//! How `sqlparser` reads our names and expressions.

use std::cell::Cell;

use sqlparser::ast::{Expr, Ident, Value};
use sqlparser::dialect::Dialect;
use sqlparser::keywords::Keyword;
use sqlparser::parser::{Parser, ParserError};
use sqlparser::tokenizer::{Token, TokenWithSpan};

use crate::limits::MAX_OPERATORS;

/// The words that are names only in quotes.
pub(super) const RESERVED: [&str; 16] = [
    "SELECT", "FROM", "WHERE", "HAVING", "INTO", "UNION", "JOIN", "ON", "AS", "AND", "OR", "WHEN",
    "THEN", "ELSE", "DISTINCT", "BETWEEN",
];

/// Whether a column of this name needs quotes.
pub fn is_reserved(name: &str) -> bool {
    is_among(name, &RESERVED) || is_among(name, &["NOT", "CASE", "CAST", "NULL", "TRUE", "FALSE"])
}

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
pub(super) fn hide_keywords(tokens: &mut [TokenWithSpan]) {
    use Keyword::*;
    const KEPT: [Keyword; 21] = [
        AND, OR, NOT, IS, NULL, TRUE, FALSE, IN, BETWEEN, LIKE, ILIKE, CASE, WHEN, THEN, ELSE, END,
        CAST, AS, DISTINCT, FROM, ESCAPE,
    ];
    // These are keywords only in such a row, and names anywhere else.
    const PHRASES: [&[&str]; 3] =
        [&["EXTRACT", "("], &["FILTER", "(", "WHERE"], &["AT", "TIME", "ZONE"]];
    let mut phrase_end = 0;
    for at in 0..tokens.len() {
        let is_here = |phrase: &&&[&str]| {
            phrase.iter().zip(at..).all(|(&wanted, at)| match tokens.get(at).map(|it| &it.token) {
                Some(Token::LParen) => wanted == "(",
                token => {
                    token.and_then(bare_word).is_some_and(|it| it.eq_ignore_ascii_case(wanted))
                }
            })
        };
        phrase_end = PHRASES.iter().find(is_here).map_or(phrase_end, |phrase| at + phrase.len());
        if let Token::Word(word) = &mut tokens[at].token
            && at >= phrase_end
            && !KEPT.contains(&word.keyword)
        {
            word.keyword = NoKeyword;
        }
    }
}

/// `TIMESTAMP '…'`, `DATE '…'`, `INTERVAL '5 minutes'` or `INTERVAL 5 MINUTE`, with its text.
fn time_literal(parser: &mut Parser) -> Option<Expr> {
    let word = bare_word(&parser.peek_token_ref().token)?;
    let is_interval = word.eq_ignore_ascii_case("INTERVAL");
    if !is_interval && !is_among(word, &["TIMESTAMP", "DATE"]) {
        return None;
    }
    let mut text = match &parser.peek_nth_token_ref(1).token {
        Token::SingleQuotedString(text) => text.clone(),
        Token::Number(digits, _) if is_interval => digits.clone(),
        _ => return None,
    };
    let prefix = Ident::with_span(parser.peek_token_ref().span, word.to_uppercase());
    parser.advance_token();
    let mut span = parser.next_token().span;
    if is_interval
        && text.trim().parse::<f64>().is_ok()
        && let Some(unit) = bare_word(&parser.peek_token_ref().token)
    {
        text = format!("{text} {unit}");
        span = parser.next_token().span;
    }
    let value = Box::new(Expr::Value(Value::SingleQuotedString(text).with_span(span)));
    Some(Expr::Prefixed { prefix, value })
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

    fn supports_filter_during_aggregation(&self) -> bool {
        true
    }

    /// The names of a time's parts are no keywords here.
    fn allow_extract_custom(&self) -> bool {
        true
    }

    /// Or a broken `CASE` would be tried again as a column's name.
    fn is_reserved_for_identifier(&self, _: Keyword) -> bool {
        true
    }

    fn parse_prefix(&self, parser: &mut Parser) -> Option<Result<Expr, ParserError>> {
        if let Some(literal) = time_literal(parser) {
            return Some(Ok(literal));
        }
        let is = |ahead, words: &[&str]| {
            bare_word(&parser.peek_nth_token_ref(ahead).token).is_some_and(|it| is_among(it, words))
        };
        if is(0, &["CASTTOTYPE"]) && parser.peek_nth_token_ref(1).token == Token::LParen {
            parser.advance_token();
            return Some(parser.parse_cast_expr(sqlparser::ast::CastKind::Cast));
        }
        let starts_clause = is(0, &["WINDOW", "GROUP"]) && is(1, &["TUMBLING", "SLIDING", "BY"]);
        (starts_clause || is(0, &RESERVED))
            .then(|| parser.expected_ref("an expression", parser.peek_token_ref()))
    }

    fn parse_infix(&self, _: &mut Parser, _: &Expr, _: u8) -> Option<Result<Expr, ParserError>> {
        self.operators.set(self.operators.get() + 1);
        (self.operators.get() > MAX_OPERATORS).then_some(Err(ParserError::RecursionLimitExceeded))
    }
}
