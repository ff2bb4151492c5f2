//! Example requests that the contract's own schemas accept.

mod budget;
mod cost;
mod instance;
mod pattern;
mod tree;
mod value;

use wsmb_xml::{Document, QName};

use super::namespaces::{SOAP_ENCODING, SOAP12_ENCODING};
use super::{Contract, LoadError, Operation};
use crate::Version;
pub(super) use cost::Costs;
use instance::Sampler;
use tree::{Tree, Value};

impl Contract {
    /// An indented request envelope, with the declared headers and the optional elements nearest the top.
    pub fn sample(&self, operation: &Operation) -> Result<String, LoadError> {
        let fail = |cause| {
            LoadError::new(&self.graph.entry().name, format!("cannot make a sample of {}: {cause}", operation.name))
        };
        let shape = &operation.input;
        if shape.incomplete {
            return Err(fail("the contract does not define its input message".into()));
        }
        let soap = |local| QName::new(operation.version.namespace(), local);
        let model = self.schemas();
        let mut sampler = Sampler::new(model, self.costs.get_or_init(|| Costs::of(model)), shape.encoded);
        // The Body goes first, so that it is not the headers that use up the room for optional elements.
        let mut body = sampler.parts(&shape.parts).map_err(fail)?;
        let header = sampler.parts(&shape.header_parts).map_err(fail)?;
        if shape.wrapped {
            body = vec![Tree::with_children(shape.body[0].clone(), body)];
        }
        for child in body.iter_mut().filter(|_| shape.encoded) {
            let style = if operation.version == Version::V11 { SOAP_ENCODING } else { SOAP12_ENCODING };
            child.attributes.push((soap("encodingStyle"), Value::Text(style.into())));
        }
        let header = (!header.is_empty()).then(|| Tree::with_children(soap("Header"), header));
        let children = header.into_iter().chain([Tree::with_children(soap("Body"), body)]);
        let text = Tree::with_children(soap("Envelope"), children.collect()).render();
        // A contract can give an element or a part a name that XML does not allow.
        match Document::read_file(&text.clone().into(), None) {
            Ok(_) => Ok(text),
            Err(error) => Err(fail(format!("what the contract describes is not XML ({error})"))),
        }
    }
}
