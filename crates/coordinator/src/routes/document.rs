//! The OpenAPI document: the handlers' own descriptions, and what holds for all of them.

use serde_json::{Value, json};
use utoipa::OpenApi;

use super::guard::OPEN;
use super::placements::FileFormat;
use crate::error::ErrorBody;
use crate::views::{NodeOrder, TopologyFormat};

/// In every other schema each key is always there, if only as null.
const REQUESTS: [&str; 7] = [
    "PlanRequest",
    "Improvement",
    "ComparisonRequest",
    "NewPolicy",
    "Upload",
    "Failure",
    "TreeLimits",
];

#[derive(OpenApi)]
#[openapi(
    info(
        title = "Tributary",
        version = "1",
        description = "Places stream queries on a fog, and keeps them placed while it changes."
    ),
    components(schemas(ErrorBody, FileFormat, NodeOrder, TopologyFormat))
)]
struct Outline;

pub(super) fn outline() -> utoipa::openapi::OpenApi {
    Outline::openapi()
}

fn entries(object: &mut Value) -> impl Iterator<Item = (&String, &mut Value)> {
    object.as_object_mut().into_iter().flatten()
}

pub(super) fn complete(described: &utoipa::openapi::OpenApi) -> String {
    let mut document = json!(described);
    let error = json!({
        "description": "The request was refused, and nothing has changed.",
        "content": {"application/json": {"schema": {"$ref": "#/components/schemas/ErrorBody"}}},
    });
    for (path, methods) in entries(&mut document["paths"]) {
        for (_, operation) in entries(methods) {
            operation["responses"]["4XX"] = error.clone();
            operation["responses"]["503"] = error.clone();
            if !OPEN.contains(&path.as_str()) {
                // A coordinator without a token demands none.
                operation["security"] = json!([{"token": []}, {}]);
            }
        }
    }
    let components = &mut document["components"];
    components["securitySchemes"] = json!({"token": {"type": "http", "scheme": "bearer"}});
    for (name, schema) in entries(&mut components["schemas"]) {
        let keys = schema.get("properties").and_then(Value::as_object);
        if let Some(keys) = keys.filter(|_| !REQUESTS.contains(&name.as_str())) {
            schema["required"] = keys.keys().cloned().collect();
        }
    }
    format!("{document:#}\n")
}
