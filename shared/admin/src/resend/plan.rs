//! Finds the messages to send again.

use std::collections::{BTreeMap, BTreeSet};

use inbox_engine::{
    following::{self, Tracked},
    inbox::Inbox,
    ports::StoreError,
};
use inbox_model::{
    event::Event,
    ids::{EventKey, Id, ResourceKey},
    message::Header,
    progress::Status,
};
use serde::Serialize;

use crate::selection::{Filter, deliveries};

const READ_AT_ONCE: usize = 100;

pub enum Chosen {
    /// Each event stands for the messages that it gave or followed.
    Named { events: Vec<Event>, messages: Vec<Id> },
    /// The messages of the events that match. Its type may be the event's or the message's.
    Matching(Filter),
}

pub struct Request {
    pub destination: String,
    /// Only the messages that are undelivered to this destination. Those deliveries are given up.
    pub from: Option<String>,
    /// Under fresh ids, made with this random number, so that a receiver acts again.
    pub as_new: Option<u64>,
}

#[derive(Clone, Debug, Serialize)]
pub struct Planned {
    #[serde(flatten)]
    pub header: Header,
    pub source: String,
    pub resource: String,
    /// The destinations whose unfinished deliveries of it this resend replaces.
    pub replaces: Vec<String>,
}

/// One resource's messages, in order.
pub type Line = Vec<Planned>;

#[derive(Default)]
pub struct Plan {
    /// The one with the oldest message first.
    pub lines: Vec<Line>,
    /// Messages that the destination's filters keep out.
    pub filtered_out: usize,
    /// Events that format 1 stored, and whose messages it did not keep.
    pub without_messages: usize,
}

impl Plan {
    pub fn messages(&self) -> impl Iterator<Item = &Planned> {
        self.lines.iter().flatten()
    }
}

pub async fn plan(inbox: &Inbox, request: &Request, chosen: Chosen) -> Result<Plan, StoreError> {
    let mut plan = Plan::default();
    // By message: whether it is chosen whatever its own type.
    let mut ids: BTreeMap<Id, bool> = BTreeMap::new();
    let mut add = |event: &Event, is_chosen: bool| {
        plan.without_messages +=
            usize::from(is_chosen && event.is_from_format_1() && !event.is_read);
        event.messages.iter().for_each(|id| *ids.entry(id.clone()).or_default() |= is_chosen);
    };
    let undelivered = match &request.from {
        Some(from) => Some(deliveries(inbox, &Status::OPEN, Some(from)).await?),
        None => None,
    };
    let filter = match chosen {
        Chosen::Named { events, messages } => {
            events.iter().for_each(|event| add(event, true));
            ids.extend(messages.into_iter().map(|id| (id, true)));
            None
        }
        Chosen::Matching(filter) if filter == Filter::default() && undelivered.is_some() => {
            ids.extend(undelivered.iter().flatten().map(|entry| (entry.key.message.clone(), true)));
            None
        }
        Chosen::Matching(filter) => {
            let entries =
                Filter { event_type: None, ..filter.clone() }.find(inbox, usize::MAX).await?;
            for entries in entries.chunks(READ_AT_ONCE) {
                let keys: Vec<EventKey> = entries.iter().map(|entry| entry.key.clone()).collect();
                for event in inbox.stores.events.all(&keys).await? {
                    add(&event, filter.is_type(&event.event_type));
                }
            }
            Some(filter)
        }
    };
    if let Some(undelivered) = undelivered {
        let undelivered: BTreeSet<Id> =
            undelivered.into_iter().map(|entry| entry.key.message).collect();
        ids.retain(|id, _| undelivered.contains(id));
    }

    let wants = inbox.settings.destinations.get(&request.destination).map(|each| each.filter());
    let mut lines: BTreeMap<ResourceKey, Line> = BTreeMap::new();
    for chunk in ids.keys().cloned().collect::<Vec<_>>().chunks(READ_AT_ONCE) {
        for tracked in following::track(inbox, chunk).await? {
            let (message, header) = (&tracked.message, &tracked.message.header);
            // A filter leaves out the copies that an earlier `--as-new` made.
            let matches = |filter: &Filter| {
                message.copy_of.is_none()
                    && (ids[&header.id] || filter.is_type(&header.message_type))
            };
            if !filter.as_ref().is_none_or(matches) {
                continue;
            }
            if wants
                .is_some_and(|wants| wants.accepts(&message.resource.source, &header.message_type))
            {
                lines
                    .entry(message.resource.clone())
                    .or_default()
                    .push(planned(inbox, request, &tracked));
            } else {
                plan.filtered_out += 1;
            }
        }
    }
    plan.lines = lines.into_values().collect();
    plan.lines.iter_mut().for_each(|line| line.sort_by_key(|each| each.header.sequence));
    plan.lines.sort_by_key(|line| line[0].header.at);
    Ok(plan)
}

fn planned(inbox: &Inbox, request: &Request, Tracked { message, deliveries }: &Tracked) -> Planned {
    // A destination that had the message from the start is not the new name of a removed one.
    let is_newcomer =
        deliveries.iter().all(|each| each.key.destination != request.destination || each.is_added);
    let open = deliveries.iter().filter(|each| each.is_open()).map(|each| &each.key.destination);
    let replaces = match &request.from {
        Some(from) => Vec::from_iter((*from != request.destination).then(|| from.clone())),
        None => open
            .filter(|name| is_newcomer && !inbox.settings.has_destination(name))
            .cloned()
            .collect(),
    };
    Planned {
        header: message.header.clone(),
        source: message.resource.source.clone(),
        resource: message.resource.label(),
        replaces,
    }
}
