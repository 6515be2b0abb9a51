//! Sorts the events of a batch: the table says what each queue message is worth.

use std::{collections::BTreeMap, sync::Arc};

use futures::future::{join, join_all};
use inbox_model::{
    connector::{ExpectedState, Route},
    event::Event,
    failure::{Cause, Failure},
    ids::{EventKey, ResourceKey, WorkKey},
    progress::Status,
};

use super::{
    first_try::Shortcut,
    pass_on::pass_on,
    refetch::refetch,
    run::{Next, Run},
    settle::{Job, Outcome, settle},
};
use crate::{
    following,
    ports::{Found, Received},
    sources::Source,
};

enum Due<'a> {
    Refetch(ResourceKey, Job<'a>, ExpectedState),
    PassOn(Job<'a>, &'a Source, Arc<[u8]>),
}

pub(super) async fn handle(run: &Run<'_>, woken: Vec<(EventKey, &Received)>) {
    if woken.is_empty() {
        return;
    }
    let (keys, messages): (Vec<EventKey>, Vec<&Received>) = woken.into_iter().unzip();
    let (found, shortcut) = join(run.inbox.stores.events.read(&keys), Shortcut::find(run)).await;
    let found = match found {
        Ok(found) => found,
        Err(error) => {
            tracing::error!(%error, "events not read");
            join_all(messages.into_iter().map(|message| run.dispose(message, Next::Leave))).await;
            return;
        }
    };
    let sorted = keys.iter().zip(messages).zip(found);
    let sorted =
        join_all(sorted.map(|((key, message), found)| sort(run, key, message, found))).await;

    let mut by_resource: BTreeMap<ResourceKey, Vec<_>> = BTreeMap::new();
    let mut passed_on = Vec::new();
    let shortcut = shortcut.as_ref();
    for due in sorted.into_iter().flatten() {
        match due {
            Due::Refetch(key, job, expected) => {
                by_resource.entry(key).or_default().push((job, expected))
            }
            Due::PassOn(job, source, body) => {
                passed_on.push(pass_on(run, job, source, body, shortcut))
            }
        }
    }
    let refetches = by_resource.into_iter().map(|(key, jobs)| refetch(run, key, jobs, shortcut));
    join(join_all(refetches), join_all(passed_on)).await;
}

/// Deals with everything but an event that is due to be read.
async fn sort<'a>(
    run: &Run<'a>,
    key: &EventKey,
    message: &'a Received,
    found: Found<Event>,
) -> Option<Due<'a>> {
    let next = match found {
        Err(unreadable) => {
            run.note(key, &unreadable.into());
            Next::DeadLetter
        }
        Ok(None) => {
            tracing::error!(event = %key, "a queue message names an event that the table lacks");
            Next::DeadLetter
        }
        Ok(Some(event)) => match event.progress.status {
            Status::Done | Status::Discarded => Next::Delete,
            Status::Pending | Status::Dead if event.is_read => {
                let updated = following::update_event(run.inbox, key).await;
                updated
                    .inspect_err(|error| run.note(key, error))
                    .map_or(Next::Leave, |()| Next::Delete)
            }
            Status::Dead => Next::DeadLetter,
            Status::Pending => {
                match run.if_not_due(message, WorkKey::Event(key.clone()), &event.progress) {
                    Some(next) => next,
                    None => return route(run, Job { message, event }).await,
                }
            }
        },
    };
    run.dispose(message, next).await;
    None
}

async fn route<'a>(run: &Run<'a>, job: Job<'a>) -> Option<Due<'a>> {
    let event = &job.event;
    let failed = |cause: Cause, detail: &str| Outcome::Failed(Failure::new(cause, detail));
    let outcome = match (event.progress.claim, run.processor.sources.get(&event.key.source)) {
        (Some(claim), _) => Outcome::Crashed(claim.at),
        (None, None) => failed(Cause::UnknownSource, "its source is no longer configured"),
        (None, Some(source)) => match run.inbox.stores.events.body(event).await {
            Err(error) => Outcome::of_error(run, &event.key, error),
            Ok(body) => match source.route_of(event, &body) {
                Route::Refetch(key, expected) => return Some(Due::Refetch(key, job, expected)),
                Route::PassOn => return Some(Due::PassOn(job, source, body)),
                Route::Probe => Outcome::read(run, event, None),
                Route::Unreadable(why) => failed(Cause::Unreadable, why),
            },
        },
    };
    settle(run, &job, outcome).await;
    None
}
