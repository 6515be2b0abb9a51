//! The part of verifying that every scheme shares.

use hmac::{Hmac, KeyInit, Mac};
use http::HeaderMap;
use jiff::Timestamp;
use secrecy::{ExposeSecret, SecretSlice};
use sha2::Sha256;
use subtle::ConstantTimeEq;

const TOLERANCE_SECONDS: u64 = 300;

/// Why a webhook got 401. It displays as the reason code.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Refusal {
    #[error("signature_missing")]
    Missing,
    #[error("signature_malformed")]
    Malformed,
    #[error("timestamp_out_of_range")]
    Untimely,
    #[error("signature_mismatch")]
    Mismatch,
}

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum BadKey {
    #[error("the key is empty")]
    Empty,
    #[error("the key is not base64, with or without `whsec_` before it")]
    NotBase64,
}

#[derive(Debug)]
pub struct Key(SecretSlice<u8>);

impl Key {
    pub fn new(bytes: Vec<u8>) -> Result<Self, BadKey> {
        if bytes.is_empty() { Err(BadKey::Empty) } else { Ok(Self(bytes.into())) }
    }

    pub fn mac(&self, prefix: &str, body: &[u8]) -> [u8; 32] {
        let mut mac = Hmac::<Sha256>::new_from_slice(self.0.expose_secret())
            .expect("HMAC takes a key of any length");
        mac.update(prefix.as_bytes());
        mac.update(body);
        mac.finalize().into_bytes().into()
    }
}

pub fn header<'a>(headers: &'a HeaderMap, name: &str) -> Result<&'a str, Refusal> {
    let value = headers.get(name).ok_or(Refusal::Missing)?;
    value.to_str().map(str::trim).map_err(|_| Refusal::Malformed)
}

/// A sender's claim to have signed `prefix` followed by the body.
pub struct Proof {
    prefix: String,
    signatures: Vec<[u8; 32]>,
    signed_at: Option<i64>,
}

impl Proof {
    /// Candidates that are not 32 bytes long are passed over.
    pub fn new(candidates: impl IntoIterator<Item = Vec<u8>>) -> Result<Self, Refusal> {
        let signatures: Vec<[u8; 32]> =
            candidates.into_iter().filter_map(|bytes| bytes.try_into().ok()).collect();
        if signatures.is_empty() {
            return Err(Refusal::Malformed);
        }
        Ok(Self { prefix: String::new(), signatures, signed_at: None })
    }

    /// For a scheme whose `prefix` holds the time of signing, in Unix seconds.
    pub fn timed(self, seconds: &str, prefix: String) -> Result<Self, Refusal> {
        let signed_at = Some(seconds.parse().map_err(|_| Refusal::Malformed)?);
        Ok(Self { prefix, signed_at, ..self })
    }

    pub fn if_timely(self, now: Timestamp) -> Result<Self, Refusal> {
        let untimely =
            self.signed_at.is_some_and(|at| at.abs_diff(now.as_second()) > TOLERANCE_SECONDS);
        if untimely { Err(Refusal::Untimely) } else { Ok(self) }
    }

    pub fn verify(&self, keys: &[Key], body: &[u8]) -> Result<(), Refusal> {
        let matched = keys.iter().any(|key| {
            let expected = key.mac(&self.prefix, body);
            self.signatures.iter().any(|signature| signature.ct_eq(&expected).into())
        });
        if matched { Ok(()) } else { Err(Refusal::Mismatch) }
    }
}
