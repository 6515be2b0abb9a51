//! Wakes work whose wait is over or whose queue message was lost, and reports what is open.

use std::{collections::BTreeMap, time::Duration};

use inbox_model::{
    gate::{Gate, GateKey},
    ids::WorkKey,
    index::{DeliveryEntry, Entry},
    progress::PARKED,
    rules::{admission::refusal, retry::next_wake},
    time::elapsed,
};
use jiff::Timestamp;
use parking_lot::Mutex;

use crate::{
    census::Census,
    dead_letters::{self, Strays},
    inbox::Inbox,
    metrics::{Measurements, Metric},
    ports::{QueueName, Unavailable},
};

/// The last part of a run is kept for counting, so that a large backlog still raises its alarm.
const TIME_TO_COUNT: Duration = Duration::from_secs(15);

/// A probe is woken this long before it is due, or it would wait for the next run.
const PROBE_AHEAD: Duration = Duration::from_secs(10);

pub struct Sweep {
    pub census: Census,
    pub woken: u64,
    /// The first thing that went wrong. The rest of the sweep was done all the same.
    pub failure: Option<Unavailable>,
    pub measured: Vec<Measurements>,
}

/// What a destination's parked deliveries may do now.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Parked {
    Stay,
    OneMayProbe,
    AllMayGo,
}

struct Sweeper<'a> {
    inbox: &'a Inbox,
    wakes_until: Timestamp,
    /// By destination, for those that are configured.
    parked: BTreeMap<&'a str, Parked>,
    /// By destination: of its parked deliveries, the one that can best afford to fail.
    probes: Mutex<BTreeMap<String, DeliveryEntry>>,
    results: Mutex<(u64, Option<Unavailable>)>,
}

pub async fn sweep(inbox: &Inbox, deadline: Timestamp) -> Result<Sweep, Unavailable> {
    let (parked, unreadable) = read_gates(inbox).await?;
    let (probes, results) = Default::default();
    let sweeper = Sweeper { inbox, wakes_until: deadline - TIME_TO_COUNT, parked, probes, results };
    let mut census =
        Census::take_while_visiting(inbox, async |entry| sweeper.visit(entry).await).await?;
    census.unreadable.extend(unreadable);
    let probes = std::mem::take(&mut *sweeper.probes.lock());
    for probe in probes.into_values() {
        sweeper.note(unpark(inbox, &probe).await);
    }
    for item in &census.unreadable {
        tracing::error!(item, "an item cannot be read");
    }
    let cleared = clear_dead_letters(inbox, &census, sweeper.wakes_until).await;
    let (woken, failure) = sweeper.results.into_inner();
    Ok(Sweep {
        measured: measure(inbox, &census),
        census,
        woken,
        failure: failure.or(cleared.err()),
    })
}

/// Also returns the keys of the gates that cannot be read.
async fn read_gates(inbox: &Inbox) -> Result<(BTreeMap<&str, Parked>, Vec<String>), Unavailable> {
    let names = || inbox.settings.destinations.keys();
    let keys = names().cloned().map(GateKey::Destination).chain([GateKey::AllDestinations]);
    let found = inbox.stores.gates.read(&keys.collect::<Vec<_>>()).await?;
    let unreadable =
        found.iter().filter_map(|each| Some(each.as_ref().err()?.key.clone())).collect();
    let mut gates: Vec<Option<Gate>> = found.into_iter().map(Result::unwrap_or_default).collect();
    let all_paused = gates.pop().flatten().is_some_and(|gate| gate.paused.is_some());
    let decide = |gate: Option<Gate>| match gate {
        _ if all_paused => Parked::Stay,
        Some(gate) if refusal(&gate, inbox.now() + PROBE_AHEAD).is_some() => Parked::Stay,
        Some(Gate { outage: Some(_), .. }) => Parked::OneMayProbe,
        _ => Parked::AllMayGo,
    };
    Ok((names().map(String::as_str).zip(gates.into_iter().map(decide)).collect(), unreadable))
}

