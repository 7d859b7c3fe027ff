//! The place of a value in nested JSON: `object.temperature`, `rxInfo[0].rssi`, `["a.b"]`.

use std::fmt;

use tributary_model::wording::quoted;

/// The most steps of a path.
const MAX_STEPS: usize = 32;

/// From a row's object to one of the values in it.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct JsonPath(pub Vec<PathStep>);

/// From a value to one directly in it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum PathStep {
    /// Of an object.
    Key(String),
    /// Of a list, from 0.
    Index(usize),
}

impl JsonPath {
    /// It may start with `$.`, as in JSONPath.
    pub fn parse(text: &str) -> Result<Self, String> {
        let rooted = text.strip_prefix('$').filter(|rest| rest.starts_with(['.', '[']));
        let mut rest = rooted.map_or(text, |it| it.strip_prefix('.').unwrap_or(it));
        let mut steps = Vec::new();
        while steps.is_empty() || !rest.is_empty() {
            let (step, after) = first_step(rest, steps.is_empty()).ok_or_else(|| {
                let forms = r#"object.temperature, rxInfo[0].rssi or ["a.b"]"#;
                format!("a path leads to one value, as in {forms}, and {} does not", quoted(text))
            })?;
            steps.push(step);
            if steps.len() > MAX_STEPS {
                return Err(format!("a path has at most {MAX_STEPS} steps"));
            }
            rest = after;
        }
        Ok(Self(steps))
    }
}

fn first_step(text: &str, is_first: bool) -> Option<(PathStep, &str)> {
    let Some(inside) = text.strip_prefix('[') else {
        let text = if is_first { text } else { text.strip_prefix('.')? };
        let (key, rest) = text.split_at(text.find(['.', '[', ']']).unwrap_or(text.len()));
        return (!key.is_empty() && key != "*").then(|| (PathStep::Key(key.into()), rest));
    };
    if inside.starts_with('"') {
        let mut strings = serde_json::Deserializer::from_str(inside).into_iter::<String>();
        let key = strings.next()?.ok()?;
        return Some((PathStep::Key(key), inside[strings.byte_offset()..].strip_prefix(']')?));
    }
    let (index, rest) = inside.split_once(']').filter(|_| !is_first)?;
    Some((PathStep::Index(index.parse().ok()?), rest))
}

impl fmt::Display for JsonPath {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let is_plain = |key: &str| !["", "*", "$"].contains(&key) && !key.contains(['.', '[', ']']);
        self.0.iter().enumerate().try_for_each(|(at, step)| match step {
            PathStep::Index(index) => write!(out, "[{index}]"),
            PathStep::Key(key) if !is_plain(key) => {
                write!(out, "[{}]", serde_json::Value::from(&**key))
            }
            PathStep::Key(key) => write!(out, "{}{key}", if at > 0 { "." } else { "" }),
        })
    }
}
