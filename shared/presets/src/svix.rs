//! Svix, and Standard Webhooks, which is the same under other header names.

use base64::{
    Engine, alphabet,
    engine::{DecodePaddingMode, GeneralPurpose, GeneralPurposeConfig},
    prelude::BASE64_STANDARD,
};
use http::HeaderMap;
use inbox_model::{ids::Id, json::Json};
use serde::Deserialize;

use crate::{
    scheme::{Identity, Outgoing, Scheme},
    signature::{BadKey, Key, Proof, Refusal, header},
};

/// A double-click on a key selects it without its padding.
const KEY_BASE64: GeneralPurpose = GeneralPurpose::new(
    &alphabet::STANDARD,
    GeneralPurposeConfig::new().with_decode_padding_mode(DecodePaddingMode::Indifferent),
);

/// Both read either set of headers. `BRANDED` picks the set that signing writes.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Signed<const BRANDED: bool> {}

pub type Svix = Signed<true>;
pub type StandardWebhooks = Signed<false>;

fn either<'a>(headers: &'a HeaderMap, name: &str) -> Result<&'a str, Refusal> {
    match header(headers, &format!("svix-{name}")) {
        Err(Refusal::Missing) => header(headers, &format!("webhook-{name}")),
        found => found,
    }
}

/// The id that the sender keeps across its retries and replays.
pub(super) fn webhook_id(headers: &HeaderMap) -> Option<Id> {
    either(headers, "id").ok().and_then(Id::new)
}

impl<const BRANDED: bool> Scheme for Signed<BRANDED> {
    fn proof(&self, headers: &HeaderMap) -> Result<Proof, Refusal> {
        let (id, at) = (either(headers, "id")?, either(headers, "timestamp")?);
        // The gateway joins repeated headers with commas, so those separate signatures too.
        let words: Vec<&str> = either(headers, "signature")?.split([' ', ',']).collect();
        let candidates = words.windows(2).filter(|pair| pair[0] == "v1");
        Proof::new(candidates.filter_map(|pair| BASE64_STANDARD.decode(pair[1]).ok()))?
            .timed(at, format!("{id}.{at}."))
    }

    /// An `id` in the body is not trusted to name the event: many senders put the order's there.
    fn identify(&self, headers: &HeaderMap, payload: Json<'_>) -> Identity {
        Identity { id: webhook_id(headers), ..Identity::in_body(payload) }
    }

    fn sign(&self, keys: &[Key], outgoing: &Outgoing<'_>) -> Vec<(String, String)> {
        let at = outgoing.at.as_second();
        let prefix = format!("{}.{at}.", outgoing.id);
        let signatures: Vec<String> = keys
            .iter()
            .map(|key| format!("v1,{}", BASE64_STANDARD.encode(key.mac(&prefix, outgoing.body))))
            .collect();
        let brand = if BRANDED { "svix" } else { "webhook" };
        vec![
            (format!("{brand}-id"), outgoing.id.to_owned()),
            (format!("{brand}-timestamp"), at.to_string()),
            (format!("{brand}-signature"), signatures.join(" ")),
        ]
    }

    fn key(&self, line: &str) -> Result<Key, BadKey> {
        let encoded = line.strip_prefix("whsec_").unwrap_or(line);
        Key::new(KEY_BASE64.decode(encoded).map_err(|_| BadKey::NotBase64)?)
    }
}
