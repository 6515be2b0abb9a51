//! .local/env, which points a shell at the stack that `make up` leaves running.

use std::env;

use local_stack::{Keys, REGION, Stack, checkout};

/// The variable that holds a secret.
fn variable_of(secret: &str) -> String {
    let name = match secret.split_once('/') {
        None => "SWIPELUX_API_KEY".into(),
        Some(("destination", "app")) => "FORWARD_SECRET".into(),
        Some(("source", source)) => format!("{source}_WEBHOOK_SECRET"),
        Some((kind, owner)) => format!("{kind}_{owner}_SECRET"),
    };
    name.to_uppercase().replace('-', "_")
}

pub fn script(stack: &Stack, stand_in_url: &str, keys: &Keys) -> String {
    let bin = checkout().join("target/local/bin");
    let path = format!("{}:{}", bin.display(), env::var("PATH").unwrap_or_default());
    let fixed = [
        ("AWS_ENDPOINT_URL", stack.url.as_str()),
        ("AWS_REGION", REGION),
        ("AWS_ACCESS_KEY_ID", "test"),
        ("AWS_SECRET_ACCESS_KEY", "test"),
        ("AWS_SESSION_TOKEN", ""),
        ("INBOX_NAME", stack.output("name")),
        ("WEBHOOK_URL", &stack.url_of("swipelux")),
        ("STAND_IN_URL", stand_in_url),
        ("PATH", &path),
    ];
    let line =
        |name: &str, value: &str| format!("export {name}='{}'\n", value.replace('\'', r"'\''"));
    let secrets = keys.0.iter().map(|(name, value)| line(&variable_of(name), value));
    fixed.iter().map(|(name, value)| line(name, value)).chain(secrets).collect()
}
