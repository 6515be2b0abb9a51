//! The go-live checklist. Each check's error says how to fix it.

use std::time::Duration;

use anyhow::{Context, Result, ensure};
use base64::{Engine, prelude::BASE64_STANDARD};
use http::StatusCode;
use inbox_aws::unavailable;
use inbox_connectors::swipelux;
use inbox_engine::sources::PROBE_FIELD;
use inbox_model::{
    ids::{EventKey, Id},
    progress::Status,
};
use inbox_presets::{Key, Outgoing};
use serde_json::{Value, json};

use super::{
    endpoint::{self, MAIN_EVENT},
    pause::is_paused,
    secret,
    send::{self, PROBE_TYPE},
};
use crate::{
    deployment::Deployment,
    output::{self, Report, table},
    provider::{explained, retried},
    random::{random_bytes, random_id},
};

const LOOKS_FOR_THE_PROBE: u32 = 60;

pub async fn run(deployment: &Deployment) -> Result<Report> {
    let bar = output::progress("Checks done", None);
    let mut checks: Vec<(String, Option<String>)> = Vec::new();
    let mut note = |name: &str, result: Result<()>| {
        bar.inc(1);
        checks.push((name.to_owned(), result.err().map(|error| format!("{error:#}"))));
    };

    for name in &deployment.manifest.secrets {
        note(&format!("secret {name} is set"), secret_is_set(deployment, name).await);
    }
    if deployment.sources.contains_key(swipelux::SOURCE) {
        note("Swipelux accepts the API key", api_key_is_accepted(deployment).await);
        note("Swipelux sends to this URL", endpoint_is_live(deployment).await);
    }
    note("someone gets the alarms", alarms_have_a_subscriber(deployment).await);
    let mut probe = None;
    for source in deployment.sources.keys() {
        note(&format!("{source} refuses a forgery"), forgery_is_refused(deployment, source).await);
        let absorbed = duplicate_is_absorbed(deployment, source).await;
        note(&format!("{source} absorbs a duplicate"), absorbed.map(|key| probe = Some(key)));
    }
    note("the processor works", probe_is_processed(deployment, probe).await);

    let trouble = checks.iter().any(|(_, problem)| problem.is_some());
    let warnings = sources_that_go_nowhere(deployment);
    let row = |mark: &str, (name, problem): &(String, Option<String>)| {
        let mark = if problem.is_some() { mark } else { "ok" };
        [mark.into(), name.clone(), problem.clone().unwrap_or_default()]
    };
    let rows = checks
        .iter()
        .map(|check| row("FAIL", check))
        .chain(warnings.iter().map(|each| row("WARN", each)));
    let checked = checks
        .iter()
        .map(|(name, problem)| json!({"check": name, "ok": problem.is_none(), "fix": problem}));
    let warned = warnings
        .iter()
        .map(|(name, warning)| json!({"check": name, "ok": true, "fix": null, "warning": warning}));
    Ok(Report::with_trouble(table(["", "", ""], rows), checked.chain(warned).collect(), trouble))
}

/// Only a warning, because a team may want no more than the stored state.
fn sources_that_go_nowhere(deployment: &Deployment) -> Vec<(String, Option<String>)> {
    let destinations = &deployment.inbox.settings.destinations;
    let is_taken =
        |source: &str| destinations.values().any(|each| each.filter().accepts_source(source));
    let warn = |source: &String| {
        let warning = format!(
            "no destination takes {source}, so its messages are only stored. Add one, then send \
             them with `inbox resend --destination NAME --source {source}`"
        );
        (format!("a destination takes {source}"), Some(warning))
    };
    deployment.sources.keys().filter(|source| !is_taken(source)).map(warn).collect()
}

async fn secret_is_set(deployment: &Deployment, name: &str) -> Result<()> {
    let values = secret::values(deployment, name).await?;
    secret::check(deployment, name, &values)
        .with_context(|| format!("run `inbox secret set {name}`"))
}

async fn api_key_is_accepted(deployment: &Deployment) -> Result<()> {
    let (api, now) = (deployment.swipelux()?, deployment.inbox.now());
    let listed = retried(deployment, async || api.list_transfers(now, None).await).await;
    listed.map(drop).map_err(|error| explained(error, "the right to read transfers"))
}

