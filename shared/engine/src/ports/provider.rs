use async_trait::async_trait;
use inbox_model::{failure::Failure, ids::ResourceKey};
use jiff::Timestamp;

use super::page::Page;

/// One account at a provider. Resources come back as the JSON that the provider wrote.
#[async_trait]
pub trait ProviderApi: Send + Sync {
    async fn fetch(&self, key: &ResourceKey) -> Result<String, Failure>;

    /// What changed at or after a time, in any order.
    async fn changed_since(
        &self,
        since: Timestamp,
        cursor: Option<&str>,
    ) -> Result<Page<String>, Failure>;
}
