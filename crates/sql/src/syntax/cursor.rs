//! The place that the grammar has reached, and what to say when it cannot go on.

use sqlparser::parser::{Parser, ParserError};
use sqlparser::tokenizer::{Location, Token};
use tributary_model::spelling::nearest;
use tributary_model::wording::quoted;

use super::dialect::{RESERVED, StreamDialect, is_among};
use super::{Name, Phrase, Tokens};
use crate::error::{Fault, Result, Span};
use crate::limits::{MAX_DEPTH, MAX_OPERATORS, too_many};

/// Words that start a clause, so that they are an alias only after `AS`.
const CLAUSES: [&str; 7] = ["GROUP", "WINDOW", "INNER", "LEFT", "RIGHT", "FULL", "OUTER"];

/// What other SQL has, by its first word.
const UNSUPPORTED: [(&str, &str); 15] = [
    ("ORDER", "ORDER BY is not supported: a stream never ends, so it cannot be sorted"),
    ("LIMIT", "LIMIT is not supported: a query runs until it is stopped"),
    ("OFFSET", "OFFSET is not supported: a query runs until it is stopped"),
    ("FETCH", "FETCH is not supported: a query runs until it is stopped"),
    ("DISTINCT", "DISTINCT is not supported: use GROUP BY with a WINDOW"),
    ("INTERSECT", "INTERSECT is not supported: use a JOIN with a WINDOW"),
    ("EXCEPT", "EXCEPT is not supported: use a LEFT JOIN with a WINDOW, and IS NULL"),
    ("WITH", "WITH is not supported: write the subquery in FROM"),
    ("CROSS", "CROSS JOIN is not supported: write JOIN … ON TRUE with a WINDOW"),
    ("NATURAL", "NATURAL JOIN is not supported: write JOIN … ON a.key = b.key"),
    ("USING", "USING is not supported: write ON a.key = b.key"),
    ("OVER", "OVER is not supported: use GROUP BY with a WINDOW"),
    ("FILTER", "FILTER follows an aggregate, as in COUNT(*) FILTER (WHERE value > 20)"),
    ("INSERT", "INSERT is not supported: end the SELECT with INTO and the sink's name"),
    ("CREATE", "CREATE is not supported: streams and sinks are declared in the scenario"),
];

pub(super) struct Cursor<'a> {
    pub(super) tokens: &'a Tokens<'a>,
    dialect: &'a StreamDialect,
    parser: Parser<'a>,
    /// The keywords that were looked for in vain, each with the position of the token.
    missed: Vec<(usize, &'static str)>,
    /// The position of the latest alias without `AS`, which may be a misspelt keyword.
    bare_alias: Option<usize>,
}

impl<'a> Cursor<'a> {
    pub(super) fn new(tokens: &'a Tokens<'a>, dialect: &'a StreamDialect) -> Self {
        let parser = Parser::new(dialect).with_recursion_limit(MAX_DEPTH);
        let parser = parser.with_tokens_with_locations(tokens.list.clone());
        Self { tokens, dialect, parser, missed: Vec::new(), bare_alias: None }
    }

    /// The position of the next token.
    pub(super) fn at(&self) -> usize {
        self.parser.index()
    }

