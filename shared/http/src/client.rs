use std::{
    error::Error,
    iter,
    ops::Deref,
    time::{Duration, SystemTime},
};

use http::{HeaderMap, HeaderValue, header::RETRY_AFTER};
use reqwest::{Certificate, Response, redirect::Policy};
use secrecy::{ExposeSecret, SecretString};

/// Follows no redirect, and gives every call a time limit. Clones share their connections.
#[derive(Clone)]
pub struct Client {
    inner: reqwest::Client,
    timeout: Duration,
}

impl Client {
    /// Trusts the system's certificate authorities.
    pub fn new(timeout: Duration) -> Result<Self, String> {
        Self::build(timeout, Vec::new())
    }

    /// A client of its own that also trusts the authorities in `pem`.
    pub fn also_trusting(&self, pem: &str) -> Result<Self, String> {
        let authorities = Certificate::from_pem_bundle(pem.as_bytes()).map_err(describe)?;
        if authorities.is_empty() {
            return Err("holds no PEM certificate".into());
        }
        Self::build(self.timeout, authorities)
    }

    fn build(timeout: Duration, authorities: Vec<Certificate>) -> Result<Self, String> {
        // An error only says that one is installed already.
        #[expect(deprecated, reason = "it lacks post-quantum key exchange, but starts far faster")]
        let _ = rustls::crypto::ring::default_provider().install_default();
        let builder = reqwest::Client::builder()
            .user_agent(concat!("webhook-inbox/", env!("CARGO_PKG_VERSION")))
            .redirect(Policy::none())
            .timeout(timeout)
            .tls_certs_merge(authorities);
        Ok(Self { inner: builder.build().map_err(describe)?, timeout })
    }
}

impl Deref for Client {
    type Target = reqwest::Client;

    fn deref(&self) -> &reqwest::Client {
        &self.inner
    }
}

/// Leaves out the URL, which may hold a token.
pub fn describe(error: reqwest::Error) -> String {
    let error = error.without_url();
    let chain = iter::successors(Some(&error as &dyn Error), |error| (*error).source());
    chain.map(ToString::to_string).collect::<Vec<_>>().join(": ")
}

pub async fn read_at_most(mut response: Response, limit: usize) -> Result<Vec<u8>, String> {
    let mut body = Vec::new();
    while let Some(chunk) = response.chunk().await.map_err(describe)? {
        if body.len() + chunk.len() > limit {
            return Err(format!("the answer is over {} KiB", limit / 1024));
        }
        body.extend_from_slice(&chunk);
    }
    Ok(body)
}

/// Adds the body to `start` until that holds `limit` bytes. What has come stays there if the rest
/// fails, or if the caller stops waiting.
pub async fn read_start(mut response: Response, limit: usize, start: &mut Vec<u8>) {
    while start.len() < limit
        && let Ok(Some(chunk)) = response.chunk().await
    {
        start.extend_from_slice(&chunk[..chunk.len().min(limit - start.len())]);
    }
}

/// The header is either seconds or a date.
pub fn retry_after(headers: &HeaderMap) -> Option<Duration> {
    let value = headers.get(RETRY_AFTER)?.to_str().ok()?.trim();
    value.parse().map(Duration::from_secs).ok().or_else(|| {
        let date = httpdate::parse_http_date(value).ok()?;
        Some(date.duration_since(SystemTime::now()).unwrap_or_default())
    })
}

pub fn secret_header(secret: &SecretString) -> Result<HeaderValue, &'static str> {
    let value = HeaderValue::from_str(secret.expose_secret());
    let mut value = value.map_err(|_| "the secret holds characters that a header cannot")?;
    value.set_sensitive(true);
    Ok(value)
}
