//! What a node does only because others share its store.

mod shares;

use std::collections::HashMap;
use std::sync::Arc;

use tokio::sync::broadcast::Receiver;
use tokio::sync::broadcast::error::RecvError;
use wsmb_pipeline::follow_clock;
use wsmb_store::News;

use crate::{Layer, upkeep};

impl Layer {
    /// Does nothing on a store that is this node's alone.
    pub(crate) async fn join_cluster(self: &Arc<Self>) {
        if self.store().is_shared() {
            self.tasks.spawn(listen(self.clone(), self.store().news()));
            self.shares.join_cluster();
            shares::agree(self).await;
            self.tasks.spawn(shares::run(self.clone()));
        }
    }

    pub(crate) fn set_clock(&self) {
        if let Some((moment, time)) = self.store().database_clock() {
            follow_clock(moment, time);
        }
    }

    /// The nodes that are at work, this one included.
    pub(crate) fn living_nodes(&self) -> usize {
        self.store().peers().iter().filter(|node| !node.is_silent).count()
    }
}

/// Acts on what other nodes have done. Whatever is missed here, upkeep and the waiting callers find by themselves.
async fn listen(layer: Arc<Layer>, mut news: Receiver<News>) {
    let (mut stopping, mut queues) = (layer.stopping.subscribe(), HashMap::new());
    loop {
        let news = tokio::select! {
            _ = stopping.wait_for(|stop| *stop) => return,
            news = news.recv() => news,
        };
        match news {
            Ok(News::Queue(queue)) => {
                if !queues.contains_key(&queue) {
                    queues.extend(layer.store().queues().await.unwrap_or_default());
                }
                queues.get(&queue).inspect(|name| upkeep::wake_queue(&layer, queue, name));
            }
            Ok(News::Ended(request)) => layer.waiting.tell(request),
            Ok(News::Shares) => layer.shares.bell.notify_one(),
            Ok(News::Nodes) => {
                layer.shares.bell.notify_one();
                layer.stirred.notify_one();
            }
            Ok(News::Pauses | News::Subscriptions) => layer.stirred.notify_one(),
            Ok(News::Records) | Err(RecvError::Lagged(_)) => {}
            Err(RecvError::Closed) => return,
        }
    }
}
