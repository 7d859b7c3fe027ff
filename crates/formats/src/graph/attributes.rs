//! Finds the attribute that holds a field, and remembers which were used.

use std::cell::RefCell;
use std::collections::BTreeSet;

use tributary_model::spelling::suggestion;
use tributary_model::wording::{listed, quoted};
use tributary_model::{Message, Setting, message};
use tributary_text::{Fault, is_number, split_unit};

use super::elements::{Datum, Domain, Element, Elements, Key};
use crate::{Field, TableOptions};

/// One of the file's keys, with its position.
#[derive(Clone, Copy)]
pub(super) struct Attribute<'a>(usize, &'a Key);

impl<'a> Attribute<'a> {
    pub(super) fn name(self) -> &'a str {
        &self.1.name
    }

    pub(super) fn default_bytes(self) -> usize {
        self.1.default.as_ref().map_or(0, |it| it.text.len())
    }

    /// An element's value, or for a list its item at this position.
    pub(super) fn item(self, element: &'a Element, at: usize) -> Option<&'a Datum> {
        let mut own = element.data.iter().filter(|datum| datum.key == self.0);
        own.nth(at).or(self.1.default.as_ref().filter(|_| at == 0))
    }

    /// What `read` makes of an item; NaN if there is none. Some files spell that as `None` or `NaN`.
    pub(super) fn number(
        self,
        element: &Element,
        at: usize,
        read: impl Fn(&str) -> Option<f64>,
    ) -> Result<f64, Fault> {
        let is_given =
            |it: &&Datum| !["none", "nan"].iter().any(|no| it.text.eq_ignore_ascii_case(no));
        let Some(datum) = self.item(element, at).filter(is_given) else { return Ok(f64::NAN) };
        read(&datum.text).ok_or_else(|| {
            let problem = format!("{} cannot be {}", quoted(self.name()), quoted(&datum.text));
            Fault::in_row(datum.offset, problem)
        })
    }
}

/// The attributes of the nodes, or those of the edges.
pub(super) struct Attributes<'a> {
    all: Vec<Attribute<'a>>,
    /// For each of the file's keys, whether all its values are figures; nothing if it has none.
    are_figures: Vec<Option<bool>>,
    used: RefCell<BTreeSet<usize>>,
    options: &'a TableOptions,
    /// Whether a name that `--column` gives may be meant for another file.
    is_lenient: bool,
}

impl<'a> Attributes<'a> {
    pub(super) fn of(
        file: &'a Elements,
        domain: Domain,
        options: &'a TableOptions,
        is_lenient: bool,
    ) -> Self {
        let keys = file.keys.iter().enumerate().map(|(at, key)| Attribute(at, key));
        let all: Vec<_> = keys.filter(|it| [domain, Domain::All].contains(&it.1.domain)).collect();
        let elements = if domain == Domain::Node { &file.nodes } else { &file.edges };
        let mut are_figures = vec![None; file.keys.len()];
        let defaults = all.iter().filter_map(|it| it.1.default.as_ref());
        for datum in elements.iter().flat_map(|element| &element.data).chain(defaults) {
            let so_far = are_figures[datum.key].get_or_insert(true);
            *so_far = *so_far && is_number(split_unit(&datum.text).0);
        }
        let all = all.into_iter().filter(|it| are_figures[it.0].is_some()).collect();
        Self { all, are_figures, used: RefCell::default(), options, is_lenient }
    }

    /// Whether the user has named the field's attribute, or said that there is none.
    pub(super) fn is_chosen(&self, field: Field) -> bool {
        let exists = |name: &str| self.all.iter().any(|it| it.name().eq_ignore_ascii_case(name));
        self.options
            .columns
            .get(&field)
            .is_some_and(|it| it.is_empty() || !self.is_lenient || exists(it))
    }

    /// The attribute that the user chose for a field, or else the best by `rank`.
    pub(super) fn find(
        &self,
        field: Field,
        rank: impl Fn(&str) -> Option<usize>,
    ) -> Result<Option<Attribute<'a>>, Message> {
        let Some(name) = self.options.columns.get(&field) else { return Ok(self.best(rank)) };
        let likeness = |it: &str| it.eq_ignore_ascii_case(name).then_some(usize::from(it != name));
        match self.best(likeness) {
            None if name.is_empty() => Ok(None),
            None if self.is_lenient => Ok(self.best(rank)),
            None => Err(self.lacks(field, name)),
            found => Ok(found),
        }
    }

    /// The names that the user gave for these fields, and that no attribute has.
    pub(super) fn unfound(
        &self,
        is_meant: impl Fn(Field) -> bool,
    ) -> impl Iterator<Item = Message> {
        let columns = self.options.columns.iter();
        columns
            .filter(move |it| is_meant(*it.0) && !self.is_chosen(*it.0))
            .map(|(&field, name)| self.lacks(field, name))
    }

    fn lacks(&self, field: Field, name: &str) -> Message {
        let names = || self.all.iter().map(|it| it.name());
        let (near, all) = (suggestion(name, names()), listed(names()));
        let (field, name, all) =
            (title(field), quoted(name), if all.is_empty() { "none".into() } else { all });
        message!(
            "{} {field}= names {name}, but there is no such attribute{near}; there are {all}",
            Setting::Column
        )
    }

    /// The attribute whose name has the lowest rank.
    pub(super) fn best(&self, rank: impl Fn(&str) -> Option<usize>) -> Option<Attribute<'a>> {
        let ranked = self.all.iter().filter_map(|&it| Some((rank(it.name())?, it)));
        ranked.min_by_key(|it| it.0).map(|it| it.1)
    }

    pub(super) fn mark_used(&self, attribute: Attribute) {
        self.used.borrow_mut().insert(attribute.0);
    }

    pub(super) fn unused(&self) -> Vec<Attribute<'a>> {
        self.all.iter().copied().filter(|it| !self.used.borrow().contains(&it.0)).collect()
    }

    /// The names of the unused attributes that could be a figure that is lacking.
    pub(super) fn unused_figures(&self) -> Vec<&'a str> {
        let figures = self.unused().into_iter().filter(|it| self.are_figures[it.0] == Some(true));
        // These number a file's elements.
        figures
            .map(Attribute::name)
            .filter(|name| !["id", "key", "networkx_key"].contains(name))
            .collect()
    }
}

/// What a graph's user calls a field.
pub(super) fn title(field: Field) -> String {
    if field == Field::Rtt { "latency".into() } else { field.to_string() }
}
