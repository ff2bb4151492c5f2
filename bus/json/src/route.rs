//! The method and the path of an operation, and the values that a URL holds.

use std::borrow::Cow;
use std::collections::BTreeMap;

use http::Method;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};
use wsmb_pipeline::options::nearest;
use wsmb_pipeline::{Code, Failure};

use crate::layout::DECLARED;
use crate::mapping::Form;
use crate::scalar::{Kind, Numbers, Scalar, write_string};

const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');

pub(crate) fn encoded(segment: &str) -> String {
    utf8_percent_encode(segment, ESCAPED).to_string()
}

#[derive(Debug, Clone)]
pub struct Route {
    pub method: Method,
    pub operation: String,
    segments: Vec<Segment>,
}

#[derive(Debug, Clone)]
enum Segment {
    Literal(String),
    Parameter(String),
}

/// A key at the top of a request whose values are simple enough for a URL.
pub(crate) struct Parameter<'m> {
    pub key: &'m str,
    pub scalar: &'m Scalar,
    pub is_array: bool,
    pub is_required: bool,
}

fn segments(path: &str) -> impl Iterator<Item = &str> {
    path.trim_end_matches('/').split('/').skip(1)
}

fn decoded(text: &str) -> Result<Cow<'_, str>, Failure> {
    percent_decode_str(text).decode_utf8().map_err(|_| Failure::new(Code::BadEncoding, "the URL is not in UTF-8"))
}

impl<'m> Form<'m> {
    pub(crate) fn parameters(self) -> Vec<Parameter<'m>> {
        let top = self.top();
        let attributes = top.attributes.iter().map(|own| Parameter {
            key: &own.key,
            scalar: &own.value,
            is_array: false,
            is_required: own.is_required,
        });
        let elements = top.fields.iter().enumerate().skip(DECLARED).filter_map(|(index, field)| {
            let layout = Some(self.mapping.layout(field.of_type)).filter(|own| own.is_bare())?;
            let scalar = field.fixed.as_ref().or(layout.value.as_ref())?;
            Some(Parameter { key: &field.key, scalar, is_array: top.is_array(index), is_required: field.min > 0 })
        });
        attributes.chain(elements).filter(|own| !matches!(own.scalar.kind, Kind::List(_))).collect()
    }
}

impl Route {
    /// `name` below `base`.
    pub fn below(method: Method, base: &str, name: &str, operation: &str) -> Self {
        let base = segments(base).map(|own| percent_decode_str(own).decode_utf8_lossy().into_owned());
        let segments = base.chain([name.to_owned()]).map(Segment::Literal).collect();
        Self { method, operation: operation.to_owned(), segments }
    }

    /// A path such as `/orders/{orderId}`.
    pub fn new(method: Method, path: &str, form: Form<'_>) -> Result<Self, String> {
        let expected = || "expected a path such as /orders/{orderId}, where a {key} is a whole segment".to_owned();
        let segment = |text: &str| match text.strip_prefix('{').and_then(|rest| rest.strip_suffix('}')) {
            Some(key) => Ok(Segment::Parameter(key.to_owned())),
            None if text.is_empty() || text.contains(['{', '}', '*', '?', '#']) => Err(expected()),
            None => decoded(text).map(|own| Segment::Literal(own.into_owned())).map_err(|_| expected()),
        };
        let segments = segments(path.starts_with('/').then_some(path).ok_or_else(expected)?).map(segment);
        let route =
            Self { method, operation: form.operation().name.clone(), segments: segments.collect::<Result<_, _>>()? };
        let parameters = form.parameters();
        let single = || parameters.iter().filter(|own| !own.is_array).map(|own| own.key);
        for (position, key) in route.keys().enumerate() {
            if !single().any(|own| own == key) {
                return Err(format!(
                    "`{key}` is no single, simple value at the top of the request; {}",
                    nearest(key, single())
                ));
            }
            if route.keys().take(position).any(|earlier| earlier == key) {
                return Err(format!("`{key}` stands twice in the path"));
            }
        }
        let needed = form.top().fields.iter().filter(|field| field.min > 0 && !route.has_body());
        match needed.into_iter().find(|field| parameters.iter().all(|own| own.key != field.key)) {
            Some(field) => {
                Err(format!("the request needs `{}`, which a URL cannot hold; use POST, PUT or PATCH", field.key))
            }
            None => Ok(route),
        }
    }

    pub fn has_body(&self) -> bool {
        !matches!(self.method, Method::GET | Method::DELETE)
    }

    /// Those that stand in the path.
    pub fn keys(&self) -> impl Iterator<Item = &str> {
        self.segments.iter().filter_map(|own| if let Segment::Parameter(key) = own { Some(&**key) } else { None })
    }

    /// As OpenAPI writes it.
    pub fn path(&self) -> String {
        let written = self.segments.iter().map(|own| match own {
            Segment::Literal(text) => encoded(text),
            Segment::Parameter(key) => format!("{{{key}}}"),
        });
        format!("/{}", Vec::from_iter(written).join("/"))
    }

    /// Like all paths, it ignores case and a final slash.
    pub fn matches(&self, path: &str) -> bool {
        segments(path).count() == self.segments.len()
            && segments(path).zip(&self.segments).all(|(given, own)| match own {
                Segment::Literal(text) => decoded(given).is_ok_and(|given| given.to_lowercase() == text.to_lowercase()),
                Segment::Parameter(_) => !given.is_empty(),
            })
    }

    /// Whether some path matches both.
    pub fn overlaps(&self, other: &Self) -> bool {
        self.segments.len() == other.segments.len()
            && self.segments.iter().zip(&other.segments).all(|pair| match pair {
                (Segment::Literal(own), Segment::Literal(others)) => own.to_lowercase() == others.to_lowercase(),
                _ => true,
            })
    }

    /// The values in a URL that matches, as the members of a JSON object. The query counts where there is no body.
    pub(crate) fn members(&self, form: Form<'_>, path: &str, query: Option<&str>) -> Result<String, Failure> {
        let mut given = BTreeMap::<String, Vec<String>>::new();
        for (text, own) in segments(path).zip(&self.segments) {
            if let Segment::Parameter(key) = own {
                given.entry(key.clone()).or_default().push(decoded(text)?.into_owned());
            }
        }
        let pairs = query.filter(|_| !self.has_body()).into_iter().flat_map(|query| query.split('&'));
        for pair in pairs.filter(|pair| !pair.is_empty()).map(|pair| pair.replace('+', " ")) {
            let (key, value) = pair.split_once('=').unwrap_or((&pair, ""));
            given.entry(decoded(key)?.into_owned()).or_default().push(decoded(value)?.into_owned());
        }
        let (parameters, mut out) = (if given.is_empty() { Vec::new() } else { form.parameters() }, Vec::new());
        for (key, values) in given {
            // What does not fit is written all the same, for the check to say why.
            let parameter = parameters.iter().find(|own| own.key == key);
            let is_array = values.len() > 1 || parameter.is_some_and(|own| own.is_array);
            out.extend((!out.is_empty()).then_some(b','));
            write_string(&key, &mut out);
            out.extend(if is_array { &b":["[..] } else { b":" });
            for (index, value) in values.iter().enumerate() {
                out.extend((index > 0).then_some(b','));
                match parameter {
                    Some(own) => own.scalar.write(value, None, Numbers::Quoted, &mut out),
                    None => write_string(value, &mut out),
                }
            }
            out.extend(is_array.then_some(b']'));
        }
        Ok(String::from_utf8(out).expect("JSON is text"))
    }
}
