//! Swipelux's /v3/webhooks.

use anyhow::{Context, Result, bail, ensure};
use http::Method;
use inbox_connectors::swipelux;
use inbox_http::SafeUrl;
use inbox_model::ids::Id;
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use serde_json::{Value, json};

use crate::{
    deployment::Deployment,
    output::{Consent, Report, table},
    provider::{explained, retried},
    random::random_id,
    typed::lowercase,
};

pub const MAIN_EVENT: &str = "transfer.state_changed";

#[derive(clap::Subcommand)]
pub enum Command {
    /// Register this deployment's URL. Safe to run twice
    Create {
        /// Events besides transfer.state_changed
        #[arg(long = "event", value_delimiter = ',', value_parser = lowercase)]
        events: Vec<String>,
    },
    List,
    Show(Which),
    /// Change an endpoint. Events that are not named stay as they are
    Update {
        #[command(flatten)]
        which: Which,
        #[command(flatten)]
        edits: Edits,
    },
    /// Archive an endpoint: Swipelux stops sending to it
    Delete {
        #[command(flatten)]
        which: Which,
        #[command(flatten)]
        consent: Consent,
    },
}

#[derive(clap::Args)]
pub struct Which {
    /// The endpoint's id. Without it, the one at this deployment's URL
    id: Option<String>,
}

#[derive(clap::Args, Default)]
#[group(required = true, multiple = true)]
pub struct Edits {
    #[arg(long, value_parser = |text: &str| SafeUrl::try_from(text.to_owned()))]
    url: Option<SafeUrl>,
    #[arg(long, value_delimiter = ',', value_parser = lowercase)]
    add_event: Vec<String>,
    #[arg(long, value_delimiter = ',', value_parser = lowercase)]
    remove_event: Vec<String>,
    /// Resume an endpoint that Swipelux paused after failures
    #[arg(long, conflicts_with = "disable")]
    enable: bool,
    #[arg(long)]
    disable: bool,
}

#[derive(Deserialize, Serialize)]
pub struct Endpoint {
    pub id: Id,
    url: String,
    pub events: Vec<String>,
    status: String,
    #[serde(default)]
    pub disabled: bool,
}

#[derive(Deserialize)]
struct Wrapped<T> {
    data: T,
}

pub async fn run(deployment: &Deployment, command: Command) -> Result<Report> {
    let endpoint = match command {
        Command::Create { events } => return create(deployment, events).await,
        Command::List => {
            let all = list(deployment).await?;
            return Ok(Report::new(endpoints_table(&all), json!(all)));
        }
        Command::Show(which) => which.find(deployment).await?,
        Command::Update { which, edits } => {
            update(deployment, which.find(deployment).await?, edits).await?
        }
        Command::Delete { which, consent } => {
            let endpoint = which.find(deployment).await?;
            if consent.dry_run {
                return Ok(report("Would delete:\n", &endpoint));
            }
            consent.ask(&format!("Stop Swipelux sending to {}?", endpoint.url))?;
            call::<Wrapped<_>>(deployment, Method::DELETE, Some(endpoint.id.as_str()), None)
                .await?
                .data
        }
    };
    Ok(report("", &endpoint))
}

/// The link grants access by itself, so it goes to standard output and nowhere else.
pub async fn portal(deployment: &Deployment) -> Result<Report> {
    let answer: Value = call(deployment, Method::GET, Some("portal"), None).await?;
    let url = answer["url"].as_str().context("Swipelux's answer has no url")?;
    eprintln!(
        "Anyone with this link has access. It shows the signing secret only if the API key has webhooks:write."
    );
    Ok(Report::new(url, json!({"url": url})))
}

/// The endpoint that sends to this deployment, if there is one.
pub async fn ours(deployment: &Deployment) -> Result<Option<Endpoint>> {
    let url = deployment.url_of(swipelux::SOURCE);
    let live = list(deployment).await?.into_iter().filter(|each| each.status != "archived");
    Ok(live.filter(|each| each.url == url).min_by_key(|each| each.disabled))
}

async fn list(deployment: &Deployment) -> Result<Vec<Endpoint>> {
    Ok(call::<Wrapped<_>>(deployment, Method::GET, None, None).await?.data)
}

impl Which {
    async fn find(&self, deployment: &Deployment) -> Result<Endpoint> {
        let Some(id) = &self.id else {
            return ours(deployment)
                .await?
                .context("no endpoint has this deployment's URL: give an id");
        };
        let id = Id::try_from(id.trim().to_owned())?;
        Ok(call::<Wrapped<_>>(deployment, Method::GET, Some(id.as_str()), None).await?.data)
    }
}

