//! Finds the values of all columns in one pass over an object, and skips the rest of it.

use std::collections::HashMap;
use std::fmt;

use serde::de::{IgnoredAny, MapAccess, SeqAccess, Visitor};
use tributary_text::{JsonPath, PathStep};

use super::scalar::{AnyValue, Insides, Scalar};
use crate::rows::names::plain;

/// So many keys, none longer than this, are remembered.
const MAX_KNOWN: usize = 256;

/// By column.
type Found<'de> = [Option<Scalar<'de>>];

pub(super) struct Paths {
    root: Branch,
    width: usize,
    /// The columns without a path, by their plain names. Their keys may be spelt in another way.
    loose: Vec<(String, usize)>,
    /// The column, if any, of keys that are not spelt as in the schema.
    known: HashMap<String, Option<usize>>,
}

/// What the paths that have come this far lead to.
#[derive(Default)]
struct Branch {
    columns: Vec<usize>,
    next: Vec<(PathStep, Branch)>,
}

impl Paths {
    pub(super) fn new(columns: &[(String, Option<JsonPath>)]) -> Self {
        let (mut root, mut loose) = (Branch::default(), Vec::new());
        for (column, (name, path)) in columns.iter().enumerate() {
            loose.extend(path.is_none().then(|| (plain(name), column)));
            let steps = path.clone().map_or_else(|| vec![PathStep::Key(name.clone())], |it| it.0);
            steps.into_iter().fold(&mut root, Branch::grow).columns.push(column);
        }
        Self { root, width: columns.len(), loose, known: HashMap::new() }
    }

    fn loosely(&mut self, key: &str, found: &Found) -> Option<usize> {
        if self.loose.iter().all(|it| found[it.1].is_some()) {
            return None;
        } else if let Some(&column) = self.known.get(key) {
            return column;
        }
        let name = plain(key);
        let column = self.loose.iter().find(|it| it.0 == name).map(|it| it.1);
        if self.known.len() < MAX_KNOWN && key.len() <= MAX_KNOWN {
            self.known.insert(key.to_owned(), column);
        }
        column
    }
}

impl Branch {
    fn grow(&mut self, step: PathStep) -> &mut Self {
        let at = self.next.iter().position(|it| it.0 == step).unwrap_or_else(|| {
            self.next.push((step, Self::default()));
            self.next.len() - 1
        });
        &mut self.next[at].1
    }

    fn under(&self, key: &str) -> Option<&Self> {
        let is_key = |step: &PathStep| matches!(step, PathStep::Key(own) if own == key);
        self.next.iter().find(|it| is_key(&it.0)).map(|it| &it.1)
    }

    fn store<'de>(&self, value: Scalar<'de>, found: &mut Found<'de>) {
        if let Some((&last, others)) = self.columns.split_last() {
            others.iter().for_each(|&column| found[column] = Some(value.clone()));
            found[last] = Some(value);
        }
    }

    /// Reads the value of the key that leads here.
    fn enter<'de, A: MapAccess<'de>>(
        &self,
        object: &mut A,
        found: &mut Found<'de>,
    ) -> Result<(), A::Error> {
        let value = object.next_value_seed(AnyValue(Walk { branch: self, found }))?;
        self.store(value, found);
        Ok(())
    }
}

impl<'de> Visitor<'de> for &mut Paths {
    type Value = Vec<Option<Scalar<'de>>>;

    fn expecting(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut object: A) -> Result<Self::Value, A::Error> {
        let mut found = vec![None; self.width];
        while let Some(Scalar::Text(key)) = object.next_key()? {
            if let Some(branch) = self.root.under(&key) {
                branch.enter(&mut object, &mut found)?;
            } else if let Some(column) =
                self.loosely(&key, &found).filter(|&at| found[at].is_none())
            {
                found[column] = Some(object.next_value()?);
            } else {
                object.next_value::<IgnoredAny>()?;
            }
        }
        Ok(found)
    }
}

struct Walk<'a, 'de> {
    branch: &'a Branch,
    found: &'a mut Found<'de>,
}

impl<'de> Insides<'de> for Walk<'_, 'de> {
    fn list<A: SeqAccess<'de>>(self, mut list: A) -> Result<(), A::Error> {
        for index in 0.. {
            match self.branch.next.iter().find(|it| it.0 == PathStep::Index(index)) {
                Some((_, branch)) => {
                    match list.next_element_seed(AnyValue(Walk { branch, found: self.found }))? {
                        Some(value) => branch.store(value, self.found),
                        None => break,
                    }
                }
                None if list.next_element::<IgnoredAny>()?.is_none() => break,
                None => {}
            }
        }
        Ok(())
    }

    fn object<A: MapAccess<'de>>(self, mut object: A) -> Result<(), A::Error> {
        while let Some(Scalar::Text(key)) = object.next_key()? {
            match self.branch.under(&key) {
                Some(branch) => branch.enter(&mut object, self.found)?,
                None => _ = object.next_value::<IgnoredAny>()?,
            }
        }
        Ok(())
    }
}
