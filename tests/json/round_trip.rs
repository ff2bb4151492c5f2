//! XML to JSON to XML gives an equal and valid message. The XML is made up from the schemas, with a fixed seed.

use std::path::Path;
use std::sync::Arc;

use fastrand::Rng;
use wsmb_json::{Form, Mapping, Side};
use wsmb_pipeline::{Bounds, Direction};
use wsmb_soap::wsdl::schema::{Content, ElementId, Model, Particle, Simple, Term, TypeId, Variety};
use wsmb_soap::wsdl::{Contract, Part, Shape, Source, Validator, XSI};
use wsmb_soap::{Envelope, Payload, ReadError, Version};
use wsmb_xml::compare::difference;
use wsmb_xml::xpath::Item;
use wsmb_xml::{Name, QName, escape_attribute, escape_text};

/// Checks each operation's sample, and `rounds` requests and replies. Facets can make those invalid, so it gives how
/// many were checked, and how many generated.
pub fn check(source: &str, rounds: usize) -> (usize, usize) {
    let place = Source::parse(source, Path::new("")).unwrap();
    let contract = Arc::new(tokio::runtime::Runtime::new().unwrap().block_on(Contract::load(&place, None)).unwrap());
    let (validator, mapping) = (Validator::for_contract(&contract).unwrap(), Mapping::new(contract.clone()));
    assert_eq!(mapping.omission(), None);
    let (mut maker, mut counts) = (Maker { model: contract.schemas(), chance: Rng::with_seed(8), room: 0 }, (0, 0));
    for form in mapping.forms() {
        let operation = form.operation();
        let sample = read(operation.version, contract.sample(operation).unwrap());
        assert!(round_trip(form, Side::Request, &operation.input, &sample, &validator), "{}", operation.name);
        let sides = [(Side::Request, Some(&operation.input)), (Side::Reply, operation.output.as_ref())];
        for (side, shape) in sides.into_iter().filter_map(|(side, shape)| Some((side, shape?))) {
            for _ in 0..rounds {
                let made = read(operation.version, maker.envelope(operation.version, shape));
                counts = (counts.0 + usize::from(round_trip(form, side, shape, &made, &validator)), counts.1 + 1);
            }
        }
    }
    counts
}

fn read(version: Version, text: String) -> Envelope {
    let limits = Bounds::new(Default::default()).for_reading();
    Envelope::read::<ReadError>(Payload::new(version, text), None, limits, |_| Ok(())).unwrap()
}

/// False if the message is not valid to begin with.
fn round_trip(form: Form<'_>, side: Side, shape: &Shape, first: &Envelope, validator: &Validator) -> bool {
    let verdict = |own: &Envelope| validator.check(Some(shape), own.header(), own.body(), &|_| None);
    if verdict(first).is_err() {
        return false;
    }
    let lease = Bounds::new(Default::default()).lease(Direction::Request);
    let to_json = |own| String::from_utf8(form.to_json(side, own, &lease).unwrap()).unwrap();
    let json = to_json(first);
    let story = format!("{} {side:?}\n{}\n{json}", form.operation().name, &**first.document().text());
    let xml = form.to_xml(side, &json, first.version(), &lease).unwrap_or_else(|own| panic!("{}\n{story}", own.reason));
    let second = read(first.version(), xml);
    verdict(&second).unwrap_or_else(|invalid| panic!("{invalid:?}\n{story}"));
    let (one, other) = (first.document().element().descendants(), second.document().element().descendants());
    // The comparison does not know which values are names, so their prefixes would count. JSON has them expanded.
    let has_prefix = |node: wsmb_xml::Node<'_>, text: &str| text.contains(':') && node.resolve(text).is_some();
    let mut names = Vec::new();
    for node in one.chain(other) {
        names.extend((!node.is_element() && has_prefix(node, &node.text())).then_some(Item::Node(node)));
        let values =
            node.attributes().into_iter().filter(|own| own.name.namespace != XSI && has_prefix(node, own.value));
        names.extend(values.map(|own| Item::Attribute(node, own)));
    }
    if let Some(lines) = difference(first.document().element(), second.document().element(), &names) {
        panic!("{lines}\n{story}");
    }
    assert!(!names.is_empty() || json.contains("$any") || to_json(&second) == json, "{story}");
    true
}

struct Maker<'m> {
    model: &'m Model,
    chance: Rng,
    /// How many more elements it takes before only what is required is made.
    room: isize,
}

/// A name as it is written, and the declaration of its prefix.
fn written(name: &QName, prefix: &str) -> (String, String) {
    match name.namespace.as_str() {
        "" => (name.local.clone(), String::new()),
        wsmb_xml::XML_NAMESPACE => (format!("xml:{}", name.local), String::new()),
        namespace => (format!("{prefix}:{}", name.local), format!(" xmlns:{prefix}='{}'", escape_attribute(namespace))),
    }
}

