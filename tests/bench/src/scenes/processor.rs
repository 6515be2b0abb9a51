//! The processor beside its peer, and under a burst.

use std::time::Duration;

use anyhow::{Result, ensure};
use futures::future::{try_join, try_join_all};
use tokio::time::{sleep, timeout};

use super::{add_delays, drain, poll, send};
use crate::{
    lambda::Lambda,
    program::Program,
    report::{self, Targets, ms, percentile},
    stub::Stub,
    traffic::webhook,
};

const BATCH: usize = 10;
const EVENTS: usize = 100;
const BURST: usize = 50;
const SENDERS: usize = 10;
/// The module's default `processor_concurrency`.
const PROCESSORS: usize = 4;

pub async fn run(targets: &mut Targets) -> Result<()> {
    let (ours, our_row) = throughput(Program::Ours("ingress"), Program::Ours("processor")).await?;
    let (peer, peer_row) =
        throughput(Program::Python("ingress"), Program::Python("processor")).await?;
    report::print(
        "Processor, batches of 10 transfers, 10 ms per AWS call and 50 ms per HTTP call",
        [
            "",
            "Events a second",
            "p50 of a batch",
            "CPU per event",
            "Peak memory",
            "AWS calls per event",
        ],
        vec![our_row, peer_row],
    );
    targets.ratio("Processor events a second", 5.0, ours / peer, "more");
    burst(targets).await
}

async fn throughput(ingress: Program, program: Program) -> Result<(f64, [String; 6])> {
    let stub = Stub::start(false).await?;
    let mut ingress = Lambda::start(ingress, &stub).await?;
    for n in 0..BATCH + EVENTS {
        send(&mut ingress, &webhook(n, n, 0), 200).await?;
    }
    let mut processor = Lambda::start(program, &stub).await?;
    // The first batch opens the connections.
    poll(&mut processor, &stub, BATCH).await?;
    stub.take_usage();
    add_delays(&stub);
    let cold = processor.cpu()?;
    drain(&mut processor, &stub, BATCH).await?;

    let (used, events) = (stub.take_usage(), EVENTS as f64);
    ensure!((used.refetches, used.effects) == (events, events), "{program:?} did {used:?}");
    let batches = &processor.durations[1..];
    let rate = events / batches.iter().sum::<Duration>().as_secs_f64();
    let row = [
        program.label().into(),
        format!("{rate:.1}"),
        ms(percentile(batches.to_vec(), 50)),
        ms((processor.cpu()? - cold).div_f64(events)),
        format!("{:.1} MB", processor.peak_megabytes()?),
        format!("{:.1}", used.aws_calls() / events),
    ];
    Ok((rate, row))
}

/// The processors poll while the events are still arriving, so they meet at the resource.
async fn burst(targets: &mut Targets) -> Result<()> {
    let stub = Stub::start(false).await?;
    let start = |name: &'static str, count: usize| {
        try_join_all((0..count).map(|_| Lambda::start(Program::Ours(name), &stub)))
    };
    let (mut senders, mut processors) =
        try_join(start("ingress", SENDERS), start("processor", PROCESSORS)).await?;
    add_delays(&stub);

    let send = async |(first, ingress): (usize, &mut Lambda)| {
        for n in (first..BURST).step_by(SENDERS) {
            send(ingress, &webhook(n, 0, 0), 200).await?;
        }
        anyhow::Ok(())
    };
    let finished = || {
        let table = &stub.world().table;
        table.count("done") + table.count("dead")
    };
    let work = async |processor: &mut Lambda| {
        while finished() < BURST {
            if poll(processor, &stub, BATCH).await? == 0 {
                sleep(Duration::from_millis(2)).await;
            }
        }
        anyhow::Ok(())
    };
    let sending = try_join_all(senders.iter_mut().enumerate().map(send));
    let working = try_join_all(processors.iter_mut().map(work));
    timeout(Duration::from_secs(120), try_join(sending, working)).await??;

    let (refetches, dead) = (stub.take_usage().refetches, stub.world().table.count("dead"));
    targets.add(
        "50 events for one transfer in a burst",
        "at most 10 refetches, none dead",
        format!("{refetches} refetches, {dead} dead"),
        refetches <= 10.0 && dead == 0,
    );
    Ok(())
}
