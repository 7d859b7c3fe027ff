//! Maps whose keys are known: which key is which, and what becomes of the others.

use std::sync::atomic::Ordering::Relaxed;

use tributary_model::spelling::nearest;
use tributary_model::wording::quoted;

use super::Value;
use crate::Fault;
use crate::table::is_number;

/// Keys that are never passed over, whatever a file's version: a company's rule would be lifted.
const RULES: [&str; 2] = ["keep_raw_within", "max_share"];

/// Beyond these, unused keys are only checked for near misses.
const MAX_UNUSED: usize = 1000;

/// Each key of a map: its own name, then its synonyms.
pub type Keys<const N: usize> = [&'static [&'static str]; N];

/// A key without letter case and word separators: `latencyMs`, `Latency-MS` and `latency_ms` are the same.
pub fn plain_key(key: &str) -> String {
    let signs = key.chars().take(100).filter(|sign| !matches!(sign, '_' | '-' | ' '));
    signs.flat_map(char::to_lowercase).collect()
}

impl<'a> Value<'a> {
    /// Visits each key and value of a map. Those that `<<` merges in come last, and are marked.
    #[inline]
    pub fn for_each_entry(
        self,
        what: &str,
        mut visit: impl FnMut(Self, Self, bool) -> Result<(), Fault>,
    ) -> Result<(), Fault> {
        let (mut next, mut pending, mut is_merged) = (Some(self), Vec::new(), false);
        while let Some(map) = next {
            if !map.is_map() {
                return Err(map.mismatch(what, "a map of keys and values"));
            }
            let (mut children, first_new) = (map.children(), pending.len());
            while let (Some(key), Some(value)) = (children.next(), children.next()) {
                match key.scalar() {
                    Some("<<") => pending.extend(value.items()),
                    Some(_) => visit(key, value, is_merged)?,
                    None => return Err(key.mismatch("a key", "some text")),
                }
            }
            pending[first_new..].reverse();
            (next, is_merged) = (pending.pop(), true);
        }
        Ok(())
    }

    /// The value of one key, if this is a map that has it.
    pub fn get(self, name: &str) -> Option<Self> {
        let (mut found, name) = (None, plain_key(name));
        let visit = |key: Self, value, _| {
            found = found.or((plain_key(key.key()) == name).then_some(value));
            Ok(())
        };
        self.for_each_entry("", visit).ok().and(found)
    }

    /// Whether this key is one of these, in any spelling.
    pub fn is_among(self, keys: &[&[&str]]) -> bool {
        let key = plain_key(self.key());
        keys.iter().copied().flatten().any(|name| plain_key(name) == key)
    }

    /// The text of a key.
    #[inline]
    pub fn key(self) -> &'a str {
        self.scalar().unwrap_or_default()
    }

    /// The value of each of `keys`, unless it is absent or null.
    ///
    /// Another key is an error if it is a near miss, and else gets a warning.
    #[inline]
    pub fn record<const N: usize>(
        self,
        what: &str,
        keys: &Keys<N>,
    ) -> Result<[Option<Self>; N], Fault> {
        self.record_since(what, keys, N)
    }

    /// As [`record`](Self::record), for a map of which the first release knew only the first
    /// `released` keys. A near miss of a later one was no error then, so it only gets a warning.
    #[inline]
    pub fn record_since<const N: usize>(
        self,
        what: &str,
        keys: &Keys<N>,
        released: usize,
    ) -> Result<[Option<Self>; N], Fault> {
        let mut found = [None; N];
        let names = |keys: &'_ [&'static [&'static str]]| keys.concat().into_iter();
        self.for_each_entry(what, |key, value, is_merged| {
            let warn = |more: &str| {
                key.warn(format!("the key {} has no effect {more}", quoted(key.key())))
            };
            let loosely = || keys.iter().position(|&names| key.is_among(&[names]));
            match keys.iter().position(|names| names.contains(&key.key())).or_else(loosely) {
                None => match nearest(key.key(), names(&keys[released..])) {
                    Some(near) if RULES.contains(&near) => {
                        return Err(key.fault(format!(
                            "{what} has no key {} (did you mean \"{near}\"?)",
                            quoted(key.key())
                        )));
                    }
                    Some(near) => warn(&format!("(did you mean \"{near}\"?)")),
                    None => key.leave_unused(value, what, names(&keys[..released]))?,
                },
                Some(at)
                    if at >= released
                        && !RULES.contains(&keys[at][0])
                        && self.document.is_read_as_format_1.load(Relaxed) =>
                {
                    warn("in a scenario of format 1; write format: 2, or 3 for an objective");
                }
                Some(at) if found[at].is_none() => found[at] = Some(value),
                Some(_) if is_merged => {}
                Some(at) => return Err(key.fault(format!("{what} has {} twice", keys[at][0]))),
            }
            Ok(())
        })?;
        Ok(found.map(|value| value.filter(|it| !it.is_null())))
    }

    /// As [`record`](Self::record). What is no map is the value of the first key.
    #[inline]
    pub fn record_or_first<const N: usize>(
        self,
        what: &str,
        keys: &Keys<N>,
    ) -> Result<[Option<Self>; N], Fault> {
        match self.is_map() {
            true => self.record(what, keys),
            false => Ok(std::array::from_fn(|at| (at == 0).then_some(self))),
        }
    }

    /// The value that this map must have under `key`.
    #[inline]
    pub fn needs(self, value: Option<Self>, what: &str, key: &str) -> Result<Self, Fault> {
        value.ok_or_else(|| self.fault(format!("{what} needs the key \"{key}\", with a value")))
    }

    /// Keeps a warning about this value.
    #[cold]
    pub fn warn(self, warning: String) {
        if let Ok(mut remarks) = self.document.remarks.lock()
            && remarks.len() < MAX_UNUSED
        {
            remarks.entry(self.offset()).or_insert(warning);
        }
    }

    /// Keeps this key for a warning, unless it is a misspelling, which is an error.
    #[cold]
    pub fn leave_unused<'k>(
        self,
        value: Self,
        what: &str,
        known: impl Iterator<Item = &'k str>,
    ) -> Result<(), Fault> {
        self.refuse_misspelling(value, what, known)?;
        if let Ok(mut unused) = self.document.unused.lock()
            && unused.len() < MAX_UNUSED
        {
            let first = unused.entry(self.key().to_owned()).or_insert(usize::MAX);
            *first = self.offset().min(*first);
        }
        Ok(())
    }

    /// For a key that is none of the `known` ones.
    #[cold]
    pub fn refuse_misspelling<'k>(
        self,
        value: Self,
        what: &str,
        known: impl Iterator<Item = &'k str>,
    ) -> Result<(), Fault> {
        let (key, shown) = (self.key(), quoted(self.key()));
        if value.is_null() && (key.contains(':') || is_number(key)) {
            let remedy = "a colon needs a space after it, and a number a decimal point";
            return Err(self.fault(format!("{shown} has no value; {remedy}")));
        }
        if let Some(near) = nearest(key, known).filter(|near| *near != key) {
            return Err(self.fault(format!("{what} has no key {shown} (did you mean \"{near}\"?)")));
        }

        Ok(())
    }
}
