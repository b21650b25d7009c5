//! The OpenAPI document, made from the table of routes and their handlers' types.

use axum::http::Method;
use schemars::generate::SchemaSettings;
use schemars::{JsonSchema, SchemaGenerator};
use serde_json::{Map, Value, json};
use warrant_ledger::Role;
use warrant_method::language::Workflow;

use crate::exchange::{Input, Output};
use crate::problem::{self, Problem};
use crate::route::{IDEMPOTENCY_KEY, MAX_KEY_BYTES, Need, Route};

pub(crate) const WORKFLOW: &str = "#/components/schemas/Workflow";

pub(crate) type Describe = fn(&mut Schemas) -> Described;

/// A type may be described otherwise coming in than going out, so requests' schemas are inline.
pub(crate) struct Schemas {
    requests: SchemaGenerator,
    replies: SchemaGenerator,
}

pub(crate) struct Described {
    query: Value,
    request: Option<Value>,
    reply: Value,
}

pub(crate) fn describe<Q: JsonSchema, B: Input, R: Output>(schemas: &mut Schemas) -> Described {
    Described {
        query: Q::json_schema(&mut schemas.requests).into(),
        request: B::content(&mut schemas.requests),
        reply: R::content(&mut schemas.replies),
    }
}

pub fn openapi() -> Value {
    let settings =
        SchemaSettings::draft2020_12().with(|s| s.definitions_path = "/components/schemas".into());
    let mut schemas = Schemas {
        requests: settings
            .clone()
            .with(|s| s.inline_subschemas = true)
            .for_deserialize()
            .into_generator(),
        replies: settings.for_serialize().into_generator(),
    };
    let mut paths = json!({});
    for route in crate::routes::all() {
        let operation = operation(&route, (route.describe)(&mut schemas));
        paths[route.path.replace('*', "")][route.method.as_str().to_lowercase()] = operation;
    }
    let problem = json!({
        "description": "A refusal or a failure, by RFC 9457. A 429 or a 503 has Retry-After.",
        "content": {problem::MEDIA_TYPE: {"schema": schemas.replies.subschema_for::<Problem>()}},
    });
    let mut components = schemas.replies.take_definitions(true);
    components.extend(workflow_schemas());
    json!({
        "openapi": "3.1.0",
        "info": {
            "title": "warrant",
            "version": env!("CARGO_PKG_VERSION"),
            "description": "Registered workflows and their answers, on a signed log.",
        },
        "paths": paths,
        "components": {
            "schemas": components,
            "responses": {"Problem": problem},
            "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}},
        },
    })
}

/// The workflow language refers to itself, so its schemas cannot be inline. A prefix sets them apart.
fn workflow_schemas() -> Map<String, Value> {
    let json = schemars::schema_for!(Workflow)
        .to_value()
        .to_string()
        .replace("#/$defs/", &format!("{WORKFLOW}."));
    let mut root: Map<String, Value> = serde_json::from_str(&json).unwrap_or_default();
    root.remove("$schema");
    let parts: Map<_, _> = root
        .remove("$defs")
        .and_then(|parts| serde_json::from_value(parts).ok())
        .unwrap_or_default();
    let parts = parts.into_iter().map(|(name, schema)| (format!("Workflow.{name}"), schema));
    parts.chain([("Workflow".into(), root.into())]).collect()
}

fn operation(route: &Route, Described { query, request, reply }: Described) -> Value {
    let problem = json!({"$ref": "#/components/responses/Problem"});
    let (least, security) = match route.need {
        Need::Nothing => ("none", json!([])),
        Need::AnyToken(Role::Owner) => ("owner of any project", json!([{"token": []}])),
        Need::AnyToken(_) => ("reader of any project", json!([{"token": []}])),
        Need::Reader => ("reader", json!([{"token": []}])),
        Need::Words => ("reader with words", json!([{"token": []}])),
        Need::Writer => ("writer", json!([{"token": []}])),
        Need::Owner => ("owner", json!([{"token": []}])),
    };
    let mut operation = json!({
        "operationId": route.name,
        "summary": route.summary,
        "x-least-role": least,
        "security": security,
        "parameters": parameters(route, &query),
        "responses": {"200": {"description": "Done.", "content": reply}, "4XX": problem, "5XX": problem},
    });
    if let Some(content) = request {
        operation["requestBody"] = json!({"required": true, "content": content});
    }
    operation
}

fn parameters(route: &Route, query: &Value) -> Vec<Value> {
    let names = route.path.split('/').filter_map(|part| part.strip_prefix('{')?.strip_suffix('}'));
    let in_path = names.map(|name| {
        let schema = json!({"type": "string", "minLength": 1});
        json!({"name": name.trim_start_matches('*'), "in": "path", "required": true, "schema": schema})
    });
    let none = Map::new();
    let in_query = query["properties"].as_object().unwrap_or(&none).iter().map(|(name, schema)| {
        let mut schema = schema.clone();
        // A parameter is left out, and is never null.
        if let Some(types) = schema["type"].as_array() {
            schema["type"] = types.iter().find(|name| *name != "null").cloned().unwrap_or_default();
        }
        let details = schema.as_object_mut().map(|details| {
            details.retain(|_, value| !value.is_null());
            details.remove("description")
        });
        let required = query["required"].as_array().is_some_and(|names| names.contains(&json!(name)));
        let description = details.flatten().unwrap_or(json!(""));
        json!({"name": name, "in": "query", "required": required, "description": description, "schema": schema})
    });
    let writes = route.method != Method::GET && matches!(route.need, Need::Writer | Need::Owner);
    let key = writes.then(|| {
        let schema = json!({"type": "string", "pattern": "^[ -~]+$", "minLength": 1, "maxLength": MAX_KEY_BYTES});
        let description = "A retry with the same key writes nothing again, and gets the first outcome.";
        json!({"name": IDEMPOTENCY_KEY, "in": "header", "description": description, "schema": schema})
    });
    in_path.chain(in_query).chain(key).collect()
}
