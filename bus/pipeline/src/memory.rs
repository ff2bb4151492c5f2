//! The limits on messages, and the budget of memory that all messages in flight share.

use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use crate::options::{Limits, Size};
use crate::{Code, Failure};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Direction {
    Request,
    Reply,
}

#[derive(Debug)]
pub struct Bounds {
    pub limits: Limits,
    used: Arc<AtomicUsize>,
}

impl Bounds {
    pub fn new(limits: Limits) -> Arc<Self> {
        Arc::new(Self { limits, used: Arc::default() })
    }

    /// Other limits on the same budget.
    pub fn with(&self, limits: Limits) -> Arc<Self> {
        Arc::new(Self { limits, used: self.used.clone() })
    }

    /// Bytes held by messages in flight.
    pub fn in_flight(&self) -> usize {
        self.used.load(Relaxed)
    }

    pub fn lease(self: &Arc<Self>, direction: Direction) -> Lease {
        Lease { bounds: self.clone(), direction, bytes: AtomicUsize::new(0) }
    }

    pub fn check_size(&self, bytes: usize) -> Result<(), Failure> {
        let limit = self.limits.message;
        if bytes > limit.0 {
            return Err(Failure::new(Code::TooLarge, format!("the message is larger than the limit of {limit}")));
        }
        Ok(())
    }

    pub fn for_reading(&self) -> wsmb_soap::Limits {
        let Limits { depth, attributes, mime_parts, .. } = self.limits;
        wsmb_soap::Limits { xml: wsmb_xml::Limits { depth, attributes }, mime_parts }
    }
}

/// A share of the budget, given back when it is dropped.
#[derive(Debug)]
pub struct Lease {
    bounds: Arc<Bounds>,
    direction: Direction,
    bytes: AtomicUsize,
}

impl Lease {
    pub fn bounds(&self) -> &Arc<Bounds> {
        &self.bounds
    }

    /// An empty lease of the same kind.
    pub(crate) fn sibling(&self) -> Self {
        self.bounds.lease(self.direction)
    }

    pub fn grow(&self, bytes: usize) -> Result<(), Failure> {
        let fits = |used: usize| used.checked_add(bytes).filter(|total| *total <= self.ceiling());
        self.bounds.used.fetch_update(Relaxed, Relaxed, fits).map_err(|_| self.refusal(bytes))?;
        self.bytes.fetch_add(bytes, Relaxed);
        Ok(())
    }

    /// Fails if the lease could not grow by this much now. Takes nothing.
    pub fn probe(&self, bytes: usize) -> Result<(), Failure> {
        if self.bounds.in_flight().saturating_add(bytes) > self.ceiling() { Err(self.refusal(bytes)) } else { Ok(()) }
    }

    /// New requests leave a quarter free, so that they cannot crowd out the replies to work that is already done.
    fn ceiling(&self) -> usize {
        let all = self.bounds.limits.in_flight.0;
        if self.direction == Direction::Request { all - all / 4 } else { all }
    }

    fn refusal(&self, bytes: usize) -> Failure {
        let needed = self.bytes.load(Relaxed).saturating_add(bytes);
        if needed > self.ceiling() {
            let reason = format!("handling the message takes about {}, more than the bus may use", Size(needed));
            return Failure::new(Code::TooLarge, reason);
        }
        Failure::new(Code::Overloaded, "the bus has too much in flight; try again shortly")
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        self.bounds.used.fetch_sub(*self.bytes.get_mut(), Relaxed);
    }
}
