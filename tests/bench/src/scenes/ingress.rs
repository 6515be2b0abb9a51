//! Ingress beside its peers.

use std::time::Duration;

use anyhow::{Result, ensure};

use super::{drain, send};
use crate::{
    lambda::Lambda,
    program::Program,
    report::{self, Targets, ms, percentile},
    stub::Stub,
    traffic::{forged, webhook},
};

const STARTS: usize = 7;
const WARM_EVENTS: u32 = 200;
const PROGRAMS: [Program; 4] =
    [Program::Ours("ingress"), Program::Python("ingress"), Program::Node, Program::Floor];

#[derive(Default)]
struct Samples {
    first: Vec<Duration>,
    warm: Vec<Duration>,
    answers: Vec<Duration>,
    megabytes: f64,
}

pub async fn run(delay: Duration, targets: &mut Targets) -> Result<()> {
    for with_tls in [false, true] {
        let mut samples = PROGRAMS.map(|_| Samples::default());
        // In turns, so that a busy moment on the machine falls on all of them.
        for _ in 0..STARTS {
            for (program, samples) in PROGRAMS.into_iter().zip(&mut samples) {
                let stub = Stub::start(with_tls).await?;
                stub.world().aws_delay = delay;
                sample(program, &stub, samples).await?;
            }
        }
        let median = |times: &Vec<Duration>| percentile(times.clone(), 50);
        let row = |(program, of): (Program, &Samples)| {
            [
                program.label().into(),
                ms(median(&of.first)),
                ms(median(&of.warm)),
                ms(median(&of.answers)),
                ms(percentile(of.answers.clone(), 99)),
                format!("{:.1} MB", of.megabytes),
            ]
        };
        report::print(
            if with_tls { "Ingress, with TLS to AWS" } else { "Ingress, plain HTTP" },
            ["", "CPU to first answer", "CPU per warm event", "p50", "p99", "Peak memory"],
            PROGRAMS.into_iter().zip(&samples).map(row).collect(),
        );
        if !with_tls {
            let [ours, python, node, _] = &samples;
            let mut compare = |what: &str, target: f64, of: &dyn Fn(&Samples) -> f64| {
                targets.ratio(what, target, of(python).min(of(node)) / of(ours), "less");
            };
            compare("Ingress CPU to first answer", 30.0, &|of| median(&of.first).as_secs_f64());
            compare("Ingress CPU per warm event", 4.0, &|of| median(&of.warm).as_secs_f64());
            compare("Ingress peak memory", 6.0, &|of| of.megabytes);
        }
    }
    count_calls(targets).await
}

async fn sample(program: Program, stub: &Stub, samples: &mut Samples) -> Result<()> {
    let mut lambda = Lambda::start(program, stub).await?;
    send(&mut lambda, &webhook(0, 0, 0), 200).await?;
    let first = lambda.cpu()?;
    stub.take_usage();
    for n in 1..=WARM_EVENTS as usize {
        send(&mut lambda, &webhook(n, n, 0), 200).await?;
    }
    samples.first.push(first);
    samples.warm.push((lambda.cpu()? - first) / WARM_EVENTS);
    samples.answers.extend(&lambda.durations[1..]);
    samples.megabytes = samples.megabytes.max(lambda.peak_megabytes()?);
    if program != Program::Floor {
        let (used, each) = (stub.take_usage(), f64::from(WARM_EVENTS));
        ensure!((used.table_calls, used.queue_calls) == (each, each), "{program:?} did {used:?}");
        send(&mut lambda, &forged(webhook(0, 0, 0)), 401).await?;
    }
    Ok(())
}

async fn count_calls(targets: &mut Targets) -> Result<()> {
    let stub = Stub::start(false).await?;
    let mut ingress = Lambda::start(Program::Ours("ingress"), &stub).await?;
    let mut processor = Lambda::start(Program::Ours("processor"), &stub).await?;
    let event = webhook(0, 0, 0);
    let mut calls = Vec::new();
    for (webhook, status) in [(&event, 200), (&event, 200), (&forged(event.clone()), 401)] {
        stub.take_usage();
        send(&mut ingress, webhook, status).await?;
        calls.push(stub.take_usage().aws_calls().to_string());
        drain(&mut processor, &stub, 1).await?;
    }
    let (what, calls) = ("AWS calls: new, finished duplicate, forgery", calls.join(", "));
    targets.add(what, "2, 1, 0", calls.clone(), calls == "2, 1, 0");
    Ok(())
}
