//! Chooses the work to wake. Each destination, and the events, take turns, so that one long
//! backlog cannot use up the sweeper's run.

use std::{
    collections::{BTreeMap, BinaryHeap},
    time::Duration,
};

use inbox_model::{
    ids::{DeliveryKey, EventKey, WorkKey},
    index::{DeliveryEntry, Entry},
    progress::PARKED,
    rules::{admission::refusal, retry::next_wake},
};
use jiff::Timestamp;

use crate::{gates::DestinationState, inbox::Inbox, ports::Unavailable};

/// More than a run can send. It bounds the memory.
const MOST_KEPT: usize = 50_000;

/// A probe is woken this long before it is due, or it would wait for the next run.
const PROBE_AHEAD: Duration = Duration::from_secs(10);

#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Wake {
    /// Its place in the index, and then its age, which orders the parked.
    at: Timestamp,
    due_at: Timestamp,
    event: EventKey,
    delivery: Option<DeliveryKey>,
}

impl Wake {
    fn of(entry: &DeliveryEntry) -> Self {
        let DeliveryEntry { key, event, at, due_at, .. } = entry.clone();
        Self { at, due_at, event, delivery: Some(key) }
    }

    /// The queue message goes first: if the write then fails, that costs a spare message, and not
    /// a late one.
    pub async fn send(self, inbox: &Inbox) -> Result<(), Unavailable> {
        inbox.enqueue(&self.event, self.delivery.as_ref(), Duration::ZERO).await?;
        let work = self.delivery.map_or(WorkKey::Event(self.event), WorkKey::Delivery);
        tracing::info!(%work, "woken");
        let waiting_since = if self.at == PARKED { inbox.now() } else { self.due_at };
        let again_at = next_wake(waiting_since, inbox.now(), inbox.settings.overdue_after);
        inbox.stores.index.move_wake_if_pending(&work, Some(self.at), again_at).await.map(drop)
    }
}

/// Wakes a delivery that waited for its destination.
pub async fn unpark(inbox: &Inbox, delivery: &DeliveryEntry) -> Result<(), Unavailable> {
    Wake::of(delivery).send(inbox).await
}

/// What a destination's parked deliveries may do now.
enum Parked {
    Stay,
    /// With the one that can best afford to fail, and its attempts.
    OneMayProbe(Option<(u32, Wake)>),
    AllMayGo,
}

pub(super) struct Wakes {
    now: Timestamp,
    /// By destination, for those that are configured.
    parked: BTreeMap<String, Parked>,
    /// By destination, and the events under `None`: the earliest, up to an equal share.
    lanes: BTreeMap<Option<String>, BinaryHeap<Wake>>,
}

impl Wakes {
    pub fn new(inbox: &Inbox, states: &BTreeMap<String, DestinationState>) -> Self {
        let now = inbox.now();
        let decide = |state: &DestinationState| match state.gate.outage {
            _ if state.is_paused() || refusal(&state.gate, now + PROBE_AHEAD).is_some() => {
                Parked::Stay
            }
            Some(_) => Parked::OneMayProbe(None),
            None => Parked::AllMayGo,
        };
        let parked = states.iter().map(|(name, state)| (name.clone(), decide(state))).collect();
        Self { now, parked, lanes: BTreeMap::new() }
    }

    /// `entry` is pending.
    pub fn consider(&mut self, entry: &Entry) {
        match entry {
            Entry::Event(event) if event.at <= self.now => {
                let (at, due_at) = (event.at, event.due_at);
                self.keep(Wake { at, due_at, event: event.key.clone(), delivery: None });
            }
            Entry::Delivery(delivery) if delivery.due_at <= self.now => {
                match (self.parked.get_mut(&delivery.key.destination), delivery.at == PARKED) {
                    (Some(_), false) if delivery.at <= self.now => self.keep(Wake::of(delivery)),
                    (Some(Parked::AllMayGo), true) => self.keep(Wake::of(delivery)),
                    (Some(Parked::OneMayProbe(best)), true) => {
                        let this = (delivery.attempts, Wake::of(delivery));
                        *best = best.take().into_iter().chain([this]).min();
                    }
                    // It is not due, or waits for its destination, or for an operator.
                    _ => {}
                }
            }
            Entry::Event(_) | Entry::Delivery(_) | Entry::Unreadable(_) => {}
        }
    }

    fn keep(&mut self, wake: Wake) {
        let name = wake.delivery.as_ref().map(|key| key.destination.clone());
        let lane = self.lanes.entry(name).or_default();
        lane.push(wake);
        if lane.len() > MOST_KEPT / (self.parked.len() + 1) {
            lane.pop();
        }
    }

    /// The probes, then the earliest of each lane, then the next of each, and so on.
    pub fn in_turns(self) -> Vec<Wake> {
        let probes = self.parked.into_values().filter_map(|parked| match parked {
            Parked::OneMayProbe(best) => best.map(|(_, wake)| wake),
            Parked::Stay | Parked::AllMayGo => None,
        });
        let lanes = self.lanes.into_values().map(BinaryHeap::into_sorted_vec);
        let mut turns: Vec<_> = lanes.flat_map(|lane| lane.into_iter().enumerate()).collect();
        turns.sort_by_key(|(turn, _)| *turn);
        probes.chain(turns.into_iter().map(|(_, wake)| wake)).collect()
    }
}
