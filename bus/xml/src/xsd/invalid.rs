//! The first thing that is wrong with an element.

use crate::libxml::{reports, shorten};
use crate::{Name, Node};

const LONGEST_REASON: usize = 600;

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("element {element} at line {line}: {reason}")]
pub struct Invalid {
    /// The element at fault, as `{namespace}local`.
    pub element: String,
    /// Where it starts in the whole message.
    pub line: usize,
    /// What is wrong, for the sender. It can quote the message.
    pub reason: String,
    /// The kind of mistake, such as `pattern` or `missing-element`. It holds nothing from the message.
    pub rule: String,
}

impl Invalid {
    fn new(element: Node<'_>, reason: &str, rule: &str) -> Self {
        Self {
            element: shorten(&element.name().to_string(), LONGEST_REASON),
            line: element.line(),
            reason: shorten(reason, LONGEST_REASON),
            rule: rule.to_owned(),
        }
    }

    pub(super) fn missing_attachment(element: Node<'_>, href: &str) -> Self {
        Self::new(element, &format!("The attachment '{href}' is missing."), "missing-attachment")
    }

    /// Explains why the validator stopped at `current`, inside `top`, which it knows as `declaration`.
    pub(super) fn from_report(current: Node<'_>, top: Node<'_>, declaration: Name<'_>) -> Self {
        let Some(report) = reports::take().into_iter().find(|report| report.is_error) else {
            return Self::new(current, "The validator could not check it.", "unchecked");
        };
        let rule = rule(report.code, &report.message);
        // A child where none may stand is blamed on its parent.
        let parent = current.parent().filter(|_| current != top);
        let blamed = [Some(current), parent].into_iter().flatten().find_map(|element| {
            let name = if element == top { declaration } else { element.name() };
            let rest = report.message.strip_prefix(&format!("Element '{name}'"))?;
            Some((element, rest.trim_start_matches([':', ',', ' '])))
        });
        // A dangling keyref shows only when its scope ends, and then the message names the element that holds it.
        let (element, reason) = blamed.unwrap_or((current, &report.message));
        Self::new(element, reason, rule)
    }
}

/// Names the `XML_SCHEMAV_*` codes of libxml2's `xmlerror.h`.
fn rule(code: i32, message: &str) -> &'static str {
    match code {
        1818 => "unchecked",
        1824..=1826 => "datatype",
        1827 | 1866 | 1867 => "unexpected-attribute",
        1828 | 1842 => "unexpected-element",
        1830 => "length",
        1831 => "min-length",
        1832 => "max-length",
        1833 => "min-inclusive",
        1834 => "max-inclusive",
        1835 => "min-exclusive",
        1836 => "max-exclusive",
        1837 => "total-digits",
        1838 => "fraction-digits",
        1839 => "pattern",
        1840 => "enumeration",
        1841 => "not-empty",
        1843 => "unexpected-text",
        1845 => "undeclared-element",
        1846 | 1876 => "abstract",
        1847..=1849 => "nil",
        1850..=1852 => "xsi-type",
        1855..=1858 | 1864 | 1874 => "fixed-value",
        1868 => "missing-attribute",
        1871 if message.contains("Missing child element") => "missing-element",
        1844 | 1871 => "unexpected-element",
        1877 => "identity-constraint",
        1878 => "wildcard",
        _ => "schema",
    }
}
