//! The difference between two JSON values.
//!
//! JSON Merge Patch would repeat a whole list for one counter in it, and JSON Patch takes three times
//! the bytes. Here an object holds the patches of the members that differ, by key or by position, and
//! a list's new length under `""`. `[VALUE]` replaces a value, and so does a bare number, text or truth.

use serde_json::{Map, Value};

/// What turns one value into another, unless they are equal.
pub fn between(old: &Value, new: &Value) -> Option<Value> {
    let mut members = Map::new();
    match (old, new) {
        (Value::Object(old), Value::Object(new)) if old.keys().eq(new.keys()) => {
            let pairs = new.iter().zip(old.values());
            members.extend(
                pairs.filter_map(|((key, new), old)| Some((key.clone(), between(old, new)?))),
            );
        }
        (Value::Array(old), Value::Array(new)) => {
            members.extend((old.len() != new.len()).then(|| (String::new(), new.len().into())));
            members.extend(new.iter().enumerate().filter_map(|(at, new)| {
                let patch = old.get(at).map_or_else(|| Some(whole(new)), |old| between(old, new));
                Some((at.to_string(), patch?))
            }));
        }
        _ => return (old != new).then(|| whole(new)),
    }
    (!members.is_empty()).then_some(Value::Object(members))
}

fn whole(value: &Value) -> Value {
    match value {
        Value::Null | Value::Array(_) | Value::Object(_) => Value::Array(vec![value.clone()]),
        _ => value.clone(),
    }
}

/// Nothing if the patch was made for another value, which is then of no further use.
pub fn apply(value: &mut Value, patch: Value) -> Option<()> {
    match (value, patch) {
        (Value::Object(old), Value::Object(members)) => {
            members.into_iter().try_for_each(|(key, patch)| apply(old.get_mut(&key)?, patch))
        }
        (Value::Array(old), Value::Object(mut members)) => {
            if let Some(length) = members.remove("") {
                let length =
                    length.as_u64().filter(|&it| it <= (old.len() + members.len()) as u64)?;
                old.resize(length as usize, Value::Null);
            }
            members
                .into_iter()
                .try_for_each(|(at, patch)| apply(old.get_mut(at.parse::<usize>().ok()?)?, patch))
        }
        (_, Value::Object(_)) => None,
        (value, Value::Array(mut whole)) => whole.pop().map(|new| *value = new),
        (value, new) => Some(new).map(|new| *value = new),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_patch_turns_any_value_into_any_other_and_holds_only_what_differs() {
        let values = json!([
            null, 1, "a", [], [null], [1, [2, 3], {"": 4}], [1, [2], {"": null}, 5], {}, {"a": [1]}, {"a": {"b": 2}}, {"b": 1}
        ]);
        for old in values.as_array().unwrap() {
            for new in values.as_array().unwrap() {
                let mut value = old.clone();
                between(old, new).into_iter().for_each(|it| apply(&mut value, it).unwrap());
                assert_eq!(&value, new, "from {old}");
            }
        }
        let patch =
            between(&json!({"a": [1, {"b": 2, "c": 3}]}), &json!({"a": [1, {"b": 2, "c": 4}]}));
        assert_eq!(patch, Some(json!({"a": {"1": {"c": 4}}})));
        assert_eq!(apply(&mut json!([]), json!({"": u64::MAX})), None);
    }
}
