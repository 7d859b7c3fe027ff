//! All that an object holds, for suggesting paths.

use serde::de::{DeserializeSeed, IgnoredAny, MapAccess, SeqAccess};
use tributary_text::{JsonPath, PathStep};

use super::scalar::{AnyValue, Insides, Scalar};
use super::{is_object, with_nulls};

/// Of a list, so many values are looked at, and only the first object.
const MAX_ITEMS: usize = 4;
const MAX_DEPTH: usize = 16;
const MAX_LEAVES: usize = 2000;

/// Gives `visit` each value that is no list or object, in the record's order. False if it is no object.
pub(crate) fn leaves(record: &str, visit: &mut dyn FnMut(&JsonPath, Scalar)) -> bool {
    let text = with_nulls(record);
    if !is_object(&text) || serde_json::from_str::<IgnoredAny>(&text).is_err() {
        return false;
    }
    let mut walk = Walk { path: JsonPath::default(), visit, room: MAX_LEAVES };
    AnyValue(&mut walk).deserialize(&mut serde_json::Deserializer::from_str(&text)).is_ok()
}

struct Walk<'a> {
    path: JsonPath,
    visit: &'a mut dyn FnMut(&JsonPath, Scalar),
    room: usize,
}

impl Walk<'_> {
    /// Leaves the value that the last step has led to.
    fn leave(&mut self, value: Option<Scalar>) {
        let is_wanted = self.room > 0 && self.path.0.len() <= MAX_DEPTH;
        if let Some(value) = value.filter(|it| is_wanted && !matches!(it, Scalar::Nested)) {
            self.room -= 1;
            (self.visit)(&self.path, value);
        }
        self.path.0.pop();
    }
}

impl<'de> Insides<'de> for &mut Walk<'_> {
    fn list<A: SeqAccess<'de>>(self, mut list: A) -> Result<(), A::Error> {
        for index in 0..MAX_ITEMS {
            self.path.0.push(PathStep::Index(index));
            let value = list.next_element_seed(AnyValue(&mut *self))?;
            let (has_ended, is_nested) = (value.is_none(), matches!(value, Some(Scalar::Nested)));
            self.leave(value);
            if has_ended {
                return Ok(());
            } else if is_nested {
                break;
            }
        }
        IgnoredAny.list(list)
    }

    fn object<A: MapAccess<'de>>(self, mut object: A) -> Result<(), A::Error> {
        while let Some(key) = object.next_key()? {
            self.path.0.push(PathStep::Key(key));
            let value = object.next_value_seed(AnyValue(&mut *self))?;
            self.leave(Some(value));
        }
        Ok(())
    }
}
