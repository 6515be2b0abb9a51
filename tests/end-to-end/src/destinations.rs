use std::time::Duration;

use inbox_engine::ports::QueueName;
use local_stack::{Stack, checkout};
use serde_json::json;
use stand_ins::{receiver::Reply, swipelux::Swipelux};

use crate::harness::{ATTEMPTS, Fault, World, id_of, soon, types};

pub async fn one_fails_until_the_dlq_the_other_gets_everything_once_and_a_duplicate_finishes_it(
    world: &World,
) {
    world.books.script("tr_half", |_| Reply::Fail(500));
    let first = world.swipelux.advance("tr_half", "processing");
    world.send(&first).await;
    soon("the first change", async || world.app.taken("tr_half").pop()).await;
    let second = world.swipelux.advance("tr_half", "completed");
    world.send(&second).await;
    assert_eq!(world.dead(&first).await.progress.attempts as usize, ATTEMPTS);
    soon("the second change", async || (world.app.taken("tr_half").len() == 2).then_some(())).await;
    let both = ["transfer.processing", "transfer.completed"];
    assert_eq!(types(&world.app, "tr_half"), both);
    let tries = world.books.tries("tr_half");
    assert_eq!(tries.len(), ATTEMPTS, "the second change waits behind the first");
    assert_eq!(world.swipelux.requests(&Swipelux::path_of("tr_half")), 2);
    assert!(tries.iter().all(|each| each.body == world.app.tries("tr_half")[0].body));
    let signatures: std::collections::BTreeSet<_> =
        tries.iter().map(|each| &each.headers["webhook-signature"]).collect();
    assert!(signatures.len() > 1, "each try is signed afresh");

    // No function may send to the DLQ, so only the redrive policy can have put it there.
    soon("the message to reach the DLQ", async || {
        let letters = world.aws.queue.receive(&QueueName::DeadLetters, 0).await.unwrap();
        letters.into_iter().find(|message| message.body.contains(id_of(&first)))
    })
    .await;

    world.books.script("tr_half", |_| Reply::Take);
    world.process(&first).await;
    world.done(&second).await;
    assert_eq!(types(&world.app, "tr_half"), both);
    assert_eq!(world.books.taken("tr_half"), world.app.taken("tr_half"));
}

pub async fn a_retry_after_is_honoured_and_costs_no_attempt(world: &World) {
    let mut replies = [Reply::RetryAfter(4), Reply::Hang, Reply::Fail(302)].into_iter();
    world.app.script("tr_patient", move |_| replies.next().unwrap_or(Reply::Take));
    let event = world.process(&world.swipelux.advance("tr_patient", "completed")).await;
    let tries = world.app.tries("tr_patient");
    assert!(tries[1].at - tries[0].at >= Duration::from_secs(4));
    assert_eq!((tries.len(), event.progress.attempts), (4, 3));
}

pub async fn a_teams_own_effect_writes_its_ledger_row_once(world: &World) {
    world.create_table("ledger", "id").await.unwrap();
    let mut plan = world.last_plan();
    let variables = &mut plan.variables;
    let allow = json!({"Effect": "Allow", "Action": "dynamodb:PutItem", "Resource": "arn:aws:dynamodb:*:*:table/ledger"});
    variables["extra_destinations"]["ledger"] =
        json!({"type": "custom", "types": ["transfer.completed"]});
    variables["processor_zip"] = json!(checkout().join("target/local/ledger/bootstrap.zip"));
    variables["processor_environment"] = json!({"LEDGER_TABLE": "ledger"});
    variables["processor_policy_json"] =
        json!({"Version": "2012-10-17", "Statement": [allow]}).to_string().into();
    Stack::apply(&world.stack.folder, plan).await.unwrap();

    // The row is written, and all four of the SDK's tries hear that it was not.
    let lost_answers = world.proxy.spoil("PutItem", r#""TableName":"ledger""#, 4, Fault::FailAfter);
    world.process(&world.swipelux.advance("tr_ledger", "processing")).await;
    let event = world.process(&world.swipelux.advance("tr_ledger", "completed")).await;
    assert_eq!((lost_answers.hits(), event.progress.attempts), (4, 2));

    let scan = aws_sdk_dynamodb::Client::new(&world.stack.aws).scan().table_name("ledger");
    let rows = scan.send().await.unwrap().items.unwrap();
    let rows: Vec<_> = rows
        .iter()
        .map(|row| ["id", "transfer", "amount"].map(|name| row[name].as_s().unwrap().as_str()))
        .collect();
    assert_eq!(rows, [[id_of(&world.app.taken("tr_ledger")[1]), "tr_ledger", "125.50"]]);
}
