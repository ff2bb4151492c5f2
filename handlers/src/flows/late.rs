//! Calls that go on after their caller has been answered. Each holds its message, and so a part of `limits.in_flight`.

use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Weak};

use wsmb_pipeline::Message;

use super::errands::SHARE;

/// The bytes of one destination's late calls.
#[derive(Default)]
pub(crate) struct Late(AtomicUsize);

/// Held by a call for as long as it runs.
pub(crate) struct Running {
    all: Arc<Late>,
    counted: AtomicUsize,
}

/// Held by whoever waits for a call. If it goes first, the call is late.
pub(crate) struct Awaited {
    call: Weak<Running>,
    bytes: usize,
}

impl Late {
    /// `None` if the late calls have their share already.
    pub fn admit(self: &Arc<Self>, message: &Message) -> Option<(Arc<Running>, Awaited)> {
        (self.0.load(Relaxed) < message.bounds().limits.in_flight.0 / SHARE).then(|| {
            let running = Arc::new(Running { all: self.clone(), counted: AtomicUsize::new(0) });
            let awaited = Awaited { call: Arc::downgrade(&running), bytes: message.payload().bytes.len() };
            (running, awaited)
        })
    }
}

impl Drop for Awaited {
    fn drop(&mut self) {
        if let Some(call) = self.call.upgrade() {
            call.all.0.fetch_add(self.bytes, Relaxed);
            call.counted.store(self.bytes, Relaxed);
        }
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        self.all.0.fetch_sub(*self.counted.get_mut(), Relaxed);
    }
}
