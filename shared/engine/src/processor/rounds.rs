//! Sends a destination its deliveries, as fast as its gate allows.
//!
//! A worker waits out a limit with its batch in hand. The rest of the backlog then stays in the
//! queue, unread and unbilled, and roughly in order.

use std::time::Duration;

use futures::future::join_all;
use inbox_model::{
    delivery::Delivery,
    gate::{Gate, GateKey},
    ids::WorkKey,
    progress::Status,
    rules::admission::{Admission, FURTHEST_TURN, Observation, admit, observe, refusal},
    time::{elapsed, part_of},
};
use jiff::Timestamp;

use super::{
    call::{Called, Destination, Outgoing},
    run::{Next, Run},
};
use crate::{
    following, gates,
    ports::{Received, StoreError},
};

/// A look at the gate counts for this long, so that a pause soon takes effect.
const GOOD_FOR: Duration = Duration::from_secs(1);

/// A delivery asks this often whether an outage is over. Then it is left to the sweeper.
const LOOKS_DURING_AN_OUTAGE: u32 = 6;

pub(super) struct Ready<'a> {
    pub delivery: Delivery,
    pub message: &'a Received,
    pub outgoing: Outgoing,
}

/// A destination's gate, as it was read.
pub(super) struct Seen {
    gate: Gate,
    is_paused: bool,
    at: Timestamp,
}

impl Seen {
    pub async fn now(run: &Run<'_>, destination: &str) -> Result<Self, StoreError> {
        let at = run.now();
        let state = gates::of_destination(run.inbox, destination).await?;
        Ok(Self { is_paused: state.is_paused(), gate: state.gate, at })
    }

    pub fn refusal(&self, run: &Run<'_>) -> Option<Admission> {
        if self.is_paused { Some(Admission::Paused) } else { refusal(&self.gate, run.now()) }
    }
}

pub(super) async fn send(
    run: &Run<'_>,
    destination: &Destination<'_>,
    mut ready: Vec<Ready<'_>>,
    seen: Seen,
) {
    // A probe goes to the delivery that can best afford to fail.
    ready.sort_by_key(|each| (each.delivery.progress.attempts, each.delivery.progress.opened_at));
    let mut seen = Some(seen);
    let needed = destination.limits.timeout + FURTHEST_TURN;
    let mut refusal = Admission::Full(run.now());
    while !ready.is_empty() && run.has_time_for(needed) {
        let token = run.inbox.clock.random();
        match book(run, destination, seen.take(), ready.len(), token).await {
            Ok((Admission::Go(turns), gate)) => {
                let round = ready.drain(..turns.len()).zip(turns).collect();
                send_round(run, destination, round, gate, token).await;
            }
            Ok((Admission::Full(at), _)) if run.has_time_for(needed + elapsed(run.now(), at)) => {
                tokio::time::sleep(elapsed(run.now(), at)).await;
            }
            Ok((other, _)) => {
                refusal = other;
                break;
            }
            Err(error) => {
                run.note(&destination.name, &error);
                break;
            }
        }
    }
    turn_away(run, &refusal, ready.into_iter().map(|each| (each.delivery, each.message))).await;
}

/// Also returns the gate as it was before the booking.
async fn book(
    run: &Run<'_>,
    destination: &Destination<'_>,
    seen: Option<Seen>,
    wanted: usize,
    token: u64,
) -> Result<(Admission, Gate), StoreError> {
    let seen = match seen.filter(|seen| elapsed(seen.at, run.now()) <= GOOD_FOR) {
        Some(seen) => seen,
        None => Seen::now(run, destination.name).await?,
    };
    if seen.is_paused {
        return Ok((Admission::Paused, seen.gate));
    }
    let edit = |gate: &mut Gate| {
        let before = gate.clone();
        (admit(gate, &destination.limits, wanted as u32, run.now(), token), before)
    };
    gates::update(run.inbox, &seen.gate.key.clone(), Some(seen.gate), edit).await
}

