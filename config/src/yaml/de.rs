//! Options from the tree, with every error at the node that caused it. No error repeats a value: it may be a secret.

use std::fmt;

use serde::de::value::StrDeserializer;
use serde::de::{self, DeserializeSeed, Deserializer, EnumAccess, MapAccess, SeqAccess, VariantAccess, Visitor};
use wsmb_pipeline::options::{LOCATED, Place, SHORT, nearest};

use super::{Node, Value};

#[derive(Debug)]
pub(super) struct Error {
    pub message: String,
    pub node: Option<(usize, Place)>,
    /// It is about something absent, which may have been cut out for an earlier error.
    pub may_follow_cut: bool,
}

impl Error {
    fn absent(message: impl fmt::Display) -> Self {
        Self { may_follow_cut: true, ..de::Error::custom(message) }
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl std::error::Error for Error {}

impl de::Error for Error {
    fn custom<T: fmt::Display>(message: T) -> Self {
        Self { message: message.to_string(), node: None, may_follow_cut: false }
    }

    fn unknown_field(field: &str, expected: &'static [&'static str]) -> Self {
        Self::custom(format!("unknown key `{field}`; {}", nearest(field, expected.iter().copied())))
    }

    fn missing_field(field: &'static str) -> Self {
        Self::absent(format!("`{field}` is missing"))
    }
}

impl Node {
    fn give<'de, S: DeserializeSeed<'de>>(&self, seed: S) -> Result<S::Value, Error> {
        seed.deserialize(self).map_err(|error| self.claim(error))
    }

    fn claim(&self, error: Error) -> Error {
        Error { node: error.node.or_else(|| Some((self.id, self.place.clone()))), ..error }
    }

    /// A node that stands in for a part of this one.
    pub(super) fn with(&self, value: Value) -> Self {
        Self { id: self.id, place: self.place.clone(), value }
    }

    fn mismatch(&self, expected: &str) -> Error {
        de::Error::custom(match self.value {
            Value::Null => format!("expected {expected}, but nothing is written"),
            Value::Scalar(_) => format!("expected {expected}"),
            Value::List(_) => format!("expected {expected}, not a list"),
            Value::Map(_) => format!("expected {expected}, not a map; a text that holds `: ` needs quotes"),
        })
    }

    fn parsed<T: std::str::FromStr>(&self, expected: &str) -> Result<T, Error> {
        match &self.value {
            Value::Scalar(text) => text.parse().ok(),
            _ => None,
        }
        .ok_or_else(|| self.mismatch(expected))
    }
}

impl<'de> Deserializer<'de> for &Node {
    type Error = Error;

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        visitor.visit_string(self.parsed("a text")?)
    }

