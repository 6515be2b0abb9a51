//! `make bench`. docs/performance.md gives the method and the figures.

mod lambda;
mod program;
mod report;
mod scenes;
mod stub;
mod traffic;

use std::{process::ExitCode, time::Duration};

use anyhow::Result;
use clap::Parser;
use report::Targets;

#[derive(Parser)]
struct Arguments {
    /// Added to each AWS call in the ingress tables
    #[arg(long, default_value_t = 0)]
    delay_ms: u64,
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<ExitCode> {
    let delay = Duration::from_millis(Arguments::parse().delay_ms);
    let mut targets = Targets::default();
    scenes::ingress::run(delay, &mut targets).await?;
    scenes::processor::run(&mut targets).await?;
    scenes::cost::run(&mut targets).await?;
    scenes::memory::run(&mut targets).await?;
    scenes::scale::run().await?;
    targets.print();
    Ok(if targets.missed { ExitCode::FAILURE } else { ExitCode::SUCCESS })
}
