use std::{cell::Cell, collections::BTreeSet, time::Duration};

use futures::{StreamExt, stream};
use stand_ins::swipelux::Swipelux;

use crate::harness::{Fault, World, id_of};

const TRANSFERS: usize = 100;

pub async fn five_hundred_webhooks_under_faults_complete_each_transfer_once(world: &World) {
    let mut dice = fastrand::Rng::with_seed(1);
    let faults = world
        .proxy
        .rule(move |_| [Fault::FailBefore, Fault::FailAfter].get(dice.usize(..16)).copied());
    let (webhooks, dropped, killed) = (Cell::new(0), Cell::new(0), Cell::new(0));
    let name = |n: usize| format!("tr_chaos_{n:03}");

    let live = async |n: usize| {
        let mut dice = fastrand::Rng::with_seed(n as u64);
        let last = if n.is_multiple_of(7) { "failed" } else { "completed" };
        let mut sent = Vec::new();
        for (step, state) in ["awaiting_funds", "processing", last].into_iter().enumerate() {
            let event = world.swipelux.advance(&name(n), state);
            if (3 * n + step).is_multiple_of(10) {
                dropped.set(dropped.get() + 1);
                continue;
            }
            sent.push(event);
            // The new event, and one at random: a duplicate, often of an older one.
            for event in [&sent[sent.len() - 1], &sent[dice.usize(..sent.len())]] {
                world.send_until_accepted(event).await;
                webhooks.set(webhooks.get() + 1);
                if webhooks.get() % 130 == 0 {
                    killed.set(killed.get() + world.kill_functions());
                }
            }
        }
    };
    stream::iter(0..TRANSFERS).for_each_concurrent(5, live).await;
    assert!(
        webhooks.get() >= 500 && dropped.get() == 30 && killed.get() >= 4 && faults.hits() > 200
    );

    tokio::time::sleep(Duration::from_secs(1)).await;
    // It too may meet a fault.
    let _ = world.stack.reconcile().await;
    drop(faults);
    world.stack.reconcile().await.unwrap();
    // With four attempts in five seconds, an event can run out of them.
    if world.status_when(120, |status| status["pending"] == 0).await["dead"] != 0 {
        world.inbox("replay --status dead --yes").await;
    }
    world.status_when(60, |status| status["pending"] == 0 && status["dead"] == 0).await;

    for transfer in (0..TRANSFERS).map(name) {
        let truth = world.swipelux.latest(&Swipelux::path_of(&transfer)).unwrap();
        assert_eq!(
            *world.transfer(&transfer).await.unwrap().current.unwrap().data,
            truth.to_string()
        );
        for receiver in [&world.app, &world.books] {
            let effects = receiver.effects(&transfer);
            assert!(
                effects.iter().zip(1..).all(|(message, n)| message["sequence"] == n),
                "{effects:?}"
            );
            assert_eq!(effects.last().unwrap()["data"], truth);
            let completions: BTreeSet<&str> = effects
                .iter()
                .filter(|each| each["type"] == "transfer.completed")
                .map(id_of)
                .collect();
            assert_eq!(completions.len(), usize::from(truth["state"] == "completed"), "{transfer}");
        }
    }
}
