use inbox_model::{failure::Cause, progress::Status};
use serde_json::{Value, json};

use crate::rig::{MINUTE, Rig, SECOND, at, transfer, with};

fn envelope(id: &str, event_type: &str, object: &Value) -> Value {
    let resource = json!({"type": event_type.split('.').next(), "id": object["id"]});
    json!({"id": id, "type": event_type, "resource": resource, "data": {"object": object}})
}

fn under(customer: &str, id: &str, status: &str, updated: i64) -> Value {
    json!({"id": id, "customerId": customer, "status": status, "updatedAt": at(updated)})
}

async fn announce(rig: &Rig, id: &str, event_type: &str, path: &str, object: &Value) {
    rig.api().resources.insert(path.into(), object.to_string());
    rig.send(&envelope(id, event_type, object)).await;
    rig.run_for(2 * SECOND).await;
}

#[tokio::test(start_paused = true)]
async fn each_kind_is_refetched_at_its_path_and_named_by_its_status() {
    let rig = Rig::new();
    let account = under("c", "acc", "active", 0);
    announce(&rig, "1", "account.created", "customers/c/accounts/acc", &account).await;
    let rerouted = with(under("c", "acc", "active", 1), "routing", json!(2));
    announce(&rig, "2", "account.details_changed", "customers/c/accounts/acc", &rerouted).await;
    announce(
        &rig,
        "3",
        "recipient.status_changed",
        "customers/c/recipients/r",
        &under("c", "r", "ready", 0),
    )
    .await;
    announce(&rig, "4", "customer.created", "customers/c", &json!({"id": "c", "updatedAt": at(0)}))
        .await;
    announce(&rig, "5", "customer.updated", "customers/c", &json!({"id": "c", "updatedAt": at(1)}))
        .await;
    assert_eq!(
        rig.app.types(),
        ["account.active", "account.updated", "recipient.ready", "customer.updated"]
    );
}

#[tokio::test(start_paused = true)]
async fn one_capability_id_under_two_customers_is_two_resources() {
    let rig = Rig::new();
    for customer in ["a", "b"] {
        let path = format!("customers/{customer}/capabilities/sepa");
        announce(
            &rig,
            customer,
            "capability.status_changed",
            &path,
            &under(customer, "sepa", "ready", 0),
        )
        .await;
    }
    let taken = rig.app.taken();
    assert_eq!(
        taken[1]["resource"],
        json!({"type": "capability", "id": "sepa", "customer_id": "b"})
    );
    assert_eq!((&taken[0]["sequence"], &taken[1]["sequence"]), (&json!(1), &json!(1)));
    assert_ne!(taken[0]["id"], taken[1]["id"]);
}

#[tokio::test(start_paused = true)]
async fn a_read_older_than_the_event_lags_even_when_its_status_agrees() {
    let rig = Rig::new();
    rig.api()
        .resources
        .insert("customers/c/accounts/acc".into(), under("c", "acc", "active", 0).to_string());
    rig.send(&envelope("evt", "account.details_changed", &under("c", "acc", "active", 1))).await;
    rig.process().await;
    assert_eq!(rig.event("evt").progress.cause, Some(Cause::Lagging));
}

#[tokio::test(start_paused = true)]
async fn a_404_means_archived_only_once_a_signed_event_says_so() {
    let rig = Rig::new();
    let customer = json!({"id": "c", "type": "business", "updatedAt": at(0)});
    announce(&rig, "created", "customer.created", "customers/c", &customer).await;
    rig.api().resources.clear();
    rig.send(&envelope("late", "customer.updated", &customer)).await;
    rig.send(&envelope("nested", "account.created", &under("c", "acc", "active", 0))).await;
    rig.process().await;
    assert_eq!(rig.event("nested").progress.cause, Some(Cause::NotFound));
    assert_eq!(rig.count(Status::Pending), 2);

    let archived =
        json!({"id": "c", "type": "from the event", "archivedAt": at(1), "updatedAt": at(1)});
    rig.send(&envelope("archived", "customer.archived", &archived)).await;
    rig.run_for(5 * MINUTE).await;
    assert_eq!(rig.count(Status::Done), 4);
    assert_eq!(rig.app.types(), ["customer.updated", "customer.archived"]);
    assert_eq!(rig.app.taken()[1]["data"], customer);
}

#[tokio::test(start_paused = true)]
async fn what_cannot_be_refetched_is_passed_on_once_and_whole() {
    let rig = Rig::new();
    let events = [
        envelope("1", "destination.status_changed", &json!({"id": "dst"})),
        envelope("2", "application.status_changed", &json!({"id": "app"})),
        envelope("3", "invoice.paid", &json!({"id": "inv"})),
        json!({"id": "4", "type": "api.deprecation"}),
    ];
    for event in events.iter().chain(&events) {
        rig.send(event).await;
        rig.process().await;
    }
    assert_eq!((rig.app.taken().len(), rig.api().fetches), (4, 0));
    for (message, event) in rig.app.taken().iter().zip(&events) {
        assert_eq!(message["type"], format!("event.{}", event["type"].as_str().unwrap()));
        assert_eq!(message["resource"], json!({"type": "event", "id": event["id"]}));
        assert_eq!(
            (&message["data"], &message["sequence"], &message["previous_state"]),
            (event, &json!(null), &json!(null))
        );
    }
}

#[tokio::test(start_paused = true)]
async fn a_legacy_transfer_event_refetches_its_data_id() {
    let rig = Rig::new();
    rig.publish(&transfer("tr", "processing", 0));
    let legacy = |state| json!({"type": "payin.updated", "createdAt": at(1).as_millisecond(), "data": {"id": "tr", "state": state}});
    rig.send_bytes("old_word", legacy("PENDING").to_string().as_bytes()).await;
    rig.send_bytes("ahead", legacy("COMPLETED").to_string().as_bytes()).await;
    rig.process().await;
    assert_eq!(rig.app.types(), ["transfer.processing"]);
    assert_eq!(rig.event("old_word").progress.status, Status::Done);
    assert_eq!(rig.event("ahead").progress.cause, Some(Cause::Lagging));
}
