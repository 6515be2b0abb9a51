//! The Swipelux v3 API.

use std::sync::Arc;

use async_trait::async_trait;
use http::{Method, StatusCode};
use inbox_engine::{
    ports::{Page, ProviderApi},
    secrets::Secrets,
};
use inbox_http::{Client, SafeUrl, describe, read_at_most, retry_after, secret_header};
use inbox_model::{
    failure::{Cause, Failure, shortened},
    ids::ResourceKey,
};
use inbox_settings::secrets::API_KEY;
use jiff::Timestamp;
use reqwest::RequestBuilder;
use serde::{Deserialize, de::DeserializeOwned};
use serde_json::value::RawValue;

use super::kinds::path_of;

const LARGEST_ANSWER: usize = 8 * 1024 * 1024;

/// Swipelux documents no maximum for this list. 100 is the one that it documents for others.
const PAGE_SIZE: &str = "100";

pub struct Api {
    client: Client,
    base: SafeUrl,
    secrets: Arc<Secrets>,
}

#[derive(Debug)]
pub struct ApiError {
    pub failure: Failure,
    /// `None` unless the provider answered with an error.
    pub status: Option<StatusCode>,
    /// The provider's own words. They may name a customer: show them to an operator, never log.
    pub explanation: String,
}

impl From<Failure> for ApiError {
    fn from(failure: Failure) -> Self {
        Self { failure, status: None, explanation: String::new() }
    }
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Problem {
    code: String,
    detail: String,
    correlation_id: Option<String>,
}

#[derive(Deserialize)]
struct One {
    data: Box<RawValue>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Many {
    data: Vec<Box<RawValue>>,
    next_cursor: Option<String>,
    has_more: bool,
}

impl Api {
    pub fn new(client: Client, base: SafeUrl, secrets: Arc<Secrets>) -> Self {
        Self { client, base, secrets }
    }

    /// `path` is unescaped segments after `/v3`.
    pub fn request(&self, method: Method, path: &[&str]) -> RequestBuilder {
        self.client.request(method, self.base.below(["v3"].into_iter().chain(path.iter().copied())))
    }

    pub async fn list_transfers(
        &self,
        updated_after: Timestamp,
        cursor: Option<&str>,
    ) -> Result<Page<String>, ApiError> {
        let mut url = self.base.below(["v3", "transfers"]);
        url.query_pairs_mut()
            .append_pair("updatedAfter", &format!("{updated_after:.3}"))
            .append_pair("limit", PAGE_SIZE)
            .extend_pairs(cursor.map(|cursor| ("cursor", cursor)));
        let page: Many = self.send(self.client.get(url)).await?;
        if page.has_more && (page.next_cursor.is_none() || page.next_cursor.as_deref() == cursor) {
            return Err(Failure::new(
                Cause::BadAnswer,
                "the list has more, and no new cursor to it",
            )
            .into());
        }
        Ok(Page {
            items: page.data.into_iter().map(|item| Box::<str>::from(item).into()).collect(),
            next: page.next_cursor.filter(|_| page.has_more),
        })
    }

    pub async fn send<T: DeserializeOwned>(&self, request: RequestBuilder) -> Result<T, ApiError> {
        let no_key = |error: &dyn std::fmt::Display| Failure::new(Cause::ApiKeyUnavailable, error);
        let key = self.secrets.newest(API_KEY).await.map_err(|error| no_key(&error))?;
        let request =
            request.header("x-api-key", secret_header(&key).map_err(|error| no_key(&error))?);

        let down = |detail: String| Failure::new(Cause::ProviderDown, detail);
        let response = request.send().await.map_err(|error| down(describe(error)))?;
        let (status, wait) = (response.status(), retry_after(response.headers()));
        let request_id = response.headers().get("x-request-id");
        let request_id = request_id.and_then(|id| id.to_str().ok()).map(shortened);
        let body = read_at_most(response, LARGEST_ANSWER).await.map_err(down)?;
        if status.is_success() {
            // The parser's own message could quote the answer.
            let bad = Failure::new(Cause::BadAnswer, "the answer is not in the documented shape");
            return serde_json::from_slice(&body)
                .map_err(|_| Failure { correlation_id: request_id, ..bad }.into());
        }

        let problem: Problem = serde_json::from_slice(&body).unwrap_or_default();
        let detail = format!("HTTP {} {}", status.as_u16(), problem.code);
        let failure = Failure {
            correlation_id: problem.correlation_id.as_deref().map(shortened).or(request_id),
            retry_after: wait,
            ..Failure::new(cause_of(status, &problem.code), detail.trim_end())
        };
        Err(ApiError { failure, status: Some(status), explanation: problem.detail })
    }
}

fn cause_of(status: StatusCode, code: &str) -> Cause {
    match status.as_u16() {
        401 | 403 => Cause::ApiKeyRefused,
        404 if code == "customer_not_found" => Cause::CustomerNotFound,
        404 => Cause::NotFound,
        429 => Cause::RateLimited,
        // Our retries never change a body, so a 409 is an earlier try still under way.
        408 | 409 => Cause::ProviderDown,
        400..=499 => Cause::RequestRefused,
        _ => Cause::ProviderDown,
    }
}

#[async_trait]
impl ProviderApi for Api {
    async fn fetch(&self, key: &ResourceKey) -> Result<String, Failure> {
        let one: One = self
            .send(self.request(Method::GET, &path_of(key)))
            .await
            .map_err(|error| error.failure)?;
        Ok(Box::<str>::from(one.data).into())
    }

    async fn changed_since(
        &self,
        since: Timestamp,
        cursor: Option<&str>,
    ) -> Result<Page<String>, Failure> {
        self.list_transfers(since, cursor).await.map_err(|error| error.failure)
    }
}
