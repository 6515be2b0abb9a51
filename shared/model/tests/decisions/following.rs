use inbox_model::{
    delivery::Delivery,
    failure::Cause::{self, DestinationFailed, DestinationRemoved},
    ids::{DeliveryKey, EventKey},
    progress::{
        Progress,
        Status::{self, Dead, Discarded, Done, Pending},
    },
    rules::following::{Summary, summarise},
};

use crate::values::{at, id, secs};

fn progress(status: Status, cause: Option<Cause>, attempts: u32) -> Progress {
    Progress { status, cause, attempts, ..Progress::new(at(0), secs(120)) }
}

fn to(destination: &str, status: Status, attempts: u32) -> Delivery {
    Delivery {
        key: DeliveryKey::new(&id("chg_1"), destination),
        event: EventKey { source: "shop".into(), id: id("evt_1") },
        ordered_by: None,
        progress: progress(status, (attempts > 0).then_some(DestinationFailed), attempts),
        attempts: Vec::new(),
        is_first_try: false,
        is_added: false,
    }
}

fn summary(status: Status, cause: Option<Cause>, attempts: u32) -> Summary {
    Summary { status, cause, attempts }
}

#[test]
fn an_event_is_done_only_when_every_delivery_is_done_or_discarded() {
    let first_try = Delivery { is_first_try: true, ..to("removed", Pending, 0) };
    for (deliveries, expected) in [
        (vec![], summary(Done, None, 0)),
        (vec![to("removed", Done, 2), to("b", Discarded, 0)], summary(Done, None, 2)),
        (vec![to("a", Done, 2), to("b", Pending, 0)], summary(Pending, None, 2)),
        (vec![to("a", Pending, 1)], summary(Pending, Some(DestinationFailed), 1)),
        (vec![to("a", Pending, 1), to("b", Dead, 9)], summary(Dead, Some(DestinationFailed), 9)),
        (vec![to("removed", Pending, 0)], summary(Dead, Some(DestinationRemoved), 0)),
        (vec![first_try], summary(Pending, None, 0)),
    ] {
        assert_eq!(summarise(&deliveries, |name| name != "removed"), expected);
    }
}

#[test]
fn only_another_status_more_attempts_or_another_cause_is_news() {
    let shown = progress(Pending, Some(DestinationFailed), 2);
    for (summary, is_news) in [
        (summary(Pending, Some(DestinationFailed), 2), false),
        (summary(Pending, None, 1), false),
        (summary(Done, None, 2), true),
        (summary(Pending, None, 3), true),
        (summary(Pending, Some(DestinationRemoved), 2), true),
    ] {
        assert_eq!(summary.is_news_to(&shown), is_news, "{summary:?}");
    }
}

#[test]
fn retention_starts_when_it_is_done_and_a_pending_event_is_looked_at_again() {
    let before = progress(Pending, Some(Cause::Lagging), 2);
    let apply = |summary: Summary| summary.applied_to(&before, at(500), secs(120), at(9000));
    let (due_at, wake_at) = (at(1000), at(1000));
    assert_eq!(apply(summary(Pending, None, 1)), Progress { due_at, wake_at, ..before.next() });
    assert_eq!(apply(summary(Dead, Some(DestinationFailed), 9)), {
        progress(Dead, Some(DestinationFailed), 9).next()
    });
    let done = Progress { status: Done, expires_at: Some(at(9000)), ..before.next() };
    assert_eq!(apply(summary(Done, None, 1)), done);
}
