//! Calls to Swipelux on an operator's behalf: retried, and explained when they fail.

use std::time::Duration;

use anyhow::anyhow;
use backon::{ExponentialBuilder, Retryable};
use http::StatusCode;
use inbox_connectors::swipelux::{ApiError, SOURCE};
use inbox_engine::gates;
use inbox_model::{
    failure::{Cause, Failure},
    gate::GateKey,
    time::elapsed,
};

use crate::{deployment::Deployment, output::printable};

const RETRIES: ExponentialBuilder =
    ExponentialBuilder::new().with_min_delay(Duration::from_millis(500)).with_max_times(4);
const LONGEST_WAIT: Duration = Duration::from_secs(120);

/// It shares the account's `Retry-After` with the functions, in both directions.
pub async fn retried<T>(
    deployment: &Deployment,
    call: impl AsyncFn() -> Result<T, ApiError>,
) -> Result<T, ApiError> {
    let inbox = &deployment.inbox;
    let once = async || {
        let gate =
            gates::read(inbox, &GateKey::Source(SOURCE.into())).await.map_err(Failure::from)?;
        let wait = elapsed(inbox.now(), gate.retry_not_before);
        if wait > LONGEST_WAIT {
            let detail = format!("it asked to be left alone until {:.0}", gate.retry_not_before);
            return Err(Failure {
                retry_after: Some(wait),
                ..Failure::new(Cause::RateLimited, detail)
            }
            .into());
        }
        tokio::time::sleep(wait).await;
        let result = call().await;
        if let Some(wait) = result.as_ref().err().and_then(|error| error.failure.retry_after) {
            gates::leave_alone(inbox, SOURCE, wait).await.map_err(Failure::from)?;
        }
        result
    };
    let may_pass = |ApiError { failure, .. }: &ApiError| {
        matches!(failure.cause, Cause::ProviderDown | Cause::RateLimited)
            && failure.retry_after.is_none_or(|wait| wait <= LONGEST_WAIT)
    };
    let say = |error: &ApiError, _| {
        eprintln!("Swipelux: {}. Trying again.", printable(&error.failure.detail))
    };
    (|| once()).retry(RETRIES).when(may_pass).notify(say).await
}

/// `permission` is what the API key needs for the call that failed.
pub fn explained(error: ApiError, permission: &str) -> anyhow::Error {
    let advice = match (error.failure.cause, error.status) {
        (_, Some(StatusCode::FORBIDDEN)) => format!("the API key lacks {permission}"),
        (Cause::ApiKeyRefused, _) => {
            "Swipelux refuses the API key: run `inbox secret set api-key`".into()
        }
        (Cause::ApiKeyUnavailable, _) => return anyhow!(error.failure.detail),
        _ => format!("the call to Swipelux failed. {}", error.explanation).trim_end().to_owned(),
    };
    let reference = error.failure.correlation_id.map(|id| format!(", correlation id {id}"));
    anyhow!("{advice} ({}{})", error.failure.detail, reference.unwrap_or_default())
}
