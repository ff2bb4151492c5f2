//! The OpenAPI 3.1 document of a service.

use std::collections::HashSet;

use serde_json::{Map, Value, json};

use crate::mapping::{Form, Mapping, Side};
use crate::problem::PROBLEM;
use crate::route::Route;
use crate::schema::Schemas;
use crate::wire::JSON;

/// It has no `servers`, which depend on who asks. Of an operation's routes, the first gets its name as the id.
pub fn openapi(mapping: &Mapping, title: &str, routes: &[Route], needs_caller: &dyn Fn(&str) -> bool) -> Value {
    let (mut schemas, mut paths, mut ids) = (Schemas::new(mapping, true), json!({}), HashSet::new());
    let mut is_guarded = false;
    for (route, form) in routes.iter().filter_map(|route| Some((route, mapping.form(&route.operation)?))) {
        let (method, mut id) = (route.method.as_str().to_lowercase(), route.operation.clone());
        while !ids.insert(id.clone()) {
            id = format!("{id}_{method}");
        }
        let mut operation = operation(id, route, form, &mut schemas);
        if needs_caller(&route.operation) {
            (operation["security"], is_guarded) = (json!([{"basic": []}, {"bearer": []}, {"certificate": []}]), true);
        }
        paths[route.path()][method] = operation;
    }
    let mut schemas = schemas.components();
    schemas.insert("Problem".into(), problem());
    let mut components = json!({"schemas": schemas, "responses": responses()});
    if is_guarded {
        components["securitySchemes"] = json!({
            "basic": {"type": "http", "scheme": "basic"},
            "bearer": {"type": "http", "scheme": "bearer"},
            "certificate": {"type": "mutualTLS"},
        });
    }
    json!({"openapi": "3.1.0", "info": {"title": title, "version": "1"}, "paths": paths, "components": components})
}

fn operation(id: String, route: &Route, form: Form<'_>, schemas: &mut Schemas<'_>) -> Value {
    let (mut operation, in_path) = (json!({"operationId": id}), Vec::from_iter(route.keys()));
    if !form.operation().documentation.is_empty() {
        operation["description"] = form.operation().documentation.as_str().into();
    }
    let in_url = form.parameters().into_iter().filter(|own| in_path.contains(&own.key) || !route.has_body());
    let parameters = Vec::from_iter(in_url.map(|own| {
        let (is_in_path, item) = (in_path.contains(&own.key), own.scalar.describe(true));
        let schema = if own.is_array { json!({"type": "array", "items": item}) } else { item };
        let place = if is_in_path { "path" } else { "query" };
        json!({"name": own.key, "in": place, "required": is_in_path || own.is_required, "schema": schema})
    }));
    if !parameters.is_empty() {
        operation["parameters"] = parameters.into();
    }
    if route.has_body() {
        let schema = schemas.message(form, Side::Request, &in_path);
        operation["requestBody"] = json!({"required": true, "content": {JSON: {"schema": schema}}});
    }
    let mut responses = Map::new();
    if form.operation().output.is_some() {
        let content = json!({JSON: {"schema": schemas.message(form, Side::Reply, &[])}});
        responses.insert("200".into(), json!({"description": "The reply.", "content": content}));
    }
    for (status, name) in [("202", "Accepted"), ("204", "Done"), ("default", "Problem")] {
        responses.insert(status.into(), json!({"$ref": format!("#/components/responses/{name}")}));
    }
    operation["responses"] = responses.into();
    operation
}

fn responses() -> Value {
    let location =
        json!({"description": "Where to GET the outcome, if the bus keeps one.", "schema": {"type": "string"}});
    json!({
        "Accepted": {"description": "The request is accepted, and has no outcome yet.", "headers": {"Location": location}},
        "Done": {"description": "The request was carried out, and there is no reply."},
        "Problem": {
            "description": "A fault, of the bus or of the service behind it.",
            "content": {PROBLEM: {"schema": {"$ref": "#/components/schemas/Problem"}}},
        },
    })
}

fn problem() -> Value {
    let text = |description: &str| json!({"type": "string", "description": description});
    let error = json!({"type": "object", "properties": {"pointer": text("A JSON Pointer."), "detail": text("What is wrong there.")}});
    json!({
        "type": "object",
        "description": "RFC 9457.",
        "required": ["type", "title", "status", "code"],
        "properties": {
            "type": text("`urn:wsmb:fault:` and the code."),
            "title": text("The code in words."),
            "status": {"type": "integer"},
            "detail": text("What went wrong."),
            "code": text("A stable code. `service-fault` is a fault of the service behind the bus."),
            "messageId": text("The request's id in the bus's logs."),
            "sent": text("Whether the service got the request: no, maybe, partly, yes or queued."),
            "errors": {"type": "array", "items": error},
            "fault": {"type": "object", "description": "The service's own code, subcodes, actor and detail."},
        },
    })
}
