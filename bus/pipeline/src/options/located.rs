//! Wrappers for option values. They work with the configuration's own deserializer, which knows them by name.

use std::borrow::Cow;
use std::fmt;
use std::marker::PhantomData;
use std::ops::Deref;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::de::{MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer, de};

/// Asked for as a tuple struct of this name, a value comes as its file, line, column and itself.
pub const LOCATED: &str = "$located";
/// Asked for as a struct of this name with one field, a scalar comes as a map with that one key.
pub const SHORT: &str = "$short";

/// Where something is written. Line 0 stands for the file as a whole.
#[derive(Debug, Clone, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Place {
    pub file: Arc<PathBuf>,
    pub line: u64,
    pub column: u64,
}

impl Place {
    /// The folder that paths written here are relative to.
    pub fn folder(&self) -> &Path {
        self.file.parent().unwrap_or(Path::new(""))
    }
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.line {
            0 => self.file.display().fmt(f),
            line => write!(f, "{}:{line}:{}", self.file.display(), self.column),
        }
    }
}

/// A value that knows where it is written.
#[derive(Debug, Clone, Default)]
pub struct Located<T> {
    pub value: T,
    pub place: Place,
}

impl Located<String> {
    /// The value as a path, relative to the file that it is written in. It counts among the configuration's files.
    pub fn path(&self) -> PathBuf {
        let path = self.place.folder().join(&self.value);
        wsmb_xml::files::note(&path);
        path
    }
}

/// A list, or its only item by itself.
#[derive(Debug, Clone, Deserialize)]
pub struct List<T>(pub Vec<T>);

/// A map with text keys, in the order it is written.
#[derive(Debug, Clone)]
pub struct Map<T>(pub Vec<(Located<String>, T)>);

impl<T> Map<T> {
    pub fn get(&self, name: &str) -> Option<&T> {
        self.0.iter().find(|(key, _)| key.value == name).map(|(_, value)| value)
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.0.iter().map(|(key, _)| key.as_str())
    }
}

/// Options whose main key can be written as a plain value: `xslt: a.xsl` for `xslt: {file: a.xsl}`.
pub trait Shorthand {
    const KEY: &'static [&'static str; 1];
}

#[derive(Debug, Clone)]
pub struct Short<T>(pub T);

impl<T> Default for List<T> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

impl<T> Default for Map<T> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

impl<T> Deref for Located<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.value
    }
}

impl<T> Deref for List<T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        &self.0
    }
}

impl<T> Deref for Short<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.0
    }
}

struct Read<T>(PhantomData<T>);

impl<'de, T: Deserialize<'de>> Visitor<'de> for Read<Located<T>> {
    type Value = Located<T>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a value with its place")
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<Self::Value, A::Error> {
        let short = || de::Error::invalid_length(0, &self);
        let file = items.next_element()?.ok_or_else(short)?;
        let (line, column) = items.next_element()?.zip(items.next_element()?).ok_or_else(short)?;
        Ok(Located { value: items.next_element()?.ok_or_else(short)?, place: Place { file, line, column } })
    }
}

impl<'de, T: Deserialize<'de>> Visitor<'de> for Read<Map<T>> {
    type Value = Map<T>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a map")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut entries: A) -> Result<Self::Value, A::Error> {
        std::iter::from_fn(|| entries.next_entry().transpose()).collect::<Result<_, _>>().map(Map)
    }
}

impl<'de, T: Deserialize<'de>> Visitor<'de> for Read<Short<T>> {
    type Value = Short<T>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a value or a map")
    }

    fn visit_newtype_struct<D: Deserializer<'de>>(self, options: D) -> Result<Self::Value, D::Error> {
        T::deserialize(options).map(Short)
    }
}

impl<'de, T: Deserialize<'de>> Deserialize<'de> for Located<T> {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        from.deserialize_tuple_struct(LOCATED, 4, Read::<Self>(PhantomData))
    }
}

impl<'de, T: Deserialize<'de>> Deserialize<'de> for Map<T> {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        from.deserialize_map(Read::<Self>(PhantomData))
    }
}

impl<'de, T: Deserialize<'de> + Shorthand> Deserialize<'de> for Short<T> {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        from.deserialize_struct(SHORT, T::KEY, Read::<Self>(PhantomData))
    }
}

macro_rules! schema {
    ($wrapper:ident, |$inner:ident| $schema:expr) => {
        impl<T: JsonSchema> JsonSchema for $wrapper<T> {
            fn schema_name() -> Cow<'static, str> {
                format!("{}Of{}", stringify!($wrapper), T::schema_name()).into()
            }

            fn inline_schema() -> bool {
                true
            }

            fn json_schema(generator: &mut SchemaGenerator) -> Schema {
                let $inner = generator.subschema_for::<T>();
                $schema
            }
        }
    };
}

schema!(Located, |inner| inner);
schema!(List, |item| json_schema!({ "anyOf": [item, { "type": "array", "items": item }] }));
schema!(Map, |value| json_schema!({ "type": "object", "additionalProperties": value }));
schema!(Short, |options| json_schema!({ "anyOf": [{ "type": "string" }, options] }));