impl Maker<'_> {
    fn envelope(&mut self, version: Version, shape: &Shape) -> String {
        self.room = 30;
        let mut body: String = shape.parts.iter().map(|part| self.part(part)).collect();
        if shape.wrapped {
            let (tag, declaration) = written(&shape.body[0], "w");
            body = format!("<{tag}{declaration}>{body}</{tag}>");
        }
        let header = shape.header_parts.first().filter(|_| self.chance.bool()).map(|part| self.part(part));
        let header = header.map_or(String::new(), |block| format!("<s:Header>{block}</s:Header>"));
        let soap = version.namespace();
        format!("<s:Envelope xmlns:s='{soap}' xmlns:i='{XSI}'>{header}<s:Body>{body}</s:Body></s:Envelope>")
    }

    fn part(&mut self, part: &Part) -> String {
        let named = part.of_type.as_ref().and_then(|name| self.model.named_type(name.as_name()));
        match self.model.global_elements.get(&part.element).filter(|_| part.of_type.is_none()) {
            Some(id) => self.typed(&part.element, self.model[*id].of_type, self.model[*id].preset.as_deref(), false),
            None => self.typed(&part.element, named.unwrap_or(Model::ANY_TYPE), None, false),
        }
    }

    fn element(&mut self, mut id: ElementId) -> String {
        while self.model[id].is_abstract || self.chance.bool() {
            let Some(substitute) = self.chance.choice(&self.model[id].substitutes) else { break };
            id = *substitute;
        }
        let element = &self.model[id];
        let is_nil = element.is_nillable && (self.room < 0 || self.chance.u8(..4) == 0);
        self.typed(&element.name, element.of_type, element.preset.as_deref(), is_nil)
    }

    fn typed(&mut self, name: &QName, declared: TypeId, preset: Option<&str>, is_nil: bool) -> String {
        self.room -= 1;
        let (mut id, (tag, mut head)) = (declared, written(name, "e"));
        while self.model[id].is_abstract || self.chance.bool() {
            let Some(derived) = self.chance.choice(&self.model[id].derived) else { break };
            id = *derived;
        }
        let own = &self.model[id];
        if let Some((name, declaration)) = own.name.as_ref().filter(|_| id != declared).map(|name| written(name, "y")) {
            head += &format!("{declaration} i:type='{name}'");
        }
        for (number, attribute) in own.attributes.iter().enumerate() {
            if attribute.is_required || self.chance.bool() {
                let (name, declaration) = written(&attribute.name, &format!("a{number}"));
                let value = attribute.preset.clone().unwrap_or_else(|| self.value(&attribute.of_type));
                head += &format!("{declaration} {name}='{}'", escape_attribute(&value));
            }
        }
        let content = match &own.content {
            _ if is_nil => return format!("<{tag}{head} i:nil='true'/>"),
            _ if self.room < -300 => String::new(),
            Content::Text(simple) => escape_text(&preset.map_or_else(|| self.value(simple), str::to_owned)).into(),
            Content::Elements(particle) => self.particle(particle, own.is_mixed),
            _ => self.pick(&["", "text", "<free a='1'>x<y/></free>", "one<free/>two"]),
        };
        format!("<{tag}{head}>{content}</{tag}>")
    }

    fn particle(&mut self, particle: &Particle, is_mixed: bool) -> String {
        let more = if self.room > 0 { self.chance.u32(..3) } else { 0 };
        let mut text = String::new();
        for _ in 0..particle.max.min(particle.min + more) {
            text += if is_mixed && self.chance.bool() { "so &amp; " } else { "" };
            text += &match &particle.term {
                Term::Element(id) => self.element(*id),
                Term::Any(any) if any.admits(Name::new("urn:example", "x")) => "<x xmlns='urn:example'>1</x>".into(),
                Term::Any(_) => String::new(),
                Term::Sequence(all) => all.iter().map(|own| self.particle(own, is_mixed)).collect(),
                Term::Choice(all) => self.chance.choice(all).map_or(String::new(), |own| self.particle(own, is_mixed)),
            };
        }
        text
    }

    fn pick(&mut self, among: &[&str]) -> String {
        self.chance.choice(among).unwrap().to_string()
    }

    fn value(&mut self, simple: &Simple) -> String {
        let options = Vec::from_iter(simple.facets("enumeration"));
        let base = match &simple.variety {
            _ if !options.is_empty() => return self.pick(&options),
            Variety::List(item) => return Vec::from_iter((0..self.chance.u8(..3)).map(|_| self.value(item))).join(" "),
            Variety::Union(members) => return self.chance.choice(members).map_or(String::new(), |own| self.value(own)),
            Variety::BuiltIn(base) => base.as_str(),
        };
        match base {
            "int" if simple.facets("pattern").next().is_some() => format!("{:05}", self.chance.u16(..)),
            "string" => self.pick(&["", "007", " a  b ", "true", "null", "<&>\"'\\", "é\u{1F600}", "a\r\n\tb", "1e3"]),
            "boolean" => self.chance.bool().to_string(),
            "int" => self.chance.i32(..).to_string(),
            "long" | "integer" => (self.chance.i64(..) >> self.chance.u8(..63)).to_string(),
            "unsignedLong" | "nonNegativeInteger" => self.chance.u64(..).to_string(),
            "decimal" => format!("{}.{}0", self.chance.i32(..) >> self.chance.u8(..31), self.chance.u32(..)),
            "double" | "float" => self.pick(&["0", "-1.50", "1E-7", "INF", "-INF", "NaN", "0.1234567890123456789"]),
            "date" => self.pick(&["2024-02-29", "1999-12-31+02:00"]),
            "dateTime" => self.pick(&["2024-02-29T23:59:59", "2001-01-01T00:00:00.120Z"]),
            "time" => self.pick(&["00:00:00", "12:30:00.5-05:00"]),
            "duration" => self.pick(&["P1D", "-PT0.5S", "P1Y2M3DT4H5M6S"]),
            "base64Binary" => self.pick(&["", "AA==", "+/8A"]),
            "hexBinary" => self.pick(&["", "0aFF"]),
            "QName" => self.pick(&["plain", "s:Client"]),
            "ID" => format!("id{}", self.chance.u32(..)),
            "language" | "token" | "NCName" | "Name" | "NMTOKEN" | "anyURI" | "normalizedString" => "en".into(),
            _ => self.chance.u8(1..100).to_string(),
        }
    }
}
