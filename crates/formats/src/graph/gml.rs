//! GML: keys, each with a number, a text in quotes, or further keys in brackets.

use quick_xml::escape::unescape;
use tributary_model::wording::quoted;
use tributary_text::Fault;

use super::elements::{Dialect, Domain, Element, Elements, nested};

const MAX_DEPTH: usize = 64;
/// What networkx puts before the only item of a list.
const LIST_START: &str = "_networkx_list_start";

#[derive(Clone, Copy, PartialEq)]
enum Token<'a> {
    Open,
    Close,
    Word(&'a str),
    Text(&'a str),
    End,
}

struct Tokens<'a> {
    text: &'a str,
    rest: &'a str,
}

impl<'a> Tokens<'a> {
    /// The next token, and where it starts.
    fn next(&mut self) -> Result<(Token<'a>, usize), Fault> {
        self.rest = self.rest.trim_start();
        while self.rest.starts_with('#') {
            self.rest = self.rest.trim_start_matches(|it| it != '\n' && it != '\r').trim_start();
        }
        let (rest, offset) = (self.rest, self.text.len() - self.rest.len());
        let (token, length) = match rest.bytes().next() {
            None => (Token::End, 0),
            Some(b'[') => (Token::Open, 1),
            Some(b']') => (Token::Close, 1),
            Some(b'"') => {
                let unclosed = || Fault::in_row(offset, "not GML: this quote is never closed");
                let (text, _) = rest[1..].split_once('"').ok_or_else(unclosed)?;
                (Token::Text(text), text.len() + 2)
            }
            Some(_) => {
                let is_end = |sign: char| sign.is_whitespace() || "[]\"".contains(sign);
                let word = rest.split(is_end).next().unwrap_or(rest);
                (Token::Word(word), word.len())
            }
        };
        self.rest = &rest[length..];
        Ok((token, offset))
    }

    /// The next key, and the first token of its value with its place. Nothing at `end`.
    fn entry(&mut self, end: Token) -> Result<Option<(&'a str, Token<'a>, usize)>, Fault> {
        let (key, at) = self.next()?;
        let fault = |at, problem: &str| Err(Fault::in_row(at, format!("not GML: {problem}")));
        match key {
            _ if key == end => Ok(None),
            Token::End => fault(at, "the file is cut short"),
            Token::Word(key) if key.starts_with(|it: char| it.is_alphabetic() || it == '_') => {
                match self.next()? {
                    (Token::End, _) => fault(at, "the file is cut short"),
                    (Token::Close, _) => fault(at, &format!("{} has no value", quoted(key))),
                    (value, offset) => Ok(Some((key, value, offset))),
                }
            }
            _ => fault(at, "a key belongs here"),
        }
    }

    /// Visits each scalar of a value with its full name, its place and its text.
    fn flatten(
        &mut self,
        (name, value, offset): (&str, Token, usize),
        depth: usize,
        visit: &mut impl FnMut(&str, usize, &str),
    ) -> Result<(), Fault> {
        match value {
            Token::Text(LIST_START) => {}
            // Many writers leave an ampersand as it is.
            Token::Text(text) => visit(name, offset, unescape(text).as_deref().unwrap_or(text)),
            Token::Word(word) => visit(name, offset, word),
            _ if depth == MAX_DEPTH => {
                return Err(Fault::in_row(offset, format!("lists nest at most {MAX_DEPTH} deep")));
            }
            _ => {
                while let Some((key, value, offset)) = self.entry(Token::Close)? {
                    self.flatten((&nested(name, key), value, offset), depth + 1, visit)?;
                }
            }
        }
        Ok(())
    }
}

/// Whether `graph [` opens a text, behind a few keys such as `Creator`.
pub(crate) fn is_gml(text: &str) -> bool {
    let top = &text[..text.floor_char_boundary(64 << 10)];
    let mut tokens = Tokens { text: top, rest: top };
    let mut entries = std::iter::from_fn(|| tokens.entry(Token::End).ok().flatten()).take(8);
    entries.any(|(key, value, _)| key.eq_ignore_ascii_case("graph") && value == Token::Open)
}

pub(super) fn read(text: &str) -> Result<Elements, Fault> {
    let (mut tokens, mut found, mut has_graph) =
        (Tokens { text, rest: text }, Elements::default(), false);
    found.dialect = Dialect::Gml;
    while let Some(entry @ (key, value, offset)) = tokens.entry(Token::End)? {
        if !key.eq_ignore_ascii_case("graph") || value != Token::Open {
            tokens.flatten(entry, 0, &mut |_, _, _| {})?;
        } else if std::mem::replace(&mut has_graph, true) {
            return Err(Fault::in_row(offset, "a file holds one graph, and this is a second"));
        } else {
            graph(&mut tokens, &mut found)?;
        }
    }
    Ok(found)
}

fn graph(tokens: &mut Tokens, found: &mut Elements) -> Result<(), Fault> {
    let mut is_directed = false;
    while let Some(entry @ (key, value, offset)) = tokens.entry(Token::Close)? {
        match (&*key.to_ascii_lowercase(), value) {
            ("node", Token::Open) => {
                let node = element(tokens, found, (Domain::Node, &["id"]), offset)?;
                found.nodes.push(node);
            }
            ("edge", Token::Open) => {
                let edge = element(tokens, found, (Domain::Edge, &["source", "target"]), offset)?;
                found.edges.push(edge);
            }
            ("directed", Token::Word(flag @ ("0" | "1"))) => is_directed = flag == "1",
            ("directed", _) => return Err(Fault::in_row(offset, "directed is 0 or 1")),
            ("multigraph", Token::Word(_)) => {}
            _ => tokens.flatten(entry, 1, &mut |name, _, _| _ = found.key(Domain::Graph, name))?,
        }
    }
    found.edges.iter_mut().for_each(|edge| edge.is_directed = is_directed);
    Ok(())
}

/// Reads up to its closing bracket. `names` are the keys that it must have.
fn element(
    tokens: &mut Tokens,
    found: &mut Elements,
    (domain, names): (Domain, &[&str]),
    offset: usize,
) -> Result<Element, Fault> {
    let mut element = Element { offset, ..Element::default() };
    tokens.flatten(("", Token::Open, offset), 1, &mut |name, offset, text| match names
        .iter()
        .position(|it| it.eq_ignore_ascii_case(name))
    {
        Some(at) => text.clone_into(&mut element.names[at]),
        None => element.data.extend(found.datum((domain, name), offset, text)),
    })?;
    match names.iter().zip(&element.names).find(|it| it.1.is_empty()) {
        Some((name, _)) => Err(Fault::in_row(offset, format!("this has no {name}"))),
        None => Ok(element),
    }
}