async fn send_round(
    run: &Run<'_>,
    destination: &Destination<'_>,
    round: Vec<(Ready<'_>, Timestamp)>,
    gate: Gate,
    token: u64,
) {
    let is_probe = gate.outage.is_some();
    let attempts = round.into_iter().map(|(ready, turn)| attempt(run, destination, ready, turn));
    let attempts: Vec<_> = join_all(attempts).await.into_iter().flatten().collect();
    let seen: Vec<Observation> = attempts.iter().filter_map(|each| each.seen.clone()).collect();

    // A gate that the booking did not change, and that these calls would not, needs no second read.
    let is_booked = is_probe || destination.limits.concurrency.is_some();
    let edit = |gate: &mut Gate| observe(gate, &destination.limits, &seen, run.now(), token);
    let key = GateKey::Destination(destination.name.to_owned());
    if let Err(error) = gates::update(run.inbox, &key, (!is_booked).then_some(gate), edit).await {
        run.note(&destination.name, &error);
    }

    let finish = async |Attempted { delivery, message, seen }: Attempted<'_>| {
        let next = match follow_up(run, &delivery).await {
            // It has had its turn as the probe. The sweeper picks the next.
            Next::ComeBack { work, .. } if is_probe && seen.is_some_and(|seen| !seen.is_up) => {
                Next::Park(work)
            }
            next => next,
        };
        run.dispose(message, next).await;
    };
    join_all(attempts.into_iter().map(finish)).await;
}

/// An attempt whose result is written.
struct Attempted<'a> {
    delivery: Delivery,
    message: &'a Received,
    seen: Option<Observation>,
}

async fn attempt<'a>(
    run: &Run<'_>,
    destination: &Destination<'_>,
    Ready { delivery, message, outgoing }: Ready<'a>,
    turn: Timestamp,
) -> Option<Attempted<'a>> {
    let deliveries = &run.inbox.stores.deliveries;
    let claimed = delivery.with(delivery.progress.claimed(destination.claim(run, turn)));
    let result = async {
        deliveries.save(&claimed).await?;
        let Called { delivery, seen } = destination.call(run, &claimed, &outgoing, turn).await;
        deliveries.save(&delivery).await?;
        Ok(Attempted { delivery, message, seen })
    };
    match result.await {
        Ok(attempted) => Some(attempted),
        Err(error) => {
            run.dispose(message, after_error(run, &delivery, &error)).await;
            None
        }
    }
}

fn after_error(run: &Run<'_>, delivery: &Delivery, error: &StoreError) -> Next {
    if matches!(error, StoreError::Conflict) {
        return Next::come_back(WorkKey::Delivery(delivery.key.clone()), &delivery.progress, None);
    }
    run.note(&delivery.key, error);
    Next::Leave
}

/// Writes a delivery's next revision, and does what follows from it.
pub(super) async fn record(run: &Run<'_>, next: &Delivery) -> Next {
    match run.inbox.stores.deliveries.save(next).await {
        Ok(()) => follow_up(run, next).await,
        Err(error) => after_error(run, next, &error),
    }
}

pub(super) async fn follow_up(run: &Run<'_>, delivery: &Delivery) -> Next {
    let next = Next::after_attempt(WorkKey::Delivery(delivery.key.clone()), &delivery.progress);
    let Err(error) = following::after_change(run.inbox, delivery).await else { return next };
    run.note(&delivery.key, &error);
    // An open delivery's queue message comes back anyway, and this is done again then.
    if delivery.progress.status == Status::Done { Next::Leave } else { next }
}

/// Has deliveries wait, at no cost in attempts.
pub(super) async fn turn_away<'a>(
    run: &Run<'_>,
    refusal: &Admission,
    waiting: impl IntoIterator<Item = (Delivery, &'a Received)>,
) {
    let one = async |(delivery, message): (Delivery, &Received)| {
        let work = WorkKey::Delivery(delivery.key.clone());
        let patience = Duration::from_secs(2) * message.receive_count;
        let looks_again = message.receive_count <= LOOKS_DURING_AN_OUTAGE && !run.is_spent(message);
        let spread = part_of(patience / 2, run.inbox.clock.random());
        let next = match *refusal {
            Admission::Down(until) if looks_again => {
                let at = until.min(run.now() + patience) + spread;
                Next::come_back(work, &delivery.progress, Some(at))
            }
            Admission::Full(at) | Admission::Asked(at) => {
                Next::come_back(work, &delivery.progress, Some(at.max(run.now()) + spread))
            }
            Admission::Paused | Admission::Down(_) | Admission::Go(_) => Next::Park(work),
        };
        run.dispose(message, next).await;
    };
    join_all(waiting.into_iter().map(one)).await;
}
