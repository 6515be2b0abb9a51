use http::HeaderMap;
use inbox_model::json::Json;
use serde::Deserialize;

use crate::{
    scheme::{Identity, Outgoing, Scheme},
    signature::{Key, Proof, Refusal, header},
};

const SIGNATURE: &str = "stripe-signature";

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Stripe {}

impl Scheme for Stripe {
    fn proof(&self, headers: &HeaderMap) -> Result<Proof, Refusal> {
        let parts = header(headers, SIGNATURE)?.split(',').map(str::trim);
        let at =
            parts.clone().find_map(|part| part.strip_prefix("t=")).ok_or(Refusal::Malformed)?;
        Proof::new(parts.filter_map(|part| hex::decode(part.strip_prefix("v1=")?).ok()))?
            .timed(at, format!("{at}."))
    }

    fn identify(&self, _: &HeaderMap, payload: Json<'_>) -> Identity {
        Identity::in_body(payload)
    }

    fn sign(&self, keys: &[Key], outgoing: &Outgoing<'_>) -> Vec<(String, String)> {
        let at = outgoing.at.as_second();
        let mut value = format!("t={at}");
        for key in keys {
            value += &format!(",v1={}", hex::encode(key.mac(&format!("{at}."), outgoing.body)));
        }
        vec![(SIGNATURE.into(), value)]
    }
}
