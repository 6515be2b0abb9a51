//! `make soak`.

use std::{process::ExitCode, time::Instant};

use clap::Parser;
use indicatif::ProgressBar;

/// With the system's allocator, a soak takes a third longer.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

#[derive(Parser)]
struct Arguments {
    /// Run seeds until this many events have been stored
    #[arg(long, default_value_t = 10_000_000)]
    events: u64,
    /// Where the seeds begin
    #[arg(long, default_value_t = 0)]
    first_seed: u64,
    /// Run only this seed, and print its trace
    #[arg(long)]
    seed: Option<u64>,
}

fn main() -> ExitCode {
    let Arguments { events, first_seed, seed } = Arguments::parse();
    let began = Instant::now();
    let result = if let Some(seed) = seed {
        let outcome = simulation::run(seed, true);
        println!("{}", outcome.trace.join("\n"));
        outcome.breach.map_or(Ok(outcome.totals), Err)
    } else {
        let bar = ProgressBar::new(events);
        let seeds = (first_seed..).take_while(|_| bar.position() < events);
        simulation::run_all(seeds, |totals| bar.inc(totals.events))
    };
    match result {
        Ok(totals) => {
            println!("No promise was broken, in {:.0?}.\n{totals:#?}", began.elapsed());
            ExitCode::SUCCESS
        }
        Err(report) => {
            eprintln!("{report}");
            ExitCode::FAILURE
        }
    }
}
