use async_trait::async_trait;
use http::Method;

use crate::{Call, Message};

/// What answers those requests at the traffic port that are no SOAP messages, with any method and any body.
#[async_trait]
pub trait Office: Send + Sync {
    fn takes(&self, path: &str) -> bool;
    async fn answer(&self, method: &Method, path: &str, request: Message, call: &Call<'_>) -> Message;
}
