//! Any other sender that signs with HMAC-SHA256, described by settings.

use base64::{Engine, prelude::BASE64_STANDARD};
use http::{HeaderMap, HeaderName};
use inbox_model::{ids::Id, json::Json};
use inbox_settings::BadSetting;
use serde::Deserialize;

use crate::{
    scheme::{Identity, Outgoing, Scheme},
    signature::{Key, Proof, Refusal, header},
};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Hmac {
    signature_header: String,
    #[serde(default)]
    encoding: Encoding,
    #[serde(default)]
    prefix: String,
    timestamp_header: Option<String>,
    signed_text: Option<String>,
    id_header: Option<String>,
    id_pointer: Option<String>,
    type_header: Option<String>,
    type_pointer: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Encoding {
    #[default]
    Hex,
    Base64,
}

impl Hmac {
    /// What is signed ahead of the body.
    fn before_body(&self, timestamp: &str) -> String {
        let template = self.signed_text.as_deref().unwrap_or("{timestamp}.{body}");
        template.trim_end_matches("{body}").replace("{timestamp}", timestamp)
    }
}

impl Scheme for Hmac {
    fn proof(&self, headers: &HeaderMap) -> Result<Proof, Refusal> {
        let encoded = header(headers, &self.signature_header)?.strip_prefix(&self.prefix);
        let proof = Proof::new(encoded.and_then(|encoded| match self.encoding {
            Encoding::Hex => hex::decode(encoded).ok(),
            Encoding::Base64 => BASE64_STANDARD.decode(encoded).ok(),
        }))?;
        let Some(name) = &self.timestamp_header else { return Ok(proof) };
        let at = header(headers, name)?;
        proof.timed(at, self.before_body(at))
    }

    fn identify(&self, headers: &HeaderMap, payload: Json<'_>) -> Identity {
        let find = |name: &Option<String>, pointer: &Option<String>| match (name, pointer) {
            (Some(name), _) => header(headers, name).ok().and_then(Id::new),
            (None, Some(pointer)) => Id::from_json(payload.pointer(pointer)),
            (None, None) => None,
        };
        Identity {
            id: find(&self.id_header, &self.id_pointer),
            event_type: find(&self.type_header, &self.type_pointer).map(|name| name.to_string()),
        }
    }

    fn sign(&self, keys: &[Key], outgoing: &Outgoing<'_>) -> Vec<(String, String)> {
        let at = outgoing.at.as_second().to_string();
        let before = self.timestamp_header.as_ref().map(|_| self.before_body(&at));
        let mac = keys[0].mac(&before.unwrap_or_default(), outgoing.body);
        let encoded = match self.encoding {
            Encoding::Hex => hex::encode(mac),
            Encoding::Base64 => BASE64_STANDARD.encode(mac),
        };
        [
            (Some(&self.signature_header), format!("{}{encoded}", self.prefix)),
            (self.timestamp_header.as_ref(), at),
            (self.id_header.as_ref(), outgoing.id.to_owned()),
            (self.type_header.as_ref(), outgoing.event_type.to_owned()),
        ]
        .into_iter()
        .filter_map(|(name, value)| Some((name?.clone(), value)))
        .collect()
    }

    fn signature_header(&self) -> Option<&str> {
        Some(&self.signature_header)
    }

    fn check(&self) -> Result<(), BadSetting> {
        for (field, name) in [
            ("signature_header", Some(&self.signature_header)),
            ("timestamp_header", self.timestamp_header.as_ref()),
            ("id_header", self.id_header.as_ref()),
            ("type_header", self.type_header.as_ref()),
        ] {
            if name.is_some_and(|name| HeaderName::try_from(name).is_err()) {
                return Err(BadSetting::new(field, "is not a header name"));
            }
        }
        for (field, pointer, name) in [
            ("id_pointer", &self.id_pointer, &self.id_header),
            ("type_pointer", &self.type_pointer, &self.type_header),
        ] {
            if pointer.as_ref().is_some_and(|pointer| !pointer.starts_with('/') || name.is_some()) {
                return Err(BadSetting::new(
                    field,
                    "starts with /, and stands instead of a header",
                ));
            }
        }
        let sound = |text: &String| {
            self.timestamp_header.is_some()
                && text.contains("{timestamp}")
                && text.ends_with("{body}")
        };
        if !self.signed_text.as_ref().is_none_or(sound) {
            let rule = "needs timestamp_header, holds {timestamp} and ends in {body}";
            return Err(BadSetting::new("signed_text", rule));
        }
        Ok(())
    }
}
