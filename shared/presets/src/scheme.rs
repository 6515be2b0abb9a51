//! What every scheme can do.

use http::HeaderMap;
use inbox_model::{ids::Id, json::Json};
use inbox_settings::{BadSetting, secrets};
use jiff::Timestamp;
use secrecy::SecretString;

use crate::signature::{BadKey, Key, Proof, Refusal, header};

pub trait Scheme: Send + Sync {
    /// Reads the signature from the headers. The body is not looked at.
    fn proof(&self, headers: &HeaderMap) -> Result<Proof, Refusal>;

    /// Names a webhook that has verified.
    fn identify(&self, headers: &HeaderMap, payload: Json<'_>) -> Identity;

    /// The headers that the sender would send.
    fn sign(&self, keys: &[Key], outgoing: &Outgoing<'_>) -> Vec<(String, String)>;

    /// Turns one line of a secret into key bytes.
    fn key(&self, line: &str) -> Result<Key, BadKey> {
        Key::new(line.as_bytes().to_vec())
    }

    /// For a sender that can post a form: the field that holds the JSON.
    fn form_field(&self) -> Option<&'static str> {
        None
    }

    /// For a scheme whose settings name the header that holds the signature.
    fn signature_header(&self) -> Option<&str> {
        None
    }

    /// Checks what its settings' types cannot.
    fn check(&self) -> Result<(), BadSetting> {
        Ok(())
    }
}

pub struct Identity {
    /// Without one, identical bodies are one event.
    pub id: Option<Id>,
    pub event_type: Option<String>,
}

impl Identity {
    pub(crate) fn in_body(payload: Json<'_>) -> Self {
        Self { id: Id::from_json(payload.get("id")), event_type: payload.get("type").text() }
    }

    pub(crate) fn in_headers(headers: &HeaderMap, id: &str, event_type: &str) -> Self {
        Self {
            id: header(headers, id).ok().and_then(Id::new),
            event_type: header(headers, event_type).ok().map(str::to_owned),
        }
    }
}

/// A request to sign. A scheme uses `id` and `event_type` only where it puts them in headers.
pub struct Outgoing<'a> {
    pub id: &'a str,
    pub event_type: &'a str,
    pub at: Timestamp,
    pub body: &'a [u8],
}

/// The live keys in a secret, at least one. A mistyped line does not take the others with it.
pub fn keys(scheme: &dyn Scheme, secret: &SecretString) -> Result<Vec<Key>, BadKey> {
    let (good, bad): (Vec<_>, Vec<_>) =
        secrets::lines(secret).map(|line| scheme.key(line)).partition(Result::is_ok);
    if good.is_empty() {
        return Err(bad.into_iter().find_map(Result::err).unwrap_or(BadKey::Empty));
    }
    good.into_iter().collect()
}
