//! The fields of one object, read into a tree of bounded size.

use std::fmt;

use serde::Deserializer;
use serde::de::{DeserializeSeed, Error, IgnoredAny, MapAccess, SeqAccess, Visitor};
use serde_json::{Map, Value};

use super::object::BULKY;
use crate::yaml::{MAX_DEPTH, too_deep};

pub const MERGE_KEY: &str = "<<";
/// The API server takes 3 MB in a request.
const MAX_VALUES_IN_OBJECT: usize = 1_000_000;
/// A string counts as one more value for each time that it has this many bytes.
const VALUE_BYTES: usize = 64;

pub struct Tree<'a> {
    /// How many the object has so far.
    values: &'a mut usize,
    depth: usize,
    is_hollow: bool,
}

/// One object, as the API server sends it.
pub fn from_json(json: &str) -> serde_json::Result<Value> {
    Tree { values: &mut 0, depth: 0, is_hollow: false }
        .deserialize(&mut serde_json::Deserializer::from_str(json))
}

impl<'a> Tree<'a> {
    /// For a field at the top of an object.
    pub fn of_field(key: &str, values: &'a mut usize) -> Self {
        Self { values, depth: 1, is_hollow: key == "status" || BULKY.contains(&key) }
    }

    fn count<E: Error>(&mut self, values: usize) -> Result<(), E> {
        *self.values += values;
        if *self.values > MAX_VALUES_IN_OBJECT {
            return Err(E::custom(format!(
                "an object has more than the limit of {MAX_VALUES_IN_OBJECT} values"
            )));
        }
        Ok(())
    }

    fn child(&mut self, key: &str) -> Tree<'_> {
        Tree { values: self.values, depth: self.depth + 1, is_hollow: BULKY.contains(&key) }
    }
}

impl<'de> DeserializeSeed<'de> for Tree<'_> {
    type Value = Value;

    fn deserialize<D: Deserializer<'de>>(mut self, deserializer: D) -> Result<Value, D::Error> {
        self.count(1)?;
        if self.depth > MAX_DEPTH {
            return Err(Error::custom(too_deep()));
        }
        deserializer.deserialize_any(self)
    }
}

macro_rules! scalars {
    ($($method:ident($type:ty)),*) => {$(
        fn $method<E>(self, scalar: $type) -> Result<Value, E> {
            Ok(scalar.into())
        }
    )*};
}

impl<'de> Visitor<'de> for Tree<'_> {
    type Value = Value;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a value that JSON can hold")
    }

    scalars!(visit_bool(bool), visit_i64(i64), visit_u64(u64), visit_f64(f64));

    fn visit_str<E: Error>(mut self, text: &str) -> Result<Value, E> {
        self.count(text.len() / VALUE_BYTES)?;
        Ok(text.into())
    }

    fn visit_unit<E>(self) -> Result<Value, E> {
        Ok(Value::Null)
    }

    fn visit_none<E>(self) -> Result<Value, E> {
        Ok(Value::Null)
    }

    fn visit_seq<A: SeqAccess<'de>>(mut self, mut items: A) -> Result<Value, A::Error> {
        let mut list = Vec::new();
        if self.is_hollow {
            IgnoredAny.visit_seq(items)?;
        } else {
            while let Some(item) = items.next_element_seed(self.child(""))? {
                list.push(item);
            }
        }
        Ok(list.into())
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut entries: A) -> Result<Value, A::Error> {
        let mut fields = Map::new();
        if self.is_hollow {
            IgnoredAny.visit_map(entries)?;
        } else {
            while let Some(key) = entries.next_key::<String>()? {
                self.count(key.len() / VALUE_BYTES)?;
                let value = entries.next_value_seed(self.child(&key))?;
                insert(&mut fields, key, value);
            }
        }
        Ok(fields.into())
    }
}

/// Of a repeated key the last wins, as in Helm and kubectl. There a merge key overrides the keys before it,
/// although the YAML standard says otherwise. Of several mappings in one merge, the first wins.
pub fn insert(fields: &mut Map<String, Value>, key: String, value: Value) {
    match value {
        Value::Object(merged) if key == MERGE_KEY => fields.extend(merged),
        Value::Array(mappings) if key == MERGE_KEY => {
            for mapping in mappings.into_iter().rev() {
                insert(fields, key.clone(), mapping);
            }
        }
        value => drop(fields.insert(key, value)),
    }
}
