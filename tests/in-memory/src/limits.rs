//! A destination's rate, concurrency, pause and probing, across all workers.

use inbox_admin::{
    overview::{State, overview},
    pause::{pause, resume},
};
use inbox_engine::metrics::Metric;
use inbox_model::progress::Status;
use serde_json::json;

use crate::rig::{ACTOR, DAY, HOUR, MINUTE, Rig, SECOND};

fn attempts_used(rig: &Rig) -> usize {
    rig.deliveries("app").iter().map(|each| each.progress.attempts as usize).sum()
}

#[tokio::test(start_paused = true)]
async fn a_rate_limit_is_kept_and_used_and_costs_no_attempt() {
    let rig = Rig::sending_to(json!({"app": {"rate_limit": 2}}));
    rig.tell_of_payments(0..300).await;
    rig.run_for(3 * MINUTE).await;
    assert_eq!(rig.app.most_calls_within(10 * SECOND), 20);
    assert_eq!((rig.count(Status::Done), attempts_used(&rig)), (300, 300));
    assert!(rig.dead_letters().is_empty());
}

#[tokio::test(start_paused = true)]
async fn a_limit_on_concurrency_is_kept_and_used_and_costs_no_attempt() {
    let rig = Rig::sending_to(json!({"app": {"concurrency": 3}}));
    rig.app.answer_after(2 * SECOND);
    rig.tell_of_payments(0..150).await;
    rig.run_for(3 * MINUTE).await;
    assert_eq!(rig.app.most_calls_within(2 * SECOND), 3);
    assert_eq!((rig.count(Status::Done), attempts_used(&rig)), (150, 150));
}

#[tokio::test(start_paused = true)]
async fn a_pause_stops_calls_within_five_seconds_survives_an_apply_and_costs_no_attempt() {
    let settings = json!({"app": {"rate_limit": 1}, "books": {}});
    let mut rig = Rig::sending_to(settings.clone());
    rig.tell_of_payments(0..50).await;
    let pausing = async {
        tokio::time::sleep(3 * SECOND).await;
        pause(rig.operator(), Some("app")).await.unwrap();
        tokio::time::Instant::now()
    };
    let (paused_at, ()) = tokio::join!(pausing, rig.run_for(MINUTE));
    rig.apply(json!({"destinations": settings}));
    rig.run_for(2 * DAY).await;
    assert!(rig.app.calls().last().unwrap().at <= paused_at + 5 * SECOND);
    assert_eq!((rig.books.taken().len(), rig.queued().len(), rig.dead_letters().len()), (50, 0, 0));
    let app = &overview(&rig.inbox).await.unwrap().destinations["app"];
    assert_eq!((app.state, app.backlog as usize), (State::Paused, 50 - rig.app.taken().len()));
    assert_eq!(app.paused_by.clone().unwrap().actor.as_deref(), Some(ACTOR));

    resume(rig.operator(), Some("app")).await.unwrap();
    rig.run_for(55 * SECOND).await;
    assert_eq!((rig.count(Status::Done), attempts_used(&rig)), (50, 50));
}

#[tokio::test(start_paused = true)]
async fn resuming_everything_leaves_a_destination_that_was_paused_by_name() {
    let rig = Rig::new();
    for name in [None, Some("app")] {
        pause(rig.operator(), name).await.unwrap();
    }
    rig.tell_of_payments(0..1).await;
    rig.run_for(HOUR).await;
    assert!(rig.books.tries().is_empty());
    resume(rig.operator(), None).await.unwrap();
    rig.run_for(2 * MINUTE).await;
    assert_eq!((rig.app.tries().len(), rig.books.tries().len()), (0, 1));
}

#[tokio::test(start_paused = true)]
async fn a_destination_that_is_down_is_probed_gently_and_reported_and_its_backlog_survives() {
    for rig in [Rig::with_app_alone(), Rig::new()] {
        rig.app.fail();
        rig.tell_of_payments(0..500).await;
        rig.run_for(10 * MINUTE).await;
        let before = rig.app.tries().len();
        rig.run_for(HOUR).await;
        // A probe a minute. The sweeper, which wakes the probe, can miss every other one.
        assert!((30..=60).contains(&(rig.app.tries().len() - before)), "{before}");
        assert_eq!(attempts_used(&rig), rig.app.tries().len());

        let app = &overview(&rig.inbox).await.unwrap().destinations["app"];
        assert_eq!((app.state, app.backlog, app.dead), (State::Failing, 500, 0));
        let measured = rig.sweep().await.measured.remove(1);
        assert_eq!(
            (measured.about.as_deref(), measured.total(Metric::Undelivered)),
            (Some("app"), 500)
        );
        assert!(measured.total(Metric::OldestUndeliveredSeconds) > 69 * 60);

        rig.app.recover();
        rig.run_for(5 * MINUTE).await;
        assert_eq!((rig.app.taken().len(), rig.count(Status::Done)), (500, 500));
    }
}
