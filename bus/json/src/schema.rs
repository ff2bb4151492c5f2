//! JSON Schemas for messages: those that are published, and those that requests are checked with.

use std::collections::{HashMap, HashSet};

use serde_json::{Map, Value, json};
use wsmb_soap::wsdl::schema::TypeId;

use crate::arrange::{Group, Member};
use crate::layout::{ANY, DECLARED, Field, Layout, TEXT};
use crate::mapping::{Form, Mapping, Side};

/// Both kinds allow the same values. Tools make the most of `oneOf` and `anyOf`, but a check that tries each
/// alternative takes exponential time on recursive types, and cannot say which was meant. So it uses `if`.
pub struct Schemas<'m> {
    mapping: &'m Mapping,
    is_published: bool,
    /// By type, and whether the object has to name that type.
    names: HashMap<(TypeId, bool), String>,
    taken: HashSet<String>,
    unwritten: Vec<(TypeId, bool)>,
}

/// What differs in the object at the top of a message.
#[derive(Default)]
struct Top<'t> {
    more: Map<String, Value>,
    without: &'t [&'t str],
}

impl<'m> Schemas<'m> {
    pub fn new(mapping: &'m Mapping, is_published: bool) -> Self {
        let taken = ["Problem".to_owned()].into();
        Self { mapping, is_published, names: HashMap::new(), taken, unwritten: Vec::new() }
    }

    /// All that the schemas made so far refer to, to stand at `#/components/schemas`.
    pub fn components(mut self) -> Map<String, Value> {
        let mut all = Map::new();
        while let Some((id, is_named)) = self.unwritten.pop() {
            let schema = self.of_type(id, is_named, None, &Top::default());
            all.insert(self.names[&(id, is_named)].clone(), schema);
        }
        all.sort_keys();
        all
    }

    pub fn message(&mut self, form: Form<'_>, side: Side, without: &[&str]) -> Value {
        let (root, mut top) = (form.root(side), Top { without, ..Top::default() });
        if root.has_headers() {
            top.more.insert("$headers".into(), self.object(&root.headers, None, &Top::default()));
        }
        if side == Side::Reply {
            let content = json!({"type": "string", "contentEncoding": "base64"});
            top.more.insert("$attachments".into(), json!({"type": "object", "additionalProperties": content}));
        }
        match root.sole_part() {
            Some(part) => self.element(part, Some(&top)),
            None => self.object(&root.parts, None, &top),
        }
    }

    fn reference(&mut self, id: TypeId, is_named: bool, element: &str) -> Value {
        let name = self.names.entry((id, is_named)).or_insert_with(|| {
            let own = self.mapping.model()[id].name.as_ref().map_or(element, |name| &name.local);
            let stem = own.replace(|c: char| !c.is_ascii_alphanumeric() && !"._-".contains(c), "_");
            let stem = if is_named { format!("{stem}.typed") } else { stem };
            let mut names = [stem.clone()].into_iter().chain((2..).map(|number| format!("{stem}{number}")));
            self.unwritten.push((id, is_named));
            names.find(|name| self.taken.insert(name.clone())).expect("numbers do not run out")
        });
        json!({"$ref": format!("#/components/schemas/{name}")})
    }

    /// One element of a field.
    pub fn item(&mut self, field: &Field) -> Value {
        self.element(field, None)
    }

    fn element(&mut self, field: &Field, top: Option<&Top<'_>>) -> Value {
        let (mapping, layout) = (self.mapping, self.mapping.layout(field.of_type));
        let variant = |this: &mut Self, id, is_named| match top {
            None if field.fixed.is_none() => this.reference(id, is_named, &field.name.local),
            top => this.of_type(id, is_named, Some(field), top.unwrap_or(&Top::default())),
        };
        let names = |key: &str| json!({"type": "object", "required": [key]});
        let (derived, mut cases) = (mapping.descendants(field.of_type), Vec::new());
        if field.is_nillable && top.is_none() && layout.attributes.iter().all(|own| !own.is_required) {
            cases.push((json!({"type": "null"}), json!({"type": "null"})));
        }
        let has_attributes = !layout.attributes.is_empty() || layout.takes_any_attribute;
        if field.is_nillable && (top.is_some() || has_attributes || !derived.is_empty()) {
            let mut nil = json!({"type": "object", "required": ["$nil"], "additionalProperties": false,
                "properties": top.map(|top| top.more.clone()).unwrap_or_default(), "patternProperties": {"^@": {}}});
            (nil["properties"]["$nil"], nil["properties"]["$type"]) =
                (json!({"const": true}), json!({"type": "string"}));
            cases.push((names("$nil"), nil));
        }
        for id in &derived {
            let mut test = names("$type");
            test["properties"] = json!({"$type": {"const": mapping.type_name(*id)}});
            cases.push((test, variant(self, *id, true)));
        }
        let own = match &layout.value {
            Some(scalar) if layout.is_bare() => field.fixed.as_ref().unwrap_or(scalar).describe(self.is_published),
            _ if layout.is_abstract => {
                let options = Vec::from_iter(derived.iter().map(|id| mapping.type_name(*id)));
                json!({"type": "object", "required": ["$type"], "properties": {"$type": {"enum": options}}})
            }
            _ => variant(self, field.of_type, false),
        };
        if cases.is_empty() {
            return own;
        }
        if self.is_published {
            let own = Some(own).filter(|_| !layout.is_abstract || derived.is_empty());
            return json!({"anyOf": Vec::from_iter(own.into_iter().chain(cases.into_iter().rev().map(|case| case.1)))});
        }
        // The types are tested side by side, since a chain of them could be too deep to compile.
        let types = cases.split_off(cases.len() - derived.len());
        let mut rest = own;
        if !types.is_empty() {
            let is_derived = json!({"anyOf": Vec::from_iter(types.iter().map(|case| &case.0))});
            let each = Vec::from_iter(types.into_iter().map(|(test, then)| json!({"if": test, "then": then})));
            rest = json!({"if": is_derived, "then": {"allOf": each}, "else": rest});
        }
        cases.into_iter().rev().fold(rest, |rest, (test, then)| json!({"if": test, "then": then, "else": rest}))
    }

