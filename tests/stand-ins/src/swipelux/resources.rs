//! Reading resources, and making the events that announce them.

use std::collections::BTreeMap;

use axum::{
    Extension, Json, Router,
    extract::{Query, State},
    response::{IntoResponse, Response},
    routing::get,
};
use http::{StatusCode, Uri};
use jiff::Timestamp;
use serde_json::{Value, json};

use super::{Shared, Swipelux, Trouble, World, problem};
use crate::lock;

/// Smaller than what the inbox asks for, as the real maximum may be.
const LARGEST_PAGE: usize = 40;

pub(super) fn routes() -> Router<Shared> {
    Router::new()
        .route("/v3/transfers", get(list))
        .route("/v3/transfers/{id}", get(read))
        .route("/v3/customers/{*rest}", get(read))
}

pub fn now() -> String {
    format!("{:.3}", Timestamp::now())
}

impl World {
    pub(super) fn latest(&self, path: &str) -> Option<&Value> {
        self.versions.get(path)?.last()
    }

    pub(super) fn event(&mut self, event_type: &str, object: Value) -> Value {
        self.events += 1;
        json!({
            "id": format!("evt_{:05}", self.events),
            "type": event_type,
            "createdAt": now(),
            "attempt": 1,
            "resource": {"type": event_type.split('.').next(), "id": object["id"]},
            "data": {"object": object},
        })
    }
}

impl Swipelux {
    /// Stores a new version of a customer or of something under one. Returns its event.
    pub fn put(&self, path: &str, event_type: &str, mut object: Value) -> Value {
        object["updatedAt"] = now().into();
        let mut world = lock(&self.world);
        world.versions.entry(path.to_owned()).or_default().push(object.clone());
        world.event(event_type, object)
    }

    pub fn latest(&self, path: &str) -> Option<Value> {
        lock(&self.world).latest(path).cloned()
    }
}

async fn read(
    State(world): State<Shared>,
    Extension(trouble): Extension<Trouble>,
    uri: Uri,
) -> Response {
    let world = lock(&world);
    let segments: Vec<&str> = uri.path().split('/').collect();
    let is_archived = |owner: &Value| owner["archivedAt"].is_string();
    if segments[2] == "customers" && world.latest(&segments[..4].join("/")).is_none_or(is_archived)
    {
        // The API's documents give accounts and recipients only the general code.
        let code = if matches!(segments.get(4), Some(&("accounts" | "recipients"))) {
            "not_found"
        } else {
            "customer_not_found"
        };
        return problem(StatusCode::NOT_FOUND, code);
    }
    let Some(versions) = world.versions.get(uri.path()) else {
        let code = if segments[2] == "transfers" { "transfer_not_found" } else { "not_found" };
        return problem(StatusCode::NOT_FOUND, code);
    };
    let behind = if let Trouble::Stale(count) = trouble { count } else { 0 };
    Json(json!({"data": versions[(versions.len() - 1).saturating_sub(behind)]})).into_response()
}

async fn list(
    State(world): State<Shared>,
    Query(query): Query<BTreeMap<String, String>>,
) -> Response {
    if !query.keys().all(|key| ["cursor", "limit", "updatedAfter"].contains(&key.as_str())) {
        return problem(StatusCode::BAD_REQUEST, "unknown_parameter");
    }
    let after = query.get("updatedAfter").map(|time| time.parse::<Timestamp>()).transpose();
    let limit = query.get("limit").map(|limit| limit.parse::<usize>()).transpose();
    let (Ok(after), Ok(limit)) = (after, limit) else {
        return problem(StatusCode::BAD_REQUEST, "validation_error");
    };
    let updated_at =
        |transfer: &Value| transfer["timestamps"]["updatedAt"].as_str()?.parse::<Timestamp>().ok();
    // With characters that a client must escape.
    let position =
        |transfer: &Value| format!("{}&+{}", transfer["timestamps"]["createdAt"], transfer["id"]);

    let world = lock(&world);
    let transfers = world.versions.iter().filter(|(path, _)| path.starts_with("/v3/transfers/"));
    let mut page: Vec<&Value> = transfers.filter_map(|(_, versions)| versions.last()).collect();
    page.retain(|each| {
        updated_at(each) >= after
            && query.get("cursor").is_none_or(|cursor| position(each) < *cursor)
    });
    page.sort_by_cached_key(|each| std::cmp::Reverse(position(each)));
    let size = limit.unwrap_or(20).clamp(1, LARGEST_PAGE);
    let next = (page.len() > size).then(|| position(page[size - 1]));
    page.truncate(size);
    Json(json!({"data": page, "hasMore": next.is_some(), "nextCursor": next})).into_response()
}
