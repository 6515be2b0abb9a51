//! Reads and changes the records that workers share about destinations and provider accounts.

use inbox_model::{
    gate::{Gate, GateKey},
    rules::admission::honour,
};

use crate::{
    inbox::{Inbox, until_unopposed},
    ports::StoreError,
};

pub async fn read(inbox: &Inbox, key: &GateKey) -> Result<Gate, StoreError> {
    Ok(inbox.stores.gates.get(key).await?.unwrap_or_else(|| Gate::new(key.clone())))
}

/// A destination's gate, and whether all destinations are paused.
pub async fn of_destination(inbox: &Inbox, name: &str) -> Result<(Gate, bool), StoreError> {
    let key = GateKey::Destination(name.to_owned());
    let found = inbox.stores.gates.all(&[GateKey::AllDestinations, key.clone()]).await?;
    let all_paused = found.iter().any(|gate| gate.key != key && gate.paused.is_some());
    let own = found.into_iter().find(|gate| gate.key == key);
    Ok((own.unwrap_or_else(|| Gate::new(key)), all_paused))
}

/// Applies `edit` to the gate, and writes the result if it differs. `known` saves the first read.
pub async fn update<T>(
    inbox: &Inbox,
    key: &GateKey,
    mut known: Option<Gate>,
    mut edit: impl FnMut(&mut Gate) -> T,
) -> Result<T, StoreError> {
    until_unopposed(async || {
        let before = match known.take() {
            Some(gate) => gate,
            None => read(inbox, key).await?,
        };
        let mut gate = before.clone();
        let result = edit(&mut gate);
        if gate != before {
            let next = Gate { revision: gate.revision + 1, writer: inbox.clock.random(), ..gate };
            inbox.stores.gates.save(&next).await?;
        }
        Ok(result)
    })
    .await
}

/// Ends the probing: someone says that the other side works again.
pub async fn forget_failures(inbox: &Inbox, key: &GateKey) -> Result<(), StoreError> {
    update(inbox, key, None, |gate| *gate = gate.recovered()).await
}

/// Passes a provider's `Retry-After` on to every worker.
pub async fn leave_alone(
    inbox: &Inbox,
    source: &str,
    wait: std::time::Duration,
) -> Result<(), StoreError> {
    let now = inbox.now();
    update(inbox, &GateKey::Source(source.to_owned()), None, |gate| honour(gate, wait, now)).await
}