    fn of_type(&mut self, id: TypeId, is_named: bool, field: Option<&Field>, top: &Top<'_>) -> Value {
        let layout = self.mapping.layout(id);
        if layout.is_open && !is_named {
            let description = "Any XML: a string for text, or an object with `$type`, `$any`, `$text` or attributes.";
            return json!({"type": ["string", "object"], "description": description});
        }
        let mut schema = self.object(layout, field, top);
        if is_named || !self.mapping.model()[id].derived.is_empty() {
            schema["properties"]["$type"] = json!({"const": self.mapping.type_name(id)});
        }
        // The derived types have been tried by then, so this only gives the error their names.
        if !is_named && !self.is_published && !self.mapping.model()[id].derived.is_empty() {
            let all = [id].into_iter().chain(self.mapping.descendants(id));
            schema["properties"]["$type"] = json!({"enum": Vec::from_iter(all.map(|id| self.mapping.type_name(id)))});
        }
        if is_named {
            let others = schema["required"].as_array().cloned().unwrap_or_default();
            schema["required"] = [json!("$type")].into_iter().chain(others).collect();
        }
        schema
    }

    fn object(&mut self, layout: &Layout, field: Option<&Field>, top: &Top<'_>) -> Value {
        let mut members = Vec::new();
        for own in &layout.attributes {
            members.push((&*own.key, own.value.describe(self.is_published), own.is_required));
        }
        if let Some(scalar) = &layout.value {
            let scalar = field.and_then(|field| field.fixed.as_ref()).unwrap_or(scalar);
            members.push(("$value", scalar.describe(self.is_published), true));
        }
        for (index, own) in layout.fields.iter().enumerate().skip(DECLARED) {
            members.push((&own.key, self.field(layout, index), own.min > 0));
        }
        let strings = |about: &str| json!({"type": "array", "items": {"type": "string"}, "description": about});
        if !layout.wildcards.is_empty() {
            members.push(("$any", strings("Further elements, each as XML."), layout.fields[ANY].min > 0));
        }
        if layout.is_mixed {
            members.push((&layout.fields[TEXT].key, strings("The texts between the elements."), false));
        }
        if layout.is_mixed || !layout.has_one_order {
            members.push(("$order", strings("The key of each value in turn, where their order matters."), false));
        }
        members.retain(|(key, ..)| !top.without.contains(key));

        let required = Vec::from_iter(members.iter().filter(|member| member.2).map(|member| member.0));
        let properties = members.into_iter().map(|(key, schema, _)| (key.to_owned(), schema)).chain(top.more.clone());
        let mut schema = json!({"type": "object", "properties": Map::from_iter(properties)});
        if !required.is_empty() {
            schema["required"] = required.into();
        }
        if layout.takes_any_attribute {
            schema["patternProperties"] = json!({"^@": {}});
        }
        schema["additionalProperties"] = false.into();
        // The conversion checks choices itself, and says better what is wrong.
        let mut rules = Vec::new();
        if self.is_published && layout.has_one_order && top.without.is_empty() {
            choices(layout, &layout.content, false, &mut rules);
        }
        if !rules.is_empty() {
            schema["allOf"] = rules.into();
        }
        schema
    }

    pub fn field(&mut self, layout: &Layout, index: usize) -> Value {
        let field = &layout.fields[index];
        let item = self.item(field);
        if !layout.is_array(index) {
            return item;
        }
        let mut schema = json!({"type": "array", "items": item});
        if field.min > 0 {
            schema["minItems"] = field.min.into();
        }
        if field.max < u32::MAX {
            schema["maxItems"] = field.max.into();
        }
        schema
    }
}

/// For each choice, the rule that the keys of just one of its branches are present.
fn choices(layout: &Layout, group: &Group, is_optional: bool, rules: &mut Vec<Value>) {
    let is_present = |group: &Group| {
        let keys = group.fields().into_iter().map(|field| json!({"required": [layout.fields[field].key]}));
        match &Vec::from_iter(keys)[..] {
            [] => json!(false),
            [only] => only.clone(),
            several => json!({"anyOf": several}),
        }
    };
    let is_choice = matches!(&group.member, Member::Choice(branches) if branches.len() > 1);
    if is_choice {
        let none = (is_optional || group.can_be_empty()).then(|| json!({"not": is_present(group)}));
        rules.push(json!({"oneOf": Vec::from_iter(group.members().iter().map(is_present).chain(none))}));
    }
    for member in group.members() {
        choices(layout, member, is_optional || is_choice || group.min == 0, rules);
    }
}
