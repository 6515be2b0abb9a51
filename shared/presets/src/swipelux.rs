//! Swipelux: signed by Svix, with the event's id in the body.

use http::HeaderMap;
use inbox_model::json::Json;
use serde::Deserialize;

use crate::{
    scheme::{Identity, Outgoing, Scheme},
    signature::{BadKey, Key, Proof, Refusal},
    svix::{self, Svix},
};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Swipelux {}

impl Scheme for Swipelux {
    fn proof(&self, headers: &HeaderMap) -> Result<Proof, Refusal> {
        Svix {}.proof(headers)
    }

    fn identify(&self, headers: &HeaderMap, payload: Json<'_>) -> Identity {
        let found = Identity::in_body(payload);
        Identity { id: found.id.or_else(|| svix::webhook_id(headers)), ..found }
    }

    fn sign(&self, keys: &[Key], outgoing: &Outgoing<'_>) -> Vec<(String, String)> {
        Svix {}.sign(keys, outgoing)
    }

    fn key(&self, line: &str) -> Result<Key, BadKey> {
        Svix {}.key(line)
    }
}
