//! `/openapi.json`. Every schema is derived from the type that a route reads or sends.

use std::sync::LazyLock;

use axum::http::header::CONTENT_TYPE;
use axum::response::IntoResponse;
use schemars::SchemaGenerator;
use schemars::generate::SchemaSettings;
use serde_json::{Map, Value, json};

use super::failure::Failure;
use super::otlp::{self, PROTOBUF};
use super::routes::{self, RequestBody, Route, Shape};
use crate::guard::JSON;

pub(super) async fn serve() -> impl IntoResponse {
    static DOCUMENT: LazyLock<String> = LazyLock::new(|| document().to_string());
    ([(CONTENT_TYPE, JSON)], DOCUMENT.as_str())
}

fn document() -> Value {
    let settings =
        SchemaSettings::draft2020_12().with(|settings| settings.definitions_path = "/components/schemas".into());
    // A member that may be left out of a request can still be in every reply, so the two are described apart.
    let mut requests = settings.clone().for_deserialize().into_generator();
    let mut replies = settings.for_serialize().into_generator();
    let mut paths = json!({});
    for route in routes::all() {
        paths[route.path][route.method] = operation(&route, &mut requests, &mut replies);
    }
    let schemas = Map::from_iter(requests.take_definitions(true).into_iter().chain(replies.take_definitions(true)));
    json!({
        "openapi": "3.1.0",
        "info": { "title": "hindlog", "version": env!("CARGO_PKG_VERSION") },
        "paths": paths,
        "components": { "schemas": schemas, "securitySchemes": { "token": { "type": "http", "scheme": "bearer" } } },
    })
}

fn operation(route: &Route, requests: &mut SchemaGenerator, replies: &mut SchemaGenerator) -> Value {
    let is_otlp = matches!(route.body, Some(RequestBody::Otlp));
    let failure: Shape = match is_otlp {
        true => SchemaGenerator::subschema_for::<otlp::RpcStatus>,
        false => SchemaGenerator::subschema_for::<Failure>,
    };
    let mut response = |meaning: &str, shape: Option<Shape>| {
        let mut response = json!({ "description": meaning });
        if let Some(shape) = shape {
            response["content"][JSON]["schema"] = shape(replies).to_value();
        }
        if is_otlp {
            response["content"][PROTOBUF] = json!({});
        }
        response
    };
    let mut responses = json!({ "default": response("The request failed. After 503, send it again", Some(failure)) });
    for (status, meaning, shape) in &route.replies {
        responses[status.to_string()] = response(meaning, *shape);
    }
    let words = route.path.split(['/', '{', '}', '.']).filter(|word| !["", "v1"].contains(word));
    let mut operation = json!({
        "operationId": Vec::from_iter([route.method].into_iter().chain(words)).join("_"),
        "summary": route.summary,
        "parameters": parameters(route, requests),
        "responses": responses,
    });
    if let Some(scope) = route.scope {
        operation["security"] = json!([{ "token": [scope] }]);
    }
    if let Some(body) = &route.body {
        operation["requestBody"] = json!({ "required": true, "content": content(body, requests) });
    }
    operation
}

fn content(body: &RequestBody, requests: &mut SchemaGenerator) -> Value {
    match body {
        RequestBody::Object(shape) => json!({ JSON: { "schema": shape(requests) } }),
        RequestBody::Items(shape) => {
            let item = shape(requests);
            let one_or_many = json!({ "anyOf": [item, { "type": "array", "items": item }] });
            json!({ JSON: { "schema": one_or_many }, "application/jsonl": {} })
        }
        RequestBody::Otlp => json!({ PROTOBUF: {}, JSON: {} }),
    }
}

fn parameters(route: &Route, requests: &mut SchemaGenerator) -> Vec<Value> {
    let in_path = route.path.split_once('{').map(|(_, name)| name.trim_end_matches('}'));
    let of_path = |name| json!({ "name": name, "in": "path", "required": true, "schema": { "type": "string" } });
    let mut parameters = Vec::from_iter(in_path.map(of_path));
    for shape in &route.query {
        let members = shape(requests).to_value();
        for (name, member) in members["properties"].as_object().into_iter().flatten() {
            let (name, schema) = match &**name {
                name if Some(name) == in_path => continue,
                "labels" => ("label", json!({ "type": "array", "items": { "type": "string", "pattern": "=" } })),
                // A query has no null, and leaves the parameter out.
                name => (name, json!({ "type": member["type"].get(0).unwrap_or(&member["type"]) })),
            };
            let mut parameter =
                json!({ "name": name, "in": "query", "schema": schema, "description": member["description"] });
            if let Some(items) = member.get("items") {
                parameter["schema"]["items"] = items.clone();
            }
            parameters.push(parameter);
        }
    }
    parameters
}
