//! Which versions of a transfer give which messages, when the provider's clock is no guide.

use inbox_model::{failure::Cause, progress::Status};
use serde_json::{Value, json};

use crate::rig::{HOUR, Rig, SECOND, at, event_about, returned, transfer, with};

fn version(state: &str, updated: i64) -> Value {
    transfer("tr", state, updated)
}

/// Each version is announced in turn, and the provider then keeps saying the last.
async fn types_after(versions: &[Value]) -> String {
    let rig = Rig::new();
    for (n, version) in versions.iter().enumerate() {
        rig.announce(&n.to_string(), version).await;
    }
    rig.run_for(HOUR).await;
    assert_eq!(rig.count(Status::Done), versions.len());
    rig.app.types().join(" ").replace("transfer.", "")
}

#[tokio::test(start_paused = true)]
async fn only_the_significant_fields_make_a_change() {
    let base = version("processing", 0);
    for field in ["stateDetail", "openTaskIds", "amounts", "fees", "references"] {
        let changed = with(version("processing", 1), field, json!([1]));
        assert_eq!(types_after(&[base.clone(), changed]).await, "processing updated", "{field}");
    }
    let quiet = with(with(version("processing", 5), "memo", json!("new")), "fees", json!(null));
    assert_eq!(types_after(&[base, quiet]).await, "processing");
}

#[tokio::test(start_paused = true)]
async fn a_completion_with_an_earlier_update_time_ships_once_and_a_stale_read_never_reopens_it() {
    let rig = Rig::new();
    let (processing, mut completed) = (version("processing", 1), version("completed", 1));
    completed["timestamps"]["updatedAt"] = json!(at(1) - 5 * SECOND / 1000);
    rig.announce("a", &processing).await;
    rig.announce("b", &completed).await;
    rig.announce("late", &processing).await;
    assert_eq!(rig.app.types(), ["transfer.processing", "transfer.completed"]);
    assert_eq!(rig.stored("tr").current.unwrap().state.as_deref(), Some("completed"));
    assert_eq!(rig.count(Status::Done), 3);
}

#[tokio::test(start_paused = true)]
async fn what_the_provider_keeps_saying_wins_in_the_end_although_it_looks_older() {
    let versions = [version("processing", 9), version("action_required", 8)];
    assert_eq!(types_after(&versions).await, "processing action_required");
}

#[tokio::test(start_paused = true)]
async fn a_correction_that_is_cleared_does_not_stop_the_order() {
    let versions = [returned(version("processing", 0)), version("completed", 1)];
    assert_eq!(types_after(&versions).await, "corrected completed");
}

#[tokio::test(start_paused = true)]
async fn a_transfer_whose_money_has_gone_back_never_completes() {
    assert_eq!(types_after(&[returned(version("completed", 0))]).await, "corrected");
    let versions = [returned(version("processing", 0)), returned(version("completed", 1))];
    assert_eq!(types_after(&versions).await, "corrected updated");
}

#[tokio::test(start_paused = true)]
async fn reads_that_alternate_within_one_update_time_give_two_messages_at_most() {
    let with_a_fee = with(version("processing", 0), "fees", json!([1]));
    for other in [with_a_fee, version("action_required", 0), version("completed", 0)] {
        let versions: Vec<_> =
            [version("processing", 0), other].into_iter().cycle().take(6).collect();
        let types = types_after(&versions).await;
        assert_eq!(types.split(' ').count(), 2, "{types}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_stale_read_of_a_recurring_state_does_not_finish_the_event() {
    let rig = Rig::new();
    rig.announce("a", &version("action_required", 1)).await;
    rig.publish(&version("processing", 0));
    rig.send(&event_about("b", &version("processing", 2))).await;
    rig.process().await;
    assert_eq!(
        (rig.status("b"), rig.event("b").progress.cause),
        (Status::Pending, Some(Cause::Lagging))
    );
    assert_eq!(rig.app.types(), ["transfer.action_required"]);
}
