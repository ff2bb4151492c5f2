//! A sample as a tree, and its text.

use std::fmt::Write;

use wsmb_xml::{QName, XML_NAMESPACE, escape_attribute, escape_text};

use crate::Version;
use crate::wsdl::namespaces::{SOAP_ENCODING, XSD, XSI};

#[derive(Default)]
pub struct Tree {
    pub name: QName,
    pub attributes: Vec<(QName, Value)>,
    pub text: Option<Value>,
    pub children: Vec<Tree>,
}

pub enum Value {
    Text(String),
    /// Gets its prefix when it is written.
    Name(QName),
}

impl Tree {
    pub fn with_children(name: QName, children: Vec<Self>) -> Self {
        Self { name, children, ..Self::default() }
    }

    /// With all prefixes declared on the root, and no default namespace.
    pub fn render(&self) -> String {
        let mut writer = Writer::default();
        writer.element(self, 0);
        let declarations = writer.prefixes.iter().enumerate().map(|(position, (namespace, prefix))| {
            let space = if position == 0 { " " } else { "\n    " };
            format!("{space}xmlns:{prefix}=\"{}\"", escape_attribute(namespace))
        });
        let declarations: String = declarations.collect();
        let after_name = 1 + writer.qualified(&self.name).len();
        writer.text.insert_str(after_name, &declarations);
        writer.text
    }
}

#[derive(Default)]
struct Writer {
    text: String,
    /// (namespace, prefix), in order of first use.
    prefixes: Vec<(String, String)>,
}

impl Writer {
    fn element(&mut self, tree: &Tree, depth: usize) {
        let (indent, name) = ("  ".repeat(depth), self.qualified(&tree.name));
        let _ = write!(self.text, "{indent}<{name}");
        for (attribute, value) in &tree.attributes {
            let (attribute, value) = (self.qualified(attribute), self.value(value));
            let _ = write!(self.text, " {attribute}=\"{}\"", escape_attribute(&value));
        }
        if let Some(value) = &tree.text {
            let value = self.value(value);
            let _ = writeln!(self.text, ">{}</{name}>", escape_text(&value));
        } else if tree.children.is_empty() {
            self.text += "/>\n";
        } else {
            self.text += ">\n";
            tree.children.iter().for_each(|child| self.element(child, depth + 1));
            let _ = writeln!(self.text, "{indent}</{name}>");
        }
    }

    fn value(&mut self, value: &Value) -> String {
        match value {
            Value::Text(text) => text.clone(),
            Value::Name(name) => self.qualified(name),
        }
    }

    fn qualified(&mut self, name: &QName) -> String {
        let prefix = match name.namespace.as_str() {
            "" => return name.local.clone(),
            XML_NAMESPACE => "xml".into(),
            namespace => self.prefix(namespace),
        };
        format!("{prefix}:{}", name.local)
    }

    fn prefix(&mut self, namespace: &str) -> String {
        if let Some((_, prefix)) = self.prefixes.iter().find(|(own, _)| own == namespace) {
            return prefix.clone();
        }
        let prefix = match namespace {
            XSD => "xs".into(),
            XSI => "xsi".into(),
            SOAP_ENCODING => "soapenc".into(),
            _ if self.prefixes.is_empty() && Version::of_namespace(namespace).is_some() => "soap".into(),
            _ => format!("ns{}", 1 + self.prefixes.iter().filter(|(_, prefix)| prefix.starts_with("ns")).count()),
        };
        self.prefixes.push((namespace.into(), prefix.clone()));
        prefix
    }
}
