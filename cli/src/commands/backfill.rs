use anyhow::Result;
use futures::{StreamExt, TryStreamExt, stream};
use inbox_admin::old::load_quietly;
use inbox_connectors::swipelux::{SOURCE, Swipelux};
use inbox_engine::reconciler::compare::{Listed, compare};
use inbox_model::event::Origin;
use jiff::Timestamp;
use serde_json::json;

use crate::{
    deployment::Deployment,
    output::{self, Consent, Report},
    provider::{explained, retried},
    when,
};

const AT_ONCE: usize = 8;

#[derive(clap::Args)]
pub struct Arguments {
    /// Transfers updated since: an age (90d) or a date
    #[arg(long, value_parser = when::parse)]
    since: Timestamp,
    /// Also tell the destinations, as if each transfer had just changed
    #[arg(long)]
    effects: bool,
    #[command(flatten)]
    consent: Consent,
}

pub async fn run(deployment: &Deployment, arguments: Arguments) -> Result<Report> {
    let Arguments { since, effects, consent } = arguments;
    let (inbox, mut found) =
        (&deployment.inbox, list_differences(deployment, since, effects).await?);
    let differing = found.len();
    if !effects {
        // Anything else is a live change, and loading it quietly would swallow its effects.
        found.retain(|listed| listed.is_history(inbox.settings.deployed_at));
    }
    let how = if effects { "WITH effects at the destinations" } else { "with no effects" };
    if consent.dry_run {
        let text = format!("Transfers that would be loaded {how}: {}.", found.len());
        return Ok(Report::new(text, json!({"matched": found.len(), "effects": effects})));
    }
    if effects && !found.is_empty() {
        consent.ask(&format!("Load {} transfers {how}?", found.len()))?;
    }

    let bar = output::progress("Loading", Some(found.len()));
    let load = async |listed: Listed| -> Result<bool> {
        bar.inc(1);
        Ok(match listed.read.as_ref().filter(|_| !effects) {
            Some(read) => load_quietly(inbox, &listed.resource.key, read).await?,
            None => listed.enter(inbox, &Swipelux, Origin::Operator, None).await?,
        })
    };
    let results = stream::iter(found).map(load).buffer_unordered(AT_ONCE);
    let loaded = results.try_fold(0, async |count, did| Ok(count + usize::from(did))).await?;
    let left = differing - loaded;
    Ok(Report::new(
        format!("Transfers loaded {how}: {loaded}. Left to the inbox, as live changes: {left}."),
        json!({"loaded": loaded, "left": left, "effects": effects}),
    ))
}

/// With `effects`, also the old transfers that are stored and were never announced.
async fn list_differences(
    deployment: &Deployment,
    since: Timestamp,
    effects: bool,
) -> Result<Vec<Listed>> {
    let provider = deployment.swipelux()?;
    let bar = output::progress("Transfers read", None);
    let (mut found, mut cursor) = (Vec::new(), None::<String>);
    loop {
        let page =
            retried(deployment, async || provider.list_transfers(since, cursor.as_deref()).await)
                .await;
        let page = page.map_err(|error| explained(error, "the right to read transfers"))?;
        bar.inc(page.items.len() as u64);
        let compared = compare(&deployment.inbox, &Swipelux, SOURCE, page.items).await?;
        if compared.unreadable > 0 {
            bar.suspend(|| {
                eprintln!("Transfers in one page that cannot be read: {}.", compared.unreadable)
            });
        }
        found.extend(
            compared
                .rows
                .into_iter()
                .filter(|row| row.differs() || (effects && row.is_kept_quiet())),
        );
        cursor = page.next;
        if cursor.is_none() {
            return Ok(found);
        }
    }
}
