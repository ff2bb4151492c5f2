//! Which node sees to a request that has ended. Between stages each owes something, so if every node tried every
//! debt, the work would grow with the number of nodes.

use std::collections::HashSet;
use std::time::{Duration, Instant};

use wsmb_pipeline::lock;

use crate::Layer;

/// So often a node also takes its share of all debts: those of a node that has died, or that an operator has caused.
const SHARING: Duration = Duration::from_millis(400);

#[derive(Default)]
pub(super) struct Debts {
    /// The requests that this node has changed since its last round.
    own: HashSet<i64>,
    shared_at: Option<Instant>,
}

impl Layer {
    /// The tasks of a procedure are like stages in this.
    fn has_stages(&self) -> bool {
        let directory = self.directory.borrow();
        !directory.placements.services.is_empty() || !directory.performers.is_empty()
    }

    /// For a request that this node has changed, and that may now owe something.
    pub(crate) fn may_owe(&self, request: i64) {
        if self.has_stages() {
            lock(&self.host.debts).own.insert(request);
        }
        self.owed.notify_one();
    }

    /// Starts a round, and tells which requests' debts are this node's in it.
    pub(crate) fn own_debts(&self) -> impl Fn(&i64) -> bool + use<> {
        let nodes = if self.has_stages() { self.living_nodes() } else { 1 };
        let mut debts = lock(&self.host.debts);
        let (own, shares) = (std::mem::take(&mut debts.own), debts.shared_at.is_none_or(|at| at.elapsed() >= SHARING));
        if shares {
            debts.shared_at = Some(Instant::now());
        }
        move |request| nodes <= 1 || own.contains(request) || (shares && fastrand::usize(..nodes) == 0)
    }
}