    pub(super) fn peek(&self, ahead: usize) -> &'a Token {
        self.tokens.token(self.at() + ahead)
    }

    /// From the token at `first` to the last that was taken.
    pub(super) fn since(&self, first: usize) -> Span {
        self.tokens.cover(first, self.at().saturating_sub(1))
    }

    /// An error about the next token.
    pub(super) fn fault(&self, message: impl Into<String>) -> Fault {
        Fault::new(self.tokens.span(self.at()), message)
    }

    pub(super) fn skip(&mut self) {
        self.parser.advance_token();
    }

    pub(super) fn take(&mut self, token: &Token) -> bool {
        self.parser.consume_token(token)
    }

    pub(super) fn expect(&mut self, token: &Token) -> Result<()> {
        if self.take(token) { Ok(()) } else { Err(self.expected(&format!("\"{token}\""))) }
    }

    pub(super) fn sees(&self, ahead: usize, keyword: &str) -> bool {
        self.tokens.word(self.at() + ahead).is_some_and(|word| word.eq_ignore_ascii_case(keyword))
    }

    /// Whether the word there is `keyword` or a misspelling of it.
    pub(super) fn sees_near(&self, ahead: usize, keyword: &str) -> bool {
        self.tokens.word(self.at() + ahead).and_then(|word| nearest(word, [keyword])).is_some()
    }

    pub(super) fn take_word(&mut self, keyword: &'static str) -> bool {
        let is_there = self.sees(0, keyword);
        if is_there {
            self.skip();
        } else {
            let at = self.at();
            self.missed.retain(|&(earlier, _)| earlier == at);
            self.missed.push((at, keyword));
        }
        is_there
    }

    pub(super) fn expect_word(&mut self, keyword: &'static str) -> Result<()> {
        if self.take_word(keyword) { Ok(()) } else { Err(self.expected(keyword)) }
    }

    pub(super) fn name(&mut self, what: &str) -> Result<Name> {
        let is_reserved = self.tokens.word(self.at()).is_some_and(|word| is_among(word, &RESERVED));
        match self.peek(0) {
            Token::Word(word) if !is_reserved => {
                self.skip();
                Ok(Name { text: word.value.clone(), span: self.since(self.at() - 1) })
            }
            _ => Err(self.expected(what)),
        }
    }

    pub(super) fn alias(&mut self) -> Result<Option<Name>> {
        if self.take_word("AS") {
            return self.name("a name").map(Some);
        }
        let is_keyword = self.tokens.word(self.at()).is_some_and(|word| {
            is_among(word, &RESERVED) || is_among(word, &CLAUSES) || unsupported(word).is_some()
        });
        if is_keyword || !matches!(self.peek(0), Token::Word(_)) {
            return Ok(None);
        }
        self.bare_alias = Some(self.at());
        self.name("a name").map(Some)
    }

    pub(super) fn phrase(&mut self) -> Result<Phrase> {
        let first = self.at();
        self.dialect.operators.set(0);
        match self.parser.parse_expr() {
            Ok(expr) => Ok(Phrase { expr, span: self.since(first) }),
            Err(ParserError::RecursionLimitExceeded) => {
                let span = self.tokens.span(first);
                Err(match self.dialect.operators.get() > MAX_OPERATORS {
                    true => too_many(MAX_OPERATORS, "operators in one expression", span),
                    false => too_many(MAX_DEPTH, "levels in one expression", span),
                })
            }
            Err(ParserError::ParserError(text) | ParserError::TokenizerError(text)) => {
                Err(self.reworded(&text))
            }
        }
    }

    /// `sqlparser` gives only text: `Expected: …, found: … at Line: 1, Column: 2`.
    fn reworded(&self, text: &str) -> Fault {
        let place = text.rsplit_once(" at Line: ").and_then(|(_, place)| {
            let (line, column) = place.split_once(", Column: ")?;
            Some(self.tokens.at(Location::new(line.parse().ok()?, column.parse().ok()?)))
        });
        let at = place.unwrap_or(self.at());
        if self.tokens.word(at).is_some_and(|word| word.eq_ignore_ascii_case("SELECT")) {
            let message = "a subquery can stand only in FROM; for IN or EXISTS, use a JOIN";
            return Fault::new(self.tokens.span(at), message);
        }
        let wanted = text.strip_prefix("Expected: ").and_then(|it| it.split_once(", found"));
        match wanted.map(|(wanted, _)| wanted) {
            Some(wanted) if wanted.starts_with("[NOT] NULL") => {
                self.expected_at(at, "NULL, TRUE or FALSE")
            }
            Some(wanted @ ("(" | ")")) => self.expected_at(at, &quoted(wanted)),
            Some(wanted) if wanted.len() < 40 => self.expected_at(at, wanted),
            _ => Fault::new(self.tokens.span(at), "this cannot stand here in an expression"),
        }
    }

    pub(super) fn expected(&self, what: &str) -> Fault {
        self.expected_at(self.at(), what)
    }

    fn expected_at(&self, at: usize, what: &str) -> Fault {
        if let Some(message) = self.tokens.word(at).and_then(unsupported) {
            return Fault::new(self.tokens.span(at), message);
        }
        let alias = self.bare_alias.filter(|alias| alias + 1 == at);
        let misspelt = [Some(at), alias].into_iter().flatten().find_map(|word| {
            let missed = self.missed.iter().filter(|it| it.0 == at).map(|it| it.1);
            let operators = ["AND", "BETWEEN", "LIKE", "WHEN", "THEN", "ELSE"];
            let text = self.tokens.word(word).filter(|text| !is_among(text, &RESERVED))?;
            let near = nearest(text, missed.chain(operators))?;
            (!near.eq_ignore_ascii_case(text)).then_some((word, near))
        });
        let at = misspelt.map_or(at, |(word, _)| word);
        let span = self.tokens.span(at);
        let found = match self.tokens.token(at) {
            Token::EOF => "the end of the query".to_owned(),
            Token::Char('‘' | '’' | '“' | '”') => {
                "a curly quote; text needs straight ones, as in 'a'".to_owned()
            }
            _ => quoted(&self.tokens.text[span.clone()]),
        };
        let fault = Fault::new(span, format!("expected {what}, found {found}"));
        match misspelt {
            Some((_, near)) => fault.suggesting(near),
            None => fault,
        }
    }
}

fn unsupported(word: &str) -> Option<&'static str> {
    UNSUPPORTED.iter().find(|(first, _)| first.eq_ignore_ascii_case(word)).map(|entry| entry.1)
}