async fn create(deployment: &Deployment, mut events: Vec<String>) -> Result<Report> {
    events.insert(0, MAIN_EVENT.into());
    if let Some(endpoint) = ours(deployment).await? {
        let endpoint =
            update(deployment, endpoint, Edits { add_event: events, ..Edits::default() }).await?;
        return Ok(report("Already registered.\n", &endpoint));
    }
    let body =
        json!({"url": deployment.url_of(swipelux::SOURCE), "events": edited(&[], &events, &[])?});
    let endpoint = call::<Wrapped<_>>(deployment, Method::POST, None, Some(body)).await?.data;
    let next = "Registered. Next, copy its signing secret from `inbox portal` into `inbox secret set source/swipelux`.\n";
    Ok(report(next, &endpoint))
}

async fn update(deployment: &Deployment, endpoint: Endpoint, edits: Edits) -> Result<Endpoint> {
    let mut body = serde_json::Map::new();
    let events = edited(&endpoint.events, &edits.add_event, &edits.remove_event)?;
    // A PATCH replaces the whole list, so it is sent whole or not at all.
    body.extend((events != endpoint.events).then(|| ("events".into(), json!(events))));
    body.extend(edits.url.map(|url| ("url".into(), json!(url.as_str()))));
    body.extend((edits.enable || edits.disable).then(|| ("disabled".into(), json!(edits.disable))));
    if body.is_empty() {
        return Ok(endpoint);
    }
    Ok(call::<Wrapped<_>>(deployment, Method::PATCH, Some(endpoint.id.as_str()), Some(body.into()))
        .await?
        .data)
}

fn edited(current: &[String], add: &[String], remove: &[String]) -> Result<Vec<String>> {
    let mut events = current.to_vec();
    for name in add {
        if events.contains(name) {
            continue;
        }
        ensure!(
            !is_legacy(name),
            "{name} is a legacy event: Swipelux lets an endpoint keep one, but not add one"
        );
        events.push(name.clone());
    }
    if let Some(name) = remove.iter().find(|name| !events.contains(name)) {
        bail!("the endpoint has no event {name}: it has {}", events.join(", "));
    }
    events.retain(|name| !remove.contains(name));
    ensure!(!events.is_empty(), "an endpoint needs an event: use `inbox endpoint delete`");
    Ok(events)
}

fn is_legacy(name: &str) -> bool {
    matches!(
        name.split_once('.').unwrap_or_default(),
        ("transfer" | "payin" | "payout", "updated" | "completed" | "failed" | "amount_adjusted")
            | ("transfer" | "payin", "funded_partial")
            | ("payin" | "payout", "created")
            | (
                "customer",
                "verification_changed"
                    | "rail.status_changed"
                    | "rail.bank_status_changed"
                    | "rail.documents_requested"
            )
    )
}

async fn call<T: DeserializeOwned>(
    deployment: &Deployment,
    method: Method,
    below: Option<&str>,
    body: Option<Value>,
) -> Result<T> {
    let provider = deployment.swipelux()?;
    let path: Vec<&str> = ["webhooks"].into_iter().chain(below).collect();
    let writes = method != Method::GET;
    // One key for all tries of this call. Swipelux replays a key's answer for a week, errors
    // too, so a later command must not share it.
    let key = random_id("inbox")?;
    let send = async || {
        let mut request = provider.request(method.clone(), &path);
        if writes {
            request = request.header("idempotency-key", &key);
        }
        if let Some(body) = &body {
            request = request.json(body);
        }
        provider.send(request).await
    };
    retried(deployment, send)
        .await
        .map_err(|error| explained(error, if writes { "webhooks:write" } else { "webhooks:read" }))
}

fn report(lead: &str, endpoint: &Endpoint) -> Report {
    Report::new(
        format!("{lead}{}", endpoints_table(std::slice::from_ref(endpoint))),
        json!(endpoint),
    )
}

fn endpoints_table(endpoints: &[Endpoint]) -> String {
    let row = |each: &Endpoint| {
        let status = if each.disabled { "DISABLED" } else { &each.status };
        [each.id.to_string(), status.to_owned(), each.url.clone(), each.events.join(", ")]
    };
    table(["ID", "STATUS", "URL", "EVENTS"], endpoints.iter().map(row))
}
