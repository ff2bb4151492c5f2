//! The callers on this node who are waiting for a stored request to end.

use std::collections::HashMap;
use std::sync::Mutex;
use std::time::Duration;

use http::HeaderValue;
use tokio::sync::watch;
use tokio::time::{Instant, timeout_at};
use wsmb_pipeline::lock;

/// Another node, or an operator, can end a request without this node hearing of it.
const LOOK_AGAIN: Duration = Duration::from_millis(500);

/// For each request, the cookies that its replies have set. They are never stored, and only its first caller takes them.
#[derive(Default)]
pub(crate) struct Waiting(Mutex<HashMap<i64, watch::Sender<Vec<HeaderValue>>>>);

pub(crate) struct Waiter<'w> {
    waiting: &'w Waiting,
    request: i64,
    news: watch::Receiver<Vec<HeaderValue>>,
}

impl Waiting {
    pub fn join(&self, request: i64) -> Waiter<'_> {
        Waiter { waiting: self, request, news: lock(&self.0).entry(request).or_default().subscribe() }
    }

    /// Says that a message of the request has ended.
    pub fn tell(&self, request: i64) {
        lock(&self.0).get(&request).inspect(|sender| sender.send_modify(|_| {}));
    }

    pub fn pass_cookies<'c>(&self, request: i64, cookies: impl Iterator<Item = &'c HeaderValue>) {
        if let Some(sender) = lock(&self.0).get(&request) {
            sender.send_if_modified(|kept| {
                kept.extend(cookies.cloned());
                false
            });
        }
    }
}

impl Waiter<'_> {
    /// Returns when it is worth looking at the request again, and at `deadline` at the latest.
    pub async fn news(&mut self, deadline: Instant) {
        let _ = timeout_at(deadline.min(Instant::now() + LOOK_AGAIN), self.news.changed()).await;
    }

    pub fn cookies(&self) -> Vec<HeaderValue> {
        self.news.borrow().clone()
    }
}

impl Drop for Waiter<'_> {
    fn drop(&mut self) {
        let mut all = lock(&self.waiting.0);
        // The receiver is let go under the lock, so that the last of several to leave knows that it is the last.
        self.news = watch::channel(Vec::new()).1;
        if all.get(&self.request).is_some_and(|sender| sender.receiver_count() == 0) {
            all.remove(&self.request);
        }
    }
}
