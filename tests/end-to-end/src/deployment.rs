use aws_sdk_dynamodb::{Client, types::AttributeValue::S};
use local_stack::{checkout, output_of};
use serde_json::Value;
use stand_ins::{
    lock,
    swipelux::{CORRELATION_ID, Swipelux, Trouble},
};
use tokio::process::Command;

use crate::harness::{NAME, World, each, id_of, parsed};

pub async fn the_reader_policy_reads_state_and_nothing_more(world: &World) {
    world.process(&world.swipelux.advance("tr_read", "completed")).await;
    let reader = Client::new(&world.stack.aws_as("reader").unwrap());
    let key = S("resource#swipelux#transfer#tr_read".into());
    let item = reader
        .get_item()
        .table_name(NAME)
        .key("pk", key.clone())
        .send()
        .await
        .unwrap()
        .item
        .unwrap();

    let truth = world.swipelux.latest(&Swipelux::path_of("tr_read")).unwrap();
    assert_eq!((&item["state"], &item["data"]), (&S("completed".into()), &S(truth.to_string())));
    assert_eq!(
        (item["v"].as_n().unwrap().as_str(), item["sequence"].as_n().unwrap().as_str()),
        ("1", "1")
    );
    assert!(reader.delete_item().table_name(NAME).key("pk", key).send().await.is_err());
    assert!(reader.scan().table_name(NAME).send().await.is_err());
}

pub async fn no_secret_or_payload_is_in_logs_messages_or_state(world: &World) {
    let mut event = world.swipelux.advance("tr_private", "completed");
    event["data"]["object"]["holder"] = "Only In The Body".into();
    world.swipelux.script(&Swipelux::path_of("tr_private"), [Trouble::Down]);
    world.process(&event).await;
    // Forged, so not even its id may be logged.
    world
        .sender
        .with_secret("whsec_AAAA")
        .send(&serde_json::json!({"id": "evt_forged_id"}))
        .await
        .unwrap();

    let logs = world.logs().await;
    let told = |line: &String| {
        [id_of(&event), "tr_private", CORRELATION_ID].iter().all(|word| line.contains(word))
    };
    assert!(logs.iter().any(|line| told(line) && serde_json::from_str::<Value>(line).is_ok()));
    let places = [
        ("logs", logs.concat()),
        ("queue messages", lock(&world.proxy.seen).queue_messages.concat()),
        ("Terraform's state", std::fs::read_to_string(world.stack.state_file()).unwrap()),
    ];
    let secrets = world.keys.0.values().map(|secret| secret.trim_start_matches("whsec_"));
    for private in secrets.chain([
        "Only In The Body",
        "Rent for Flat 9",
        "146.902210",
        "evt_forged_id",
        "portal.example",
    ]) {
        for (place, text) in &places {
            assert!(!text.is_empty() && !text.contains(private), "{private} is in {place}");
        }
    }
}

/// The emulator enforces actions and resources, but not `dynamodb:LeadingKeys`.
pub async fn each_function_and_inbox_touch_only_the_keys_that_their_policy_allows(world: &World) {
    let mut policies = world.in_state("aws_iam_role_policy");
    let is_the_operators = |policy: &Value| policy["name"].to_string().contains("operator");
    let operator = world.in_state("aws_iam_policy").into_iter().find(is_the_operators).unwrap();
    policies.push(serde_json::json!({"name": "operator", "policy": operator["policy"]}));
    let lists = |value: &Value, word: &str| value == word || each(value).any(|each| each == word);
    let uses = lock(&world.proxy.seen).table_uses.clone();
    assert!(!uses.is_empty());
    for (function, action, keys) in uses {
        let policy =
            parsed(&policies.iter().find(|policy| policy["name"] == function).unwrap()["policy"]);
        let allows = |statement: &Value| {
            let allowed =
                &statement["Condition"]["ForAllValues:StringLike"]["dynamodb:LeadingKeys"];
            lists(&statement["Action"], &format!("dynamodb:{action}"))
                && (allowed.is_null() || lists(allowed, &keys))
        };
        assert!(each(&policy["Statement"]).any(allows), "{function} may not {action} {keys}");
    }
}

pub async fn rebuilding_and_applying_again_changes_nothing(world: &World) {
    // A copy has a new modification time, as a rebuilt binary has.
    let rebuilt = world.stack.folder.join("rebuilt");
    std::fs::copy(checkout().join("target/debug/ingress"), &rebuilt).unwrap();
    let mut package = Command::new("python3");
    package.current_dir(checkout()).args(["scripts/package.py", "--for-host"]).arg(rebuilt);
    output_of(package.arg("target/local/ingress/bootstrap.zip")).await.unwrap();
    let plan =
        output_of(&mut world.stack.terraform(&["plan", "-detailed-exitcode"])).await.unwrap();
    assert!(plan.contains("No changes"), "{plan}");
}

pub async fn a_settings_file_with_a_misspelt_variable_or_bad_syntax_is_refused(world: &World) {
    let file = world.stack.folder.join("checked.tfvars");
    let check = async |text: &str| {
        std::fs::write(&file, text).unwrap();
        let mut script = Command::new(checkout().join("scripts/check-settings"));
        output_of(script.arg(&file).arg("infra/aws")).await.map_err(|error| error.to_string())
    };
    assert!(check("\u{feff}destinations = {\r\n  a = {}\r\n}\r\n").await.is_ok());
    assert!(check("destination = {}").await.unwrap_err().contains("not a variable: destination"));
    assert!(check("sources = {").await.unwrap_err().contains("checked.tfvars line 1"));
}
