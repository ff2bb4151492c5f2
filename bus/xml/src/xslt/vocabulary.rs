//! The elements, attributes and functions of XSLT 1.0 and XPath 1.0.

use std::ops::RangeInclusive;

pub(super) const XSLT: &str = "http://www.w3.org/1999/XSL/Transform";
pub(super) const EXSLT_FUNCTIONS: &str = "http://exslt.org/functions";

/// How an attribute's value is read.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Syntax {
    Plain,
    /// An expression or a pattern.
    Expression,
    /// An expression whose value is written out as text.
    Text,
    /// An attribute value template.
    Template,
}

/// The attributes of an XSLT 1.0 element (XSLT 1.0 appendix B).
pub(super) fn attributes_of(element: &str) -> Option<&'static [(&'static str, Syntax)]> {
    use Syntax::{Expression, Plain, Template, Text};
    Some(match element {
        "apply-imports" | "choose" | "comment" | "fallback" | "otherwise" => &[],
        "apply-templates" => &[("select", Expression), ("mode", Plain)],
        "attribute" => &[("name", Template), ("namespace", Template)],
        "attribute-set" => &[("name", Plain), ("use-attribute-sets", Plain)],
        "call-template" => &[("name", Plain)],
        "copy" => &[("use-attribute-sets", Plain)],
        "copy-of" => &[("select", Text)],
        "decimal-format" => &[
            ("name", Plain),
            ("decimal-separator", Plain),
            ("grouping-separator", Plain),
            ("infinity", Plain),
            ("minus-sign", Plain),
            ("NaN", Plain),
            ("percent", Plain),
            ("per-mille", Plain),
            ("zero-digit", Plain),
            ("digit", Plain),
            ("pattern-separator", Plain),
        ],
        "element" => &[("name", Template), ("namespace", Template), ("use-attribute-sets", Plain)],
        "for-each" => &[("select", Expression)],
        "if" | "when" => &[("test", Expression)],
        "import" | "include" => &[("href", Plain)],
        "key" => &[("name", Plain), ("match", Expression), ("use", Expression)],
        "message" => &[("terminate", Plain)],
        "namespace-alias" => &[("stylesheet-prefix", Plain), ("result-prefix", Plain)],
        "number" => &[
            ("level", Plain),
            ("count", Expression),
            ("from", Expression),
            ("value", Expression),
            ("format", Template),
            ("lang", Template),
            ("letter-value", Template),
            ("grouping-separator", Template),
            ("grouping-size", Template),
        ],
        "output" => &[
            ("method", Plain),
            ("version", Plain),
            ("encoding", Plain),
            ("omit-xml-declaration", Plain),
            ("standalone", Plain),
            ("doctype-public", Plain),
            ("doctype-system", Plain),
            ("cdata-section-elements", Plain),
            ("indent", Plain),
            ("media-type", Plain),
        ],
        "param" | "variable" | "with-param" => &[("name", Plain), ("select", Expression)],
        "preserve-space" | "strip-space" => &[("elements", Plain)],
        "processing-instruction" => &[("name", Template)],
        "sort" => &[
            ("select", Expression),
            ("lang", Template),
            ("data-type", Template),
            ("order", Template),
            ("case-order", Template),
        ],
        "stylesheet" | "transform" => &[
            ("id", Plain),
            ("extension-element-prefixes", Plain),
            ("exclude-result-prefixes", Plain),
            ("version", Plain),
        ],
        "template" => &[("match", Expression), ("name", Plain), ("priority", Plain), ("mode", Plain)],
        "text" => &[("disable-output-escaping", Plain)],
        "value-of" => &[("select", Text), ("disable-output-escaping", Plain)],
        _ => return None,
    })
}

/// The attributes in the XSLT namespace that a literal result element may have.
pub(super) const ON_LITERALS: [&str; 4] =
    ["version", "extension-element-prefixes", "exclude-result-prefixes", "use-attribute-sets"];

/// Elements that XSLT 2.0 gave content, which libxslt would pass over.
pub(super) const EMPTY: [&str; 5] = ["apply-imports", "key", "number", "sort", "value-of"];

/// Whether an attribute of XSLT 2.0 only asks for what 1.0 does anyway.
pub(super) fn changes_nothing(attribute: &str, value: &str) -> bool {
    matches!(
        (attribute, value),
        ("required" | "tunnel" | "byte-order-mark" | "undeclare-prefixes" | "expand-text", "no")
            | ("copy-namespaces" | "inherit-namespaces" | "stable", "yes")
            | ("validation" | "default-validation" | "input-type-annotations", "strip")
            | ("normalization-form", "none")
    )
}

/// Whether an attribute of XSLT 1.0 has a value that only a later version gives a meaning.
pub(super) fn is_later_value(attribute: &str, value: &str) -> bool {
    match attribute {
        "mode" => value.contains('#') || value.split_ascii_whitespace().count() > 1,
        "exclude-result-prefixes" => value.contains("#all"),
        "method" => !matches!(value, "xml" | "html" | "text"),
        "terminate" => !matches!(value, "yes" | "no"),
        "elements" => value.contains("*:"),
        _ => false,
    }
}

/// How many arguments a function of XPath 1.0 (§4) or XSLT 1.0 (§12, §15) takes.
pub(super) fn arity(function: &str) -> Option<RangeInclusive<usize>> {
    Some(match function {
        "last" | "position" | "true" | "false" | "current" => 0..=0,
        "local-name" | "namespace-uri" | "name" | "string" | "string-length" | "normalize-space" | "number"
        | "generate-id" => 0..=1,
        "count"
        | "id"
        | "boolean"
        | "not"
        | "lang"
        | "sum"
        | "floor"
        | "ceiling"
        | "round"
        | "unparsed-entity-uri"
        | "system-property"
        | "element-available"
        | "function-available" => 1..=1,
        "document" => 1..=2,
        "starts-with" | "contains" | "substring-before" | "substring-after" | "key" => 2..=2,
        "substring" | "format-number" => 2..=3,
        "translate" => 3..=3,
        "concat" => 2..=usize::MAX,
        _ => return None,
    })
}

/// Whether a function turns its argument at this position, from 0, into a string.
pub(super) fn takes_text(function: &str, position: usize) -> bool {
    match function {
        "string" | "concat" | "starts-with" | "contains" | "substring-before" | "substring-after" | "string-length"
        | "normalize-space" | "translate" => true,
        "substring" => position == 0,
        _ => false,
    }
}

/// Whether a function can give a number that is no small integer.
pub(super) fn may_give_any_number(function: &str) -> bool {
    matches!(function, "number" | "sum" | "floor" | "ceiling" | "round") || function.contains(':')
}
