//! Outgoing HTTP with its guards on.

mod client;
mod safe_url;

pub use client::{Client, describe, read_at_most, read_start, retry_after, secret_header};
pub use safe_url::SafeUrl;
