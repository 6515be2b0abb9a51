use base64::{Engine, prelude::BASE64_STANDARD};
use http::HeaderMap;
use inbox_model::json::Json;
use serde::Deserialize;

use crate::{
    scheme::{Identity, Outgoing, Scheme},
    signature::{Key, Proof, Refusal, header},
};

const SIGNATURE: &str = "x-shopify-hmac-sha256";
/// The body's `id` is the order's, which many events share.
const ID: &str = "x-shopify-webhook-id";
const TYPE: &str = "x-shopify-topic";

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Shopify {}

impl Scheme for Shopify {
    fn proof(&self, headers: &HeaderMap) -> Result<Proof, Refusal> {
        Proof::new(BASE64_STANDARD.decode(header(headers, SIGNATURE)?))
    }

    fn identify(&self, headers: &HeaderMap, _: Json<'_>) -> Identity {
        Identity::in_headers(headers, ID, TYPE)
    }

    fn sign(&self, keys: &[Key], outgoing: &Outgoing<'_>) -> Vec<(String, String)> {
        vec![
            (SIGNATURE.into(), BASE64_STANDARD.encode(keys[0].mac("", outgoing.body))),
            (ID.into(), outgoing.id.into()),
            (TYPE.into(), outgoing.event_type.into()),
        ]
    }
}
