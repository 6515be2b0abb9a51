//! Tries work again.

use inbox_engine::following;
use inbox_model::{event::Event, progress::Verb};

use crate::operator::{Operator, Refused, require_open};

/// Gives a dead or waiting event, and its unfinished deliveries, fresh attempts now.
pub async fn replay(operator: Operator<'_>, event: &Event) -> Result<(), Refused> {
    let inbox = operator.inbox;
    require_open(event.progress.status)?;
    let mut revived = event.revived(inbox.now(), inbox.settings.overdue_after);
    revived.progress = revived.progress.with(operator.action(Verb::Replay, None));
    inbox.replace_event(event, &revived).await?;
    // The processor would do this too. Done here, nothing is dead by the time the DLQ is cleared.
    if event.is_read {
        return Ok(following::update_event(inbox, &event.key).await?);
    }
    inbox.wake_event(&event.key).await;
    Ok(())
}
