use std::num::NonZeroU32;

use anyhow::Result;
use inbox_admin::replay::replay;
use inbox_model::{event::Event, progress::Status};

use crate::{
    bulk::Bulk,
    deployment::Deployment,
    output::{Consent, Report},
    selection::{CHOOSERS, Selection},
};

#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("chosen").required(true).multiple(true).args(CHOOSERS))]
pub struct Arguments {
    #[command(flatten)]
    selection: Selection,
    /// Events a second. Each can mean a call to the provider and to every destination
    #[arg(long, default_value = "10")]
    rate: NonZeroU32,
    #[command(flatten)]
    consent: Consent,
}

pub async fn run(deployment: &Deployment, arguments: Arguments) -> Result<Report> {
    let chosen = arguments.selection.find(deployment, &[Status::Dead]).await?;
    let bulk = Bulk { verb: ("Replay", "replayed"), per_second: arguments.rate, at_once: 16 };
    let operator = deployment.operator().await?;
    let act = async |event: &Event| replay(operator, event).await;
    bulk.on_events(deployment, &chosen, (&arguments.consent, ""), act).await
}