impl Sweeper<'_> {
    async fn visit(&self, entry: &Entry) {
        let (inbox, now) = (self.inbox, self.inbox.now());
        if now > self.wakes_until {
            return;
        }
        let later = |due_at| next_wake(due_at, now, inbox.settings.overdue_after);
        match entry {
            Entry::Event(event) if event.at <= now => {
                let work = WorkKey::Event(event.key.clone());
                let sent = inbox.enqueue(&event.key, None, Duration::ZERO).await;
                self.note(record_wake(inbox, sent, work, event.at, later(event.due_at)).await);
            }
            Entry::Delivery(delivery) if delivery.due_at <= now => {
                match (self.parked.get(delivery.key.destination.as_str()), delivery.at == PARKED) {
                    (Some(_), false) if delivery.at <= now => {
                        self.note(wake(inbox, delivery, later(delivery.due_at)).await);
                    }
                    (Some(Parked::AllMayGo), true) => self.note(unpark(inbox, delivery).await),
                    (Some(Parked::OneMayProbe), true) => self.consider_for_probe(delivery),
                    // It is not due, or waits for its destination, or for an operator.
                    _ => {}
                }
            }
            Entry::Event(_) | Entry::Delivery(_) | Entry::Unreadable(_) => {}
        }
    }

    fn consider_for_probe(&self, delivery: &DeliveryEntry) {
        let mut probes = self.probes.lock();
        let best =
            probes.entry(delivery.key.destination.clone()).or_insert_with(|| delivery.clone());
        if (delivery.attempts, delivery.due_at) < (best.attempts, best.due_at) {
            best.clone_from(delivery);
        }
    }

    fn note(&self, woken: Result<(), Unavailable>) {
        let (count, failure) = &mut *self.results.lock();
        match woken {
            Ok(()) => *count += 1,
            Err(error) => *failure = failure.take().or(Some(error)),
        }
    }
}

/// Wakes a delivery that waited for its destination.
pub async fn unpark(inbox: &Inbox, delivery: &DeliveryEntry) -> Result<(), Unavailable> {
    wake(inbox, delivery, inbox.now() + inbox.settings.overdue_after).await
}

async fn wake(
    inbox: &Inbox,
    delivery: &DeliveryEntry,
    again_at: Timestamp,
) -> Result<(), Unavailable> {
    let sent = inbox.enqueue(&delivery.event, Some(&delivery.key), Duration::ZERO).await;
    record_wake(inbox, sent, WorkKey::Delivery(delivery.key.clone()), delivery.at, again_at).await
}

/// The queue message goes first: if this then fails, the cost is a spare message, not a late one.
async fn record_wake(
    inbox: &Inbox,
    sent: Result<(), Unavailable>,
    work: WorkKey,
    from: Timestamp,
    to: Timestamp,
) -> Result<(), Unavailable> {
    sent?;
    tracing::info!(%work, "woken");
    inbox.stores.index.move_wake_if_pending(&work, Some(from), to).await.map(drop)
}

/// Reads the DLQ only when it holds more than there is dead work for.
async fn clear_dead_letters(
    inbox: &Inbox,
    census: &Census,
    until: Timestamp,
) -> Result<(), Unavailable> {
    if inbox.queue.depth(&QueueName::DeadLetters).await? > census.dead_letters() {
        dead_letters::clear(inbox, Strays::Keep, until).await?;
    }
    Ok(())
}

fn measure(inbox: &Inbox, census: &Census) -> Vec<Measurements> {
    let age =
        |since: Option<Timestamp>| since.map_or(0, |since| elapsed(since, inbox.now()).as_secs());
    let mut whole = Measurements::default();
    whole.record(Metric::Backlog, census.pending_events);
    // A dead delivery makes its event dead too, unless the event is still being read.
    whole.record(Metric::Dead, census.dead_event_count().max(census.dead_delivery_count()));
    whole.record(Metric::OverdueSeconds, age(census.earliest_due));
    whole.add(Metric::Stranded, census.stranded(inbox));
    whole.add(Metric::Withheld, census.withheld.len() as u64);
    whole.add(Metric::Unreadable, census.unreadable.len() as u64);
    let of_destination = |name: &String| {
        let backlog = census.backlogs.get(name).cloned().unwrap_or_default();
        let mut measured = Measurements::about(name);
        measured.record(Metric::Undelivered, backlog.pending);
        measured.record(
            Metric::OldestUndeliveredSeconds,
            age(backlog.oldest.map(|each| each.opened_at)),
        );
        measured
    };
    [whole].into_iter().chain(inbox.settings.destinations.keys().map(of_destination)).collect()
}
