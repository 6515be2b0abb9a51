//! The configured sources, and what their events ask for.

use std::collections::BTreeMap;

use inbox_model::{
    connector::{Connector, Route},
    event::{Event, Request},
    json::{Json, text_in},
};
use inbox_presets::Scheme;

/// The top-level field that marks a body as one of `inbox doctor`'s probes.
pub const PROBE_FIELD: &str = "webhook_inbox_probe";

pub type Sources = BTreeMap<String, Source>;

pub struct Source {
    pub scheme: Box<dyn Scheme>,
    /// Without one, every event is passed on.
    pub connector: Option<&'static dyn Connector>,
}

impl Source {
    /// `payload` is `None` when the body is not JSON.
    pub fn route(&self, name: &str, request: &Request, payload: Option<Json<'_>>) -> Route {
        match (payload, self.connector) {
            (None, _) => Route::Unreadable("the body is not JSON"),
            (Some(payload), _) if payload.get(PROBE_FIELD).decode() == Some(true) => Route::Probe,
            (Some(payload), Some(connector)) => connector.route(name, request, payload),
            (Some(_), None) => Route::PassOn,
        }
    }

    pub fn route_of(&self, event: &Event, body: &[u8]) -> Route {
        let text = text_in(body, self.scheme.form_field());
        let request = event.request.clone().unwrap_or_default();
        self.route(&event.key.source, &request, Json::parse(&text))
    }
}
