use std::time::Duration;

use futures::future::join_all;
use inbox_model::failure::Cause;
use serde_json::json;
use stand_ins::swipelux::{Swipelux, Trouble};

use crate::harness::{World, soon, types};

pub async fn twenty_copies_and_shuffled_older_events_complete_a_transfer_once(world: &World) {
    let states = ["awaiting_funds", "processing", "action_required", "processing", "completed"];
    let events = states.map(|state| world.swipelux.advance("tr_twenty", state));
    let mut webhooks: Vec<_> = events.iter().chain([&events[4]; 19]).collect();
    fastrand::Rng::with_seed(1).shuffle(&mut webhooks);
    join_all(webhooks.into_iter().map(|event| world.send_until_accepted(event))).await;
    join_all(events.iter().map(|event| world.done(event))).await;

    for receiver in [&world.app, &world.books] {
        assert_eq!(types(receiver, "tr_twenty"), ["transfer.completed"]);
    }
    let call = world.app.tries("tr_twenty").remove(0);
    assert_eq!(
        Some(&call.message["data"]),
        world.swipelux.latest(&Swipelux::path_of("tr_twenty")).as_ref()
    );
    for header in ["webhook-id", "idempotency-key"] {
        assert_eq!(call.message["id"], call.headers[header].to_str().unwrap());
    }
}

pub async fn a_slow_stale_read_does_not_undo_a_newer_one(world: &World) {
    let path = Swipelux::path_of("tr_slow");
    world.swipelux.script(&path, [Trouble::Slow(Duration::from_secs(2))]);
    let first = world.swipelux.advance("tr_slow", "processing");
    world.send(&first).await;
    soon("the slow read to begin", async || (world.swipelux.requests(&path) > 0).then_some(()))
        .await;
    world.process(&world.swipelux.advance("tr_slow", "completed")).await;
    world.done(&first).await;

    world.swipelux.script(&path, [Trouble::Stale(1)]);
    let mut late = first.clone();
    late["id"] = "evt_slow_again".into();
    world.process(&late).await;
    assert_eq!(world.swipelux.requests(&path), 3);
    assert_eq!(types(&world.app, "tr_slow"), ["transfer.completed"], "the slow read is dropped");
    assert_eq!(world.inbox("transfers show tr_slow").await["state"], "completed");
}

pub async fn two_changes_within_one_updated_at_both_arrive(world: &World) {
    world.process(&world.swipelux.advance("tr_instant", "processing")).await;
    world
        .process(
            &world.swipelux.edit("tr_instant", |transfer| transfer["state"] = "completed".into()),
        )
        .await;
    let summary = |message: &serde_json::Value| {
        json!([message["sequence"], message["previous_state"], message["type"]])
    };
    let taken: Vec<_> = world.app.taken("tr_instant").iter().map(summary).collect();
    assert_eq!(
        taken,
        [json!([1, null, "transfer.processing"]), json!([2, "processing", "transfer.completed"])]
    );
}

pub async fn a_lagging_or_rate_limited_api_is_waited_for(world: &World) {
    world.process(&world.swipelux.advance("tr_lagging", "processing")).await;
    world.swipelux.script(
        &Swipelux::path_of("tr_lagging"),
        [Trouble::Stale(1), Trouble::RateLimited(1), Trouble::Down],
    );
    let event = world.process(&world.swipelux.advance("tr_lagging", "completed")).await;
    let causes: Vec<Cause> = event.failures.iter().map(|tried| tried.failure.cause).collect();
    assert_eq!(
        (causes, event.progress.attempts),
        (vec![Cause::Lagging, Cause::RateLimited, Cause::ProviderDown], 3)
    );
    assert_eq!(types(&world.app, "tr_lagging"), ["transfer.processing", "transfer.completed"]);
}

pub async fn a_return_after_completion_is_a_correction(world: &World) {
    world.process(&world.swipelux.advance("tr_returned", "completed")).await;
    world.process(&world.swipelux.return_funds("tr_returned")).await;
    world.swipelux.script(&Swipelux::path_of("tr_returned"), [Trouble::Stale(2)]);
    world.process(&world.swipelux.edit("tr_returned", |_| {})).await;

    assert_eq!(types(&world.app, "tr_returned"), ["transfer.completed", "transfer.corrected"]);
    let shown = world.inbox("transfers show tr_returned").await;
    assert_eq!((&shown["state"], &shown["correction"]), (&json!("completed"), &json!("return")));
}
