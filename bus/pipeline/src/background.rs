//! Work that no request sets going.

use async_trait::async_trait;

#[async_trait]
pub trait Background: Send + Sync {
    /// Runs for as long as its configuration is in force, and can be given up at any wait.
    async fn run(&self);
}

/// What a trigger needs of the store.
#[async_trait]
pub trait Backlog: Send + Sync {
    /// How many stored messages of a service are pending, with those of the queues and topics that it names. `None` if
    /// the store does not say.
    async fn pending(&self, service: &str) -> Option<i64>;
}
