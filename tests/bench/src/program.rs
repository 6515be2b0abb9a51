//! The programs under measurement, and the environment that each gets.

use std::{env, path::Path};

use tokio::process::Command;

use crate::stub::{NAME, Stub};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Program {
    /// One of our functions, by name.
    Ours(&'static str),
    /// A module of tests/bench/peers.
    Python(&'static str),
    Node,
    Floor,
}

impl Program {
    pub fn label(self) -> &'static str {
        match self {
            Self::Ours(_) => "webhook-inbox",
            Self::Python(_) => "Python",
            Self::Node => "Node",
            Self::Floor => "empty Rust",
        }
    }

    pub fn command(self, stub: &Stub) -> Command {
        let checkout = Path::new(env!("CARGO_MANIFEST_DIR")).join("../..");
        let (program, arguments) = match self {
            Self::Ours(name) if cfg!(test) => (checkout.join("target/debug").join(name), vec![]),
            Self::Ours(name) => (checkout.join(format!("target/lambda/{name}/bootstrap")), vec![]),
            Self::Floor => (checkout.join("target/release/floor"), vec![]),
            Self::Node => ("node".into(), vec!["node_modules/.bundle/ingress.cjs".to_owned()]),
            Self::Python(module) => (
                checkout.join(".tools/peers/bin/python"),
                vec!["-m".into(), "awslambdaric".into(), format!("{module}.handler")],
            ),
        };
        let mut command = Command::new(program);
        command.args(arguments).current_dir(checkout.join("tests/bench/peers")).env_clear();
        command.envs(env::var_os("PATH").map(|path| ("PATH", path)));
        if let Some(file) = &stub.authority {
            command.envs(["AWS_CA_BUNDLE", "NODE_EXTRA_CA_CERTS"].map(|name| (name, file.path())));
        }
        let url = stub.url.as_str();
        command.envs([
            ("AWS_ENDPOINT_URL", url),
            ("AWS_REGION", "us-east-1"),
            ("AWS_DEFAULT_REGION", "us-east-1"),
            ("AWS_ACCESS_KEY_ID", "test"),
            ("AWS_SECRET_ACCESS_KEY", "test"),
            ("AWS_EC2_METADATA_DISABLED", "true"),
            ("AWS_LAMBDA_FUNCTION_NAME", NAME),
            ("AWS_LAMBDA_FUNCTION_VERSION", "1"),
            ("AWS_LAMBDA_FUNCTION_MEMORY_SIZE", "128"),
            ("INBOX_NAME", NAME),
            // For the peers. Ours read their settings from the table.
            ("INBOX_QUEUE_URL", &stub.queue_url()),
            ("INBOX_SWIPELUX_API_BASE", url),
            ("RECEIVER_URL", &format!("{url}/receiver")),
        ]);
        command
    }
}