async fn endpoint_is_live(deployment: &Deployment) -> Result<()> {
    let found = endpoint::ours(deployment).await?;
    let found =
        found.context("run `inbox endpoint create`: no endpoint of this API key has the URL")?;
    ensure!(!found.disabled, "run `inbox endpoint update --enable`: {} is disabled", found.id);
    let subscribed = found.events.iter().any(|name| name == MAIN_EVENT);
    ensure!(subscribed, "run `inbox endpoint update --add-event {MAIN_EVENT}`");
    Ok(())
}

async fn alarms_have_a_subscriber(deployment: &Deployment) -> Result<()> {
    let request = aws_sdk_sns::Client::new(&deployment.aws).list_subscriptions_by_topic();
    let pages = request.topic_arn(&deployment.inbox.settings.alarm_topic_arn).into_paginator();
    let all = pages.items().send().try_collect().await.map_err(unavailable)?;
    ensure!(
        !all.is_empty(),
        "set alarm_emails, alarm_https_endpoints or alarm_slack, and deploy again"
    );
    // Until it is confirmed, a subscription has a word in place of its ARN.
    let confirmed =
        all.iter().any(|each| each.subscription_arn().is_some_and(|arn| arn.starts_with("arn:")));
    ensure!(confirmed, "follow the confirmation link that SNS sent: no subscription is confirmed");
    Ok(())
}

/// Marked so that the processor finishes it without telling any destination.
async fn send_probe(
    deployment: &Deployment,
    source: &str,
    keys: &[Key],
    id: &str,
) -> Result<(StatusCode, Value)> {
    let body = json!({"id": id, "type": PROBE_TYPE, PROBE_FIELD: true}).to_string();
    let at = deployment.inbox.clock.now();
    let probe = Outgoing { id, event_type: PROBE_TYPE, at, body: body.as_bytes() };
    send::post(deployment, source, keys, &probe).await
}

async fn forgery_is_refused(deployment: &Deployment, source: &str) -> Result<()> {
    // With no secret it would get 503, which the gateway counts towards an alarm.
    send::live_keys(deployment, source).await?;
    let key = deployment.scheme(source)?.key(&BASE64_STANDARD.encode(random_bytes::<24>()?))?;
    let (status, answer) = send_probe(deployment, source, &[key], &random_id("probe")?).await?;
    ensure!(
        status == StatusCode::UNAUTHORIZED,
        "{}: it answered {status} {answer}",
        ingress_advice(deployment, source)
    );
    Ok(())
}

async fn duplicate_is_absorbed(deployment: &Deployment, source: &str) -> Result<EventKey> {
    let keys = send::live_keys(deployment, source).await?;
    let id = random_id("probe")?;
    let post = async || {
        let (status, answer) = send_probe(deployment, source, &keys, &id).await?;
        ensure!(
            status.is_success(),
            "{}: it answered {status} {answer}",
            ingress_advice(deployment, source)
        );
        Ok(answer)
    };
    post().await?;
    let second = post().await?;
    ensure!(
        second["duplicate"] == true,
        "check that the URL is this deployment's: a repeat was taken for new"
    );
    Ok(EventKey {
        source: source.to_owned(),
        id: second["id"].as_str().and_then(Id::new).context("the answer has no id")?,
    })
}

fn ingress_advice(deployment: &Deployment, source: &str) -> String {
    format!(
        "set source/{source} and allow it 60 seconds, or read the log of {}-ingress",
        deployment.name
    )
}

async fn probe_is_processed(deployment: &Deployment, probe: Option<EventKey>) -> Result<()> {
    ensure!(!is_paused(deployment).await?, "run `inbox resume`: processing is paused");
    let probe = probe.context("fix a source first: no probe got in")?;
    for _ in 0..LOOKS_FOR_THE_PROBE {
        let event = deployment.inbox.stores.events.get(&probe).await?;
        if event.is_some_and(|event| event.progress.status == Status::Done) {
            return Ok(());
        }
        tokio::time::sleep(Duration::from_millis(500)).await;
    }
    anyhow::bail!(
        "read the log of {}-processor: a probe was not processed in 30 seconds",
        deployment.name
    )
}
