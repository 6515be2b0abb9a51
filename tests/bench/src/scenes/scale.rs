//! The same work over a short history and a long one.

use std::time::Duration;

use anyhow::{Result, ensure};
use serde_json::{Value, json};

use super::{drain, send};
use crate::{
    lambda::Lambda,
    program::Program,
    report::{self, ms},
    stub::Stub,
    traffic::{event_id, transfer_id, webhook},
};

const HISTORIES: [usize; 2] = [10_000, 100_000];
const EVENTS: usize = 1000;

pub async fn run() -> Result<()> {
    let (mut events, mut passes) = (Vec::new(), Vec::new());
    for history in HISTORIES {
        let stub = Stub::start(false).await?;
        events.push(new_events(&stub, history).await?);
        for listed in [100, history] {
            passes.push(pass(&stub, history, listed).await?);
        }
    }
    report::print(
        "1,000 new events and one sweep",
        ["Stored events", "AWS calls", "Write units", "Read units", "CPU per event"],
        events,
    );
    report::print(
        "One pass of the reconciler, with no delay on calls",
        ["Stored transfers", "Listed", "Time", "CPU", "Peak memory", "Read units"],
        passes,
    );
    Ok(())
}

async fn new_events(stub: &Stub, history: usize) -> Result<[String; 5]> {
    let start = |name: &'static str| Lambda::start(Program::Ours(name), stub);
    let (mut ingress, mut processor) = (start("ingress").await?, start("processor").await?);
    let mut sweeper = start("sweeper").await?;
    send(&mut ingress, &webhook(0, 0, 0), 200).await?;
    drain(&mut processor, stub, 1).await?;
    copy_first_event(stub, history)?;

    stub.take_usage();
    let before = ingress.cpu()? + processor.cpu()?;
    for n in history..history + EVENTS {
        send(&mut ingress, &webhook(n, n, 0), 200).await?;
    }
    drain(&mut processor, stub, 10).await?;
    sweeper.invoke(&json!({"task": "sweep"})).await?;
    let cpu = (ingress.cpu()? + processor.cpu()? - before).div_f64(EVENTS as f64);
    let used = stub.take_usage();
    ensure!(stub.world().table.count("done") == history + EVENTS, "some events are not done");
    Ok([
        history.to_string(),
        used.aws_calls().to_string(),
        used.write_units.to_string(),
        used.read_units.to_string(),
        ms(cpu),
    ])
}

/// Fills the table with copies of the items that one real event left.
fn copy_first_event(stub: &Stub, count: usize) -> Result<()> {
    let table = &mut stub.world().table;
    let (event, transfer) = (event_id(0), transfer_id(0));
    for key in [format!("event#swipelux#{event}"), format!("resource#swipelux#transfer#{transfer}")]
    {
        let item = table.get(&key).to_string();
        for n in 1..count {
            let copy = item.replace(&event, &event_id(n)).replace(&transfer, &transfer_id(n));
            table.put(&serde_json::from_str::<Value>(&copy)?);
        }
    }
    Ok(())
}

async fn pass(stub: &Stub, history: usize, listed: usize) -> Result<[String; 6]> {
    let mut reconciler = Lambda::start(Program::Ours("reconciler"), stub).await?;
    // The first run is also a daily audit, which would list everything twice.
    stub.world().listed = 0;
    reconciler.invoke(&json!({})).await?;
    stub.world().listed = listed;
    stub.take_usage();
    let before: Duration = reconciler.cpu()?;
    reconciler.invoke(&json!({})).await?;
    let used = stub.take_usage();
    let compared_all = reconciler.log()?.contains(&format!(r#""compared":{listed}}}"#));
    ensure!(compared_all && used.queue_calls == 0.0, "the pass went wrong:\n{}", reconciler.log()?);
    Ok([
        history.to_string(),
        listed.to_string(),
        ms(reconciler.durations[1]),
        ms(reconciler.cpu()? - before),
        format!("{:.1} MB", reconciler.peak_megabytes()?),
        used.read_units.to_string(),
    ])
}
