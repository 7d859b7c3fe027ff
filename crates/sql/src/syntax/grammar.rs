//! The statement grammar.
//!
//! ```text
//! statement := union [INTO name] [;]
//! union     := (select | "(" union ")") {UNION [ALL] (select | "(" union ")")}
//! select    := SELECT items FROM relation [WHERE p] [[GROUP BY keys] window] [HAVING p]
//! relation  := primary {[INNER | (LEFT | RIGHT | FULL) [OUTER]] JOIN primary ON p window
//!                       | [INNER | LEFT [OUTER]] JOIN table [[AS] alias] ON p}
//! primary   := name [[AS] alias] | "(" union ")" [[AS] alias] | "(" relation ")"
//! ```

use sqlparser::tokenizer::Token;
use tributary_model::query::JoinKind;

use super::cursor::Cursor;
use super::dialect::StreamDialect;
use super::window::{EXAMPLE, window};
use super::{Item, JoinClause, LookupClause, Phrase, Relation, Select, Statement, Tokens, Union};
use crate::Inputs;
use crate::error::{Fault, Result, Span};
use crate::limits::{MAX_JOINS, MAX_NESTING, MAX_STEPS, too_many};

/// For a table in any other place.
pub(crate) const TABLE_USE: &str =
    "a table stands only to the right of a stream's JOIN or LEFT JOIN, as in FROM s JOIN t ON …";

pub(crate) fn statement(tokens: &Tokens, inputs: Inputs) -> Result<Statement> {
    let dialect = StreamDialect::default();
    let cursor = Cursor::new(tokens, &dialect);
    Grammar { cursor, inputs, nesting: 0, joins: 0, streams: 0 }.statement()
}

struct Grammar<'a> {
    cursor: Cursor<'a>,
    /// A window after a join with a table is the aggregation's, so the grammar must know them.
    inputs: Inputs<'a>,
    nesting: usize,
    joins: usize,
    streams: usize,
}

