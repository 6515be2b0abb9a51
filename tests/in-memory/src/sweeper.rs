use inbox_engine::{
    metrics::Metric,
    ports::{Queue, QueueName},
};
use inbox_model::progress::Status;
use serde_json::json;
use tokio::time::sleep;

use crate::rig::{HOUR, MINUTE, Rig, SECOND, event_about, transfer};

#[tokio::test(start_paused = true)]
async fn a_stalled_processor_gets_wakes_at_doubling_gaps_up_to_an_hour() {
    let rig = Rig::new();
    rig.tell_of_payments(0..1).await;
    let mut woken_at = Vec::new();
    for minute in 1..=250 {
        sleep(MINUTE).await;
        let swept = rig.sweep().await;
        let measured =
            [Metric::Backlog, Metric::OverdueSeconds].map(|m| swept.measured[0].total(m));
        assert_eq!(measured, [1, minute * 60]);
        woken_at.extend((swept.woken == 1).then_some(minute));
    }
    assert_eq!(woken_at, [2, 4, 8, 16, 32, 64, 124, 184, 244]);
}

#[tokio::test(start_paused = true)]
async fn a_long_wait_holds_no_queue_message_and_is_not_overdue() {
    let rig = Rig::new();
    rig.app.fail();
    rig.announce("evt", &transfer("tr", "completed", 0)).await;
    rig.run_for(HOUR / 2).await;
    assert_eq!((rig.queued().len(), rig.app.tries().len()), (0, 5));
    assert_eq!(rig.measured(Metric::Backlog).await, 1);
    assert_eq!(rig.measured(Metric::OverdueSeconds).await, 0);
}

#[tokio::test(start_paused = true)]
async fn live_work_whose_message_is_spent_goes_to_the_sweeper_and_not_the_dlq() {
    let mut rig = Rig::new();
    let app = json!({"retry_schedule": vec![1; 9]});
    rig.apply(json!({"max_receives": 4, "destinations": {"app": app, "books": {}}}));
    rig.app.fail();
    rig.announce("evt", &transfer("tr", "completed", 0)).await;
    rig.run_for(30 * SECOND).await;
    assert_eq!((rig.app.tries().len(), rig.queued().len(), rig.dead_letters().len()), (2, 0, 0));
    rig.app.recover();
    rig.run_for(MINUTE).await;
    assert_eq!(rig.status("evt"), Status::Done);
}

#[tokio::test(start_paused = true)]
async fn a_dead_letter_that_names_nothing_stored_is_kept_for_an_operator() {
    let rig = Rig::new();
    rig.announce("evt", &transfer("tr", "completed", 0)).await;
    let [finished, stray] =
        ["evt", "lost"].map(|id| json!({"v": 1, "source": "swipelux", "id": id}));
    for body in [&finished, &stray] {
        rig.queues.send(&QueueName::DeadLetters, body.to_string(), 0).await.unwrap();
    }
    rig.sweep().await;
    assert_eq!(rig.dead_letters(), [stray.to_string()]);
}

#[tokio::test(start_paused = true)]
async fn the_reminder_counts_by_cause_and_is_silent_when_nothing_is_dead() {
    let rig = Rig::new();
    assert_eq!(rig.sweep().await.census.reminder("pay"), None);
    rig.send_bytes("a", b"?").await;
    rig.send_bytes("b", b"?").await;
    rig.send(&event_about("c", &transfer("tr_unknown", "completed", 0))).await;
    rig.run_for(30 * HOUR).await;
    let text = rig.sweep().await.census.reminder("pay").unwrap();
    assert!(
        ["pay: 3", "unreadable: 2", "not_found: 1"].iter().all(|part| text.contains(part)),
        "{text}"
    );
}
