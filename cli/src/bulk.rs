//! Does one thing to many events or deliveries, in a way that is safe to interrupt and run again.

use std::{num::NonZeroU32, time::Duration};

use anyhow::{Context, Result};
use backon::{ConstantBuilder, Retryable};
use futures::{StreamExt, TryStreamExt, stream};
use inbox_admin::Refused;
use inbox_engine::{
    dead_letters::{self, Strays},
    ports::{QueueName, StoreError},
};
use inbox_model::{event::Event, index::EventEntry};
use jiff::Timestamp;
use serde_json::json;
use tokio::time::{MissedTickBehavior, interval};

use crate::{
    deployment::Deployment,
    output::{self, Consent, Report, counted},
    tables::entries_table,
};

/// A DLQ is read only if it holds at most twice what was chosen, and this many more. With nothing
/// chosen it is always read, which is how an operator clears strays.
const DEAD_LETTERS_ALWAYS_READ: usize = 10;

/// Long enough for an attempt with the default timeouts to end.
const WAIT_FOR_A_WORKER: ConstantBuilder = ConstantBuilder::new().with_max_times(35);

pub struct Bulk {
    /// "Replay", and "replayed".
    pub verb: (&'static str, &'static str),
    pub per_second: NonZeroU32,
    pub at_once: usize,
}

impl Bulk {
    /// `warning` is said before the question.
    pub async fn on_events(
        &self,
        deployment: &Deployment,
        chosen: &[EventEntry],
        (consent, warning): (&Consent, &str),
        act: impl AsyncFn(&Event) -> Result<(), Refused>,
    ) -> Result<Report> {
        let ((verb, past), count) = (self.verb, chosen.len());
        if consent.dry_run {
            let text = format!(
                "{}\n\n{warning}Events that would be {past}: {count}.",
                entries_table(chosen)
            );
            return Ok(Report::new(text, json!({"matched": count, "events": chosen})));
        }
        if count > 0 {
            consent.ask(&format!("{warning}{verb} {}?", counted(count, "event")))?;
        }
        let one = async |entry: &EventEntry| {
            // The index can be behind, and a minute may have passed since it was read.
            let event = deployment.inbox.stores.events.get(&entry.key).await?;
            // It may have gone with another of the chosen, whose deliveries it shares.
            let is_as_chosen =
                |event: &Event| event.is_read || event.progress.status == entry.status;
            match event.filter(is_as_chosen) {
                Some(event) if entry.status.is_open() && !event.progress.status.is_open() => Ok(()),
                Some(event) => act(&event).await,
                None => Err(Refused::Changed),
            }
        };
        self.run(deployment, ("Events", "event"), chosen, |entry| entry.key.to_string(), one).await
    }

    /// `noun` is what the chosen are called: in the text, and in the JSON for one of them.
    pub async fn run<T>(
        &self,
        deployment: &Deployment,
        noun: (&str, &str),
        chosen: &[T],
        name: impl Fn(&T) -> String,
        act: impl AsyncFn(&T) -> Result<(), Refused>,
    ) -> Result<Report> {
        let ((verb, past), count) = (self.verb, chosen.len());
        let bar = output::progress(verb, Some(count));
        let mut pace = interval(
            (Duration::from_secs(1) / self.per_second.get()).max(Duration::from_micros(1)),
        );
        pace.set_missed_tick_behavior(MissedTickBehavior::Delay);
        let ticks = stream::poll_fn(|context| pace.poll_tick(context).map(Some));
        let one = async |(each, _): (&T, _)| {
            let result = past_any_worker(|| act(each)).await;
            bar.inc(1);
            Ok::<_, StoreError>(why_left(result)?.map(|why| (name(each), why)))
        };
        let results = stream::iter(chosen).zip(ticks).map(one).buffered(self.at_once);
        let results: Vec<_> =
            results.try_collect().await.context("stopped part-way: run it again")?;
        bar.finish_and_clear();

        let left: Vec<(String, String)> = results.into_iter().flatten().collect();
        let (acted, (cleared, of_the_dlq)) =
            (count - left.len(), clear_dead_letters(deployment, count).await?);
        let notes: String =
            left.iter().map(|(name, why)| format!("{name} was not {past}: {why}\n")).collect();
        let left: Vec<_> =
            left.iter().map(|(name, why)| json!({noun.1: name, "why": why})).collect();
        Ok(Report::with_trouble(
            format!("{notes}{} {past}: {acted}. {of_the_dlq}", noun.0),
            json!({"matched": count, past: acted, "left": left, "cleared_from_dlq": cleared}),
            acted < count,
        ))
    }
}

/// Waits out an attempt that is under way.
pub async fn past_any_worker<T, F: Future<Output = Result<T, Refused>>>(
    act: impl FnMut() -> F,
) -> Result<T, Refused> {
    act.retry(WAIT_FOR_A_WORKER).when(|error| matches!(error, Refused::Busy)).await
}

/// Why one item was left alone. Only trouble with AWS stops the others too.
pub fn why_left(result: Result<(), Refused>) -> Result<Option<String>, StoreError> {
    match result {
        Err(Refused::Store(error @ StoreError::Unavailable(_))) => Err(error),
        result => Ok(result.err().map(|why| why.to_string())),
    }
}

/// Returns how many messages it deleted, and a sentence that says so.
pub async fn clear_dead_letters(deployment: &Deployment, chosen: usize) -> Result<(usize, String)> {
    let depth = deployment.inbox.queue.depth(&QueueName::DeadLetters).await?;
    if chosen > 0 && depth > (2 * chosen + DEAD_LETTERS_ALWAYS_READ) as u64 {
        return Ok((0, "The sweeper's next run clears their messages from the DLQ.".into()));
    }
    let mut deleted = 0;
    if depth > 0 {
        let cleared =
            dead_letters::clear(&deployment.inbox, Strays::Delete, Timestamp::MAX).await?;
        for body in &cleared.strays {
            eprintln!(
                "Deleted a DLQ message that names nothing stored: {}",
                output::printable(body)
            );
        }
        deleted = cleared.deleted;
    }
    Ok((deleted, format!("Messages cleared from the DLQ: {deleted}.")))
}
