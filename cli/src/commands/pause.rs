use anyhow::Result;
use aws_sdk_lambda::Client;
use inbox_admin::pause;
use inbox_aws::unavailable;
use inbox_model::gate::GateKey;
use serde_json::json;

use crate::{deployment::Deployment, output::Report, typed::lowercase};

#[derive(clap::Args)]
pub struct Arguments {
    /// Only this destination's deliveries
    #[arg(long, value_name = "NAME", value_parser = lowercase)]
    destination: Option<String>,
}

pub async fn run(deployment: &Deployment, arguments: Arguments, paused: bool) -> Result<Report> {
    let destination = arguments.destination.as_deref();
    destination.map(|name| deployment.require_destination(name)).transpose()?;
    let operator = deployment.operator().await?;
    if paused {
        pause::pause(operator, destination).await?;
    } else {
        pause::resume(operator, destination).await?;
    }
    let Some(name) = destination else { return switch_processing(deployment, paused).await };
    let text = if paused {
        format!("{name} is paused. Its deliveries wait, and use up no attempts.")
    } else if is_paused(deployment).await? {
        format!("{name} is resumed, but all processing is paused: run `inbox resume` too.")
    } else {
        format!("{name} is resumed.")
    };
    Ok(Report::new(text, json!({"paused": paused, "destination": name})))
}

/// Switches the mapping from the queue of events, so that waiting uses up no receives.
async fn switch_processing(deployment: &Deployment, paused: bool) -> Result<Report> {
    let request = Client::new(&deployment.aws).update_event_source_mapping();
    request
        .uuid(&deployment.manifest.mapping_uuid)
        .enabled(!paused)
        .send()
        .await
        .map_err(unavailable)?;
    let text = if paused {
        "Paused. Deliveries stop within seconds, and refetches within a minute or two. Webhooks are still accepted and stored."
    } else {
        "Resuming: Lambda can take a minute or two to start. A destination that was paused by name stays paused."
    };
    Ok(Report::new(text, json!({"paused": paused})))
}

/// Whether a plain `inbox pause` is in force, wholly or in part.
pub async fn is_paused(deployment: &Deployment) -> Result<bool> {
    let request = Client::new(&deployment.aws).get_event_source_mapping();
    let mapping =
        request.uuid(&deployment.manifest.mapping_uuid).send().await.map_err(unavailable)?;
    let gate = deployment.inbox.stores.gates.read(&[GateKey::Pause(None)]).await?.pop();
    let holds_deliveries =
        gate.and_then(Result::ok).flatten().is_some_and(|gate| gate.paused.is_some());
    Ok(holds_deliveries || matches!(mapping.state(), Some("Disabled" | "Disabling")))
}
