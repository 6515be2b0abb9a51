use std::time::Duration;

use serde_json::json;
use stand_ins::swipelux::{CORRELATION_ID, Trouble};

use crate::harness::{World, each, soon, types};

pub async fn a_dropped_webhook_is_found_past_a_rate_limit_and_a_failed_page(world: &World) {
    world.swipelux.advance("tr_dropped", "completed");
    // A page of later transfers that have nothing to report, because they are too young.
    for n in 0..45 {
        world.swipelux.edit(&format!("tr_filler_{n}"), |transfer| {
            transfer["timestamps"]["updatedAt"] = "2999-01-01T00:00:00Z".into()
        });
    }
    world.swipelux.script("/v3/transfers", [Trouble::RateLimited(1), Trouble::None, Trouble::Down]);
    for cause in ["rate_limited", "provider_down"] {
        assert!(world.stack.reconcile().await.is_err());
        let failed = world.try_inbox("status --json", "").await.json()["reconciler"]["recent"]["last_failure"].take();
        assert_eq!(
            json!([failed["cause"], failed["correlation_id"]]),
            json!([cause, CORRELATION_ID])
        );
        tokio::time::sleep(Duration::from_secs(1)).await;
    }
    assert!(world.app.tries("tr_dropped").is_empty());

    world.stack.reconcile().await.unwrap();
    world.stack.reconcile().await.unwrap();
    soon("the effect", async || world.app.taken("tr_dropped").pop()).await;
    world.status_when(30, |status| status["pending"] == 0).await;
    assert_eq!(types(&world.app, "tr_dropped"), ["transfer.completed"]);
    assert_eq!(each(&world.inbox("events list --resource tr_dropped").await).count(), 1);
    for n in 0..45 {
        world.swipelux.edit(&format!("tr_filler_{n}"), |transfer| {
            transfer["timestamps"]["updatedAt"] = "2001-01-01T00:00:00Z".into()
        });
    }
}

pub async fn backfill_has_effects_only_on_request(world: &World) {
    let from_last_year = |id: &str, updated: &str| {
        world.swipelux.edit(id, |transfer| {
            transfer["state"] = "completed".into();
            transfer["timestamps"]["updatedAt"] = updated.into();
        })
    };
    let replayed = from_last_year("tr_old_quiet", "2025-06-01T00:00:00Z");
    from_last_year("tr_old_loud", "2025-01-01T00:00:00Z");
    world.stack.reconcile().await.unwrap();
    assert_eq!(world.inbox("backfill --since 2025-03-01 --dry-run").await["matched"], 1);
    assert!(world.transfer("tr_old_quiet").await.is_none());

    assert_eq!(world.inbox("backfill --since 2025-03-01").await["loaded"], 1);
    assert_eq!(world.inbox("transfers show tr_old_quiet").await["state"], "completed");
    world.process(&replayed).await;
    assert!(world.app.tries("tr_old_").is_empty());

    assert_eq!(
        world.try_inbox("backfill --since 2024-12-01 --effects", "").await.code,
        1,
        "it must be asked"
    );
    assert_eq!(world.inbox("backfill --since 2024-12-01 --effects --yes").await["loaded"], 1);
    world
        .status_when(30, |status| status["pending"] == 0 && !world.app.taken("tr_old_").is_empty())
        .await;
    assert_eq!(types(&world.app, "tr_old_loud"), ["transfer.completed"]);
    assert!(world.app.tries("tr_old_quiet").is_empty());
}

pub async fn an_old_transfer_that_is_touched_ships_only_on_an_operators_word(world: &World) {
    for id in ["tr_touched_a", "tr_touched_b"] {
        world.swipelux.edit(id, |transfer| {
            transfer["state"] = "completed".into();
            transfer["timestamps"]["createdAt"] = "2025-01-01T00:00:00Z".into();
        });
    }
    tokio::time::sleep(Duration::from_millis(1100)).await;
    world.stack.reconcile().await.unwrap();
    world.status_when(30, |status| each(&status["withheld"]).count() == 2).await;
    world.stack.sweep().await.unwrap();
    assert_eq!(world.inbox("transfers show tr_touched_a").await["state"], "completed");
    assert!(world.app.tries("tr_touched").is_empty());

    world.inbox("transfers release tr_touched_a --yes").await;
    world.inbox("transfers dismiss tr_touched_b --yes").await;
    world.status_when(30, |status| status["pending"] == 0 && status["withheld"] == json!([])).await;
    assert_eq!(types(&world.app, "tr_touched"), ["transfer.completed"]);
}
