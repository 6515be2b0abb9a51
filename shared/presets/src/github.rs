use http::HeaderMap;
use inbox_model::json::Json;
use serde::Deserialize;

use crate::{
    scheme::{Identity, Outgoing, Scheme},
    signature::{Key, Proof, Refusal, header},
};

const SIGNATURE: &str = "x-hub-signature-256";
const ID: &str = "x-github-delivery";
const TYPE: &str = "x-github-event";

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct GitHub {}

impl Scheme for GitHub {
    fn proof(&self, headers: &HeaderMap) -> Result<Proof, Refusal> {
        let digits = header(headers, SIGNATURE)?.strip_prefix("sha256=");
        Proof::new(digits.and_then(|digits| hex::decode(digits).ok()))
    }

    fn identify(&self, headers: &HeaderMap, _: Json<'_>) -> Identity {
        Identity::in_headers(headers, ID, TYPE)
    }

    fn sign(&self, keys: &[Key], outgoing: &Outgoing<'_>) -> Vec<(String, String)> {
        vec![
            (SIGNATURE.into(), format!("sha256={}", hex::encode(keys[0].mac("", outgoing.body)))),
            (ID.into(), outgoing.id.into()),
            (TYPE.into(), outgoing.event_type.into()),
        ]
    }

    /// A hook is set to send either JSON, or a form with the JSON in its one field.
    fn form_field(&self) -> Option<&'static str> {
        Some("payload")
    }
}