    fn deserialize_bool<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        let expected = "true or false";
        visitor
            .visit_bool(self.parsed::<String>(expected)?.to_lowercase().parse().map_err(|_| self.mismatch(expected))?)
    }

    fn deserialize_u16<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        self.deserialize_u32(visitor)
    }

    fn deserialize_u32<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        self.deserialize_u64(visitor)
    }

    fn deserialize_u64<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        visitor.visit_u64(self.parsed("a whole number")?)
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        // An empty `to:` is a slip, not a wish for the default, so the option's own type gets to judge it.
        visitor.visit_some(self)
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(self, _: &'static str, visitor: V) -> Result<V::Value, Error> {
        visitor.visit_newtype_struct(self)
    }

    fn deserialize_seq<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        visitor.visit_seq(Items(match &self.value {
            Value::Null => [].iter(),
            Value::List(items) => items.iter(),
            _ => std::slice::from_ref(self).iter(),
        }))
    }

    fn deserialize_tuple_struct<V: Visitor<'de>>(
        self,
        name: &'static str,
        _: usize,
        visitor: V,
    ) -> Result<V::Value, Error> {
        debug_assert_eq!(name, LOCATED);
        let Place { file, line, column } = &self.place;
        let place = [file.to_string_lossy().into_owned(), line.to_string(), column.to_string()];
        let place = place.map(|text| self.with(Value::Scalar(text)));
        visitor.visit_seq(Items(place.iter().chain([self])))
    }

    fn deserialize_map<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        match &self.value {
            Value::Null => visitor.visit_map(Entries([].iter(), None)),
            Value::Map(entries) => visitor.visit_map(Entries(entries.iter(), None)),
            _ => Err(self.mismatch("keys with values")),
        }
    }

    fn deserialize_struct<V: Visitor<'de>>(
        self,
        name: &'static str,
        fields: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Error> {
        match (name, &self.value) {
            (SHORT, Value::Scalar(_)) => {
                let key = self.with(Value::Scalar(fields[0].to_owned()));
                visitor.visit_newtype_struct(&self.with(Value::Map(vec![(key, self.clone())])))
            }
            (SHORT, _) => visitor.visit_newtype_struct(self),
            _ => self.deserialize_map(visitor),
        }
    }

    fn deserialize_enum<V: Visitor<'de>>(
        self,
        name: &'static str,
        variants: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Error> {
        let nothing = self.with(Value::Null);
        let (key, content) = match &self.value {
            Value::Map(entries) => match entries.as_slice() {
                [(key, content)] => (key, content),
                [] => return Err(Error::absent("the step is empty")),
                [_, (second, _), ..] => {
                    let advice = "a step has one key; indent its options below it, or start the next step with `-`";
                    return Err(second.claim(de::Error::custom(advice)));
                }
            },
            _ => (self, &nothing),
        };
        let (chosen, kind): (String, _) =
            (key.parsed("a name")?, if name.starts_with("Step") { "step" } else { "value" });
        if !variants.contains(&chosen.as_str()) {
            let advice = nearest(&chosen, variants.iter().copied());
            return Err(key.claim(de::Error::custom(format!("unknown {kind} `{chosen}`; {advice}"))));
        }
        visitor.visit_enum(Variant(&chosen, content))
    }

    serde::forward_to_deserialize_any! {
        i8 i16 i32 i64 u8 f32 f64 char str string bytes byte_buf unit unit_struct tuple identifier ignored_any
    }
}

struct Items<I>(I);

impl<'de, 'n, I: Iterator<Item = &'n Node>> SeqAccess<'de> for Items<I> {
    type Error = Error;

    fn next_element_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<Option<S::Value>, Error> {
        self.0.next().map(|item| item.give(seed)).transpose()
    }
}

struct Entries<'n>(std::slice::Iter<'n, (Node, Node)>, Option<&'n Node>);

impl<'de> MapAccess<'de> for Entries<'_> {
    type Error = Error;

    fn next_key_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<Option<S::Value>, Error> {
        let Some((key, value)) = self.0.next() else { return Ok(None) };
        self.1 = Some(value);
        key.give(seed).map(Some)
    }

    fn next_value_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<S::Value, Error> {
        self.1.expect("serde asks for a value only after its key").give(seed)
    }
}

struct Variant<'n>(&'n str, &'n Node);

impl<'de> EnumAccess<'de> for Variant<'_> {
    type Error = Error;
    type Variant = Self;

    fn variant_seed<S: DeserializeSeed<'de>>(self, seed: S) -> Result<(S::Value, Self), Error> {
        Ok((seed.deserialize(StrDeserializer::<Error>::new(self.0))?, self))
    }
}

impl<'de> VariantAccess<'de> for Variant<'_> {
    type Error = Error;

    fn unit_variant(self) -> Result<(), Error> {
        if matches!(self.1.value, Value::Null) { Ok(()) } else { Err(de::Error::custom("expected the name alone")) }
    }

    fn newtype_variant_seed<S: DeserializeSeed<'de>>(self, seed: S) -> Result<S::Value, Error> {
        self.1.give(seed)
    }

    fn tuple_variant<V: Visitor<'de>>(self, _: usize, visitor: V) -> Result<V::Value, Error> {
        self.1.deserialize_seq(visitor)
    }

    fn struct_variant<V: Visitor<'de>>(self, _: &'static [&'static str], visitor: V) -> Result<V::Value, Error> {
        self.1.deserialize_map(visitor)
    }
}
