mod gateway;

use std::time::Duration;

use futures::future::{join, join_all};
use gateway::Request;
use inbox_engine::{
    ingress::{Answer, Ingress, PROBE_HEADER, STORED_WITHIN, Webhook},
    ports::QueueName,
};
use inbox_lambda::Function;
use inbox_settings::secrets;
use lambda_http::{Error, LambdaEvent, lambda_runtime, service_fn};
use tokio::{
    sync::OnceCell,
    time::{Instant, timeout, timeout_at},
};

/// Short enough that a try that hangs leaves time for another.
const AWS_TRY_TIMEOUT: Duration = Duration::from_millis(1400);
const LONGEST_WARM_UP: Duration = Duration::from_millis(350);

/// Other sources' secrets are read when their first webhook comes.
const SECRETS_READ_AHEAD: usize = 4;

/// Ingress, once its settings have been read. Until then each request tries again, and gets 503.
struct Lazy {
    function: Function,
    ingress: OnceCell<Ingress>,
}

impl Lazy {
    async fn get(&self) -> Result<&Ingress, Error> {
        let start = async || {
            let inbox = self.function.connect().await?;
            let sources = inbox_connectors::sources(&inbox.settings)?;
            Ok(Ingress { secrets: self.function.secrets(&inbox), sources, inbox })
        };
        self.ingress.get_or_try_init(start).await
    }

    /// Opens the connections while Lambda still lends a whole core: at 128 MB a TLS handshake in
    /// the handler takes most of a second. What fails here is tried again by the first request.
    async fn warm_up(&self) {
        let Ok(ingress) = self.get().await else { return };
        let names =
            ingress.sources.keys().take(SECRETS_READ_AHEAD).map(|name| secrets::of_source(name));
        let secrets = join_all(names.map(async |name| ingress.secrets.prefetch(&name).await));
        let _ = join(secrets, ingress.inbox.queue.depth(&QueueName::Events)).await;
    }

    async fn receive(&self, webhook: &Webhook<'_>) -> Answer {
        let started = timeout_at(webhook.arrived + STORED_WITHIN, self.get()).await;
        match started.unwrap_or_else(|elapsed| Err(elapsed.into())) {
            Ok(ingress) => ingress.receive(webhook).await,
            Err(error) => {
                tracing::error!(%error, "the deployment cannot be opened");
                Answer::NotStarted
            }
        }
    }
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), Error> {
    let lazy = Lazy { function: Function::start(AWS_TRY_TIMEOUT)?, ingress: OnceCell::new() };
    let _ = timeout(LONGEST_WARM_UP, lazy.warm_up()).await;

    lambda_runtime::run(service_fn(async |event: LambdaEvent<Request>| {
        let arrived = Instant::now();
        let request = event.payload.open()?;
        let answer = lazy.receive(&request.as_webhook(arrived)).await;
        if !request.headers.contains_key(PROBE_HEADER) {
            lazy.function.emit(&answer.measurements(&request.source));
        }
        Ok::<_, Error>(gateway::response(&answer))
    }))
    .await
}