impl Grammar<'_> {
    fn statement(&mut self) -> Result<Statement> {
        let body = self.union()?;
        let cursor = &mut self.cursor;
        let into =
            cursor.take_word("INTO").then(|| cursor.name("the name of a sink")).transpose()?;
        let end = cursor.since(0).end;
        let mut is_closed = false;
        while cursor.take(&Token::SemiColon) {
            is_closed = true;
        }
        match cursor.peek(0) {
            Token::EOF => Ok(Statement { body, into, end }),
            _ if is_closed => {
                Err(cursor.fault("a second query starts here, where only one is taken"))
            }
            Token::Comma | Token::LParen if into.is_some() => {
                Err(cursor.fault("INTO takes the name of one sink, which the scenario declares"))
            }
            _ if ["WHERE", "GROUP", "WINDOW", "HAVING", "INTO"].iter().any(|it| cursor.sees(0, it)) => {
                Err(cursor.fault("this clause is out of place: the order is FROM, WHERE, GROUP BY, WINDOW, HAVING, INTO"))
            }
            _ if into.is_some() => Err(cursor.expected("the end of the query")),
            _ => Err(cursor.expected("the next clause or the end of the query")),
        }
    }

    fn union(&mut self) -> Result<Union> {
        let mut selects = Vec::new();
        loop {
            if *self.cursor.peek(0) == Token::LParen {
                selects.extend(self.parenthesised(Self::union)?);
            } else {
                selects.push(self.select()?);
            }
            if !self.cursor.take_word("UNION") {
                return Ok(selects);
            }
            self.cursor.take_word("ALL");
        }
    }

    fn parenthesised<T>(&mut self, inner: fn(&mut Self) -> Result<T>) -> Result<T> {
        if self.nesting == MAX_NESTING {
            let span = self.cursor.tokens.span(self.cursor.at());
            return Err(too_many(MAX_NESTING, "levels of subqueries", span));
        }
        self.nesting += 1;
        self.cursor.expect(&Token::LParen)?;
        let inner = inner(self)?;
        self.cursor.expect(&Token::RParen)?;
        self.nesting -= 1;
        Ok(inner)
    }

    fn select(&mut self) -> Result<Select> {
        let first = self.cursor.at();
        self.cursor.expect_word("SELECT")?;
        let items = self.list(Self::item)?;
        let span = self.cursor.since(first);
        self.cursor.expect_word("FROM")?;
        let from = self.relation()?;
        if *self.cursor.peek(0) == Token::Comma {
            return Err(self.cursor.fault("streams are combined by JOIN or UNION, not by a comma"));
        }
        let filter = self.condition("WHERE")?;
        let mut keys = self.keys()?;
        let window = window(&mut self.cursor)?;
        if keys.is_empty() {
            keys = self.keys()?;
        }
        let having = self.condition("HAVING")?;
        Ok(Select { items, span, from, filter, keys, window, having })
    }

    fn list<T>(&mut self, one: fn(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        let mut list = vec![one(self)?];
        while self.cursor.take(&Token::Comma) {
            list.push(one(self)?);
        }
        Ok(list)
    }

    fn item(&mut self) -> Result<Item> {
        let cursor = &mut self.cursor;
        if cursor.take(&Token::Mul) {
            return Ok(Item::All(None));
        }
        if [cursor.peek(1), cursor.peek(2)] == [&Token::Period, &Token::Mul] {
            let name = cursor.name("the name of a stream")?;
            cursor.skip();
            cursor.skip();
            return Ok(Item::All(Some(name)));
        }
        Ok(Item::One(Box::new(cursor.phrase()?), cursor.alias()?))
    }

    fn condition(&mut self, keyword: &'static str) -> Result<Option<Phrase>> {
        self.cursor.take_word(keyword).then(|| self.cursor.phrase()).transpose()
    }

    fn keys(&mut self) -> Result<Vec<Phrase>> {
        if !self.cursor.take_word("GROUP") {
            return Ok(Vec::new());
        }
        self.cursor.expect_word("BY")?;
        let list = |grammar: &mut Self| grammar.list(|grammar| grammar.cursor.phrase());
        // In `(a, b)` the parenthesis opens the list, and in `(a + b) % 2` a key.
        let tokens = self.cursor.tokens;
        let opens_list = *self.cursor.peek(0) == Token::LParen
            && matches!(
                tokens.token(tokens.closing(self.cursor.at()) + 1),
                Token::Word(_) | Token::RParen | Token::SemiColon | Token::EOF
            );
        if opens_list { self.parenthesised(list) } else { list(self) }
    }

    fn relation(&mut self) -> Result<Relation> {
        let mut left = self.primary()?;
        loop {
            let first = self.cursor.at();
            let Some(kind) = self.join_kind()? else { return Ok(left) };
            let span = self.cursor.since(first);
            self.joins += 1;
            if self.joins > MAX_JOINS {
                return Err(too_many(MAX_JOINS, "joins", span));
            }
            let right = self.primary()?;
            left = self.join([left, right], kind, span)?;
        }
    }

    /// From `ON`. `span` is that of the words before the right side.
    #[inline(never)]
    fn join(
        &mut self,
        [left, right]: [Relation; 2],
        kind: JoinKind,
        span: Span,
    ) -> Result<Relation> {
        self.cursor.expect_word("ON")?;
        let on = self.cursor.phrase()?;
        let table_in = |side: &Relation| match side {
            Relation::Stream(name, _) => self.inputs.table_named(&name.text),
            _ => None,
        };
        match (table_in(&left), table_in(&right), right) {
            (None, Some(table), Relation::Stream(_, alias)) if !kind.keeps(1) => {
                let keeps_all = kind.keeps(0);
                let clause = LookupClause { input: left, table, alias, keeps_all, on };
                Ok(Relation::Lookup(Box::new(clause)))
            }
            (None, None, right) => match window(&mut self.cursor)? {
                Some(window) => {
                    let clause = JoinClause { sides: [left, right], kind, on, window };
                    Ok(Relation::Join(Box::new(clause)))
                }
                None => Err(self.lacking_window(&right, span)),
            },
            _ => Err(Fault::new(span, TABLE_USE)),
        }
    }

    fn lacking_window(&self, right: &Relation, span: Span) -> Fault {
        let Inputs { streams, tables } = self.inputs;
        match right {
            _ if self.cursor.sees_near(0, "WINDOW") => self.cursor.expected("WINDOW"),
            Relation::Stream(name, _)
                if !tables.is_empty()
                    && !streams.iter().any(|it| it.name.eq_ignore_ascii_case(&name.text)) =>
            {
                let known = tables.iter().map(|table| &*table.name);
                Fault::unknown("table", &name.text, name.span.clone(), known)
            }
            _ => Fault::new(
                span,
                format!("a join needs a window right after its ON, as in {EXAMPLE}"),
            ),
        }
    }

    fn join_kind(&mut self) -> Result<Option<JoinKind>> {
        const KINDS: [(&str, JoinKind); 4] = [
            ("INNER", JoinKind::Inner),
            ("LEFT", JoinKind::Left),
            ("RIGHT", JoinKind::Right),
            ("FULL", JoinKind::Full),
        ];
        let Some((_, kind)) = KINDS.into_iter().find(|(word, _)| self.cursor.take_word(word))
        else {
            return Ok(self.cursor.take_word("JOIN").then_some(JoinKind::Inner));
        };
        if kind != JoinKind::Inner {
            self.cursor.take_word("OUTER");
        }
        self.cursor.expect_word("JOIN")?;
        Ok(Some(kind))
    }

    fn primary(&mut self) -> Result<Relation> {
        if *self.cursor.peek(0) != Token::LParen {
            let name = self.cursor.name("the name of a stream, or a subquery")?;
            self.streams += 1;
            if self.streams > MAX_STEPS {
                return Err(too_many(MAX_STEPS, "steps", name.span));
            }
            return Ok(Relation::Stream(name, self.cursor.alias()?));
        }
        if self.opens_subquery(0) {
            return Ok(Relation::Subquery(self.parenthesised(Self::union)?, self.cursor.alias()?));
        }
        // What looks like a stream in parentheses is more often a misspelt SELECT.
        let suspect = self
            .cursor
            .sees_near(1, "SELECT")
            .then(|| self.cursor.tokens.span(self.cursor.at() + 1));
        self.parenthesised(Self::relation).map_err(|fault| match suspect {
            Some(span) => Fault::new(span, "expected a subquery").suggesting("SELECT"),
            None => fault,
        })
    }

    /// Tells `((SELECT …) UNION …)` from `((SELECT …) JOIN …)`, for the parenthesis `ahead` tokens on.
    fn opens_subquery(&self, ahead: usize) -> bool {
        let cursor = &self.cursor;
        if *cursor.peek(ahead + 1) != Token::LParen {
            return cursor.sees(ahead + 1, "SELECT");
        }
        let after = cursor.tokens.closing(cursor.at() + ahead + 1) + 1 - cursor.at();
        // Nesting past the limit is refused either way.
        let is_doubled = *cursor.peek(after) == Token::RParen && ahead < MAX_NESTING;
        cursor.sees(after, "UNION") || (is_doubled && self.opens_subquery(ahead + 1))
    }
}
