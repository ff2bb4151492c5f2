//! Dividing a destination's `concurrency` among the nodes, so that no request has to ask the database for its place.
//!
//! A node's row is never below what it may be using. It takes more only from what no row holds, and gives places back
//! only after its requests have left them.

use std::cmp::Reverse;
use std::collections::HashMap;

use crate::sql::{SqlExt, params};
use crate::{Error, News, Store, Time};

#[derive(Debug, Clone, Copy)]
pub struct Demand {
    /// Names the destination, alike on all nodes.
    pub line: i64,
    /// The places of the whole cluster.
    pub places: i64,
    /// Those that this node may be using until it has the answer.
    pub using: i64,
    pub wanted: i64,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
struct Share {
    node: i64,
    held: i64,
    wanted: i64,
    served: Time,
}

impl Store {
    /// Gives, for each of this node's destinations, how many places it may use from now on.
    pub async fn share(&self, demands: Vec<Demand>) -> Result<Vec<i64>, Error> {
        self.write(move |transaction| {
            let (node, mut lines, mut gone) = (transaction.node, HashMap::<_, Vec<_>>::new(), Vec::new());
            let all = "SELECT line, node IN (SELECT id FROM nodes), node, held, wanted, served FROM shares";
            let all = transaction.sql.all(all, params![], |row| {
                let (line, lives) = (row.get::<i64>()?, row.get::<bool>()?);
                Ok((line, lives, Share { node: row.get()?, held: row.get()?, wanted: row.get()?, served: row.get()? }))
            })?;
            for (line, lives, share) in all {
                if lives || share.node == node {
                    lines.entry(line).or_default().push(share)
                } else {
                    gone.push((line, share))
                }
            }
            let mut allowed = Vec::new();
            for Demand { line, places, using, wanted } in demands {
                let mut shares = lines.remove(&line).unwrap_or_default();
                let before = shares.iter().position(|share| share.node == node).map(|index| shares.remove(index));
                let room = (places - shares.iter().map(|share| share.held).sum::<i64>()).max(0);
                let mut own = Share { node, held: using, wanted, served: before.map_or(0, |own| own.served) };
                if using > 0 && shares.iter().any(|other| other.held == 0 && other.wanted > 0) {
                    own.served = transaction.now;
                }
                shares.push(own);
                // A node that comes back after a takeover may be using places that are now another's.
                let due = divide(places, &shares)[shares.len() - 1].min(room);
                own.held = using.max(due);
                if using == 0 && own.held > 0 {
                    own.served = transaction.now;
                }
                if before != Some(own) {
                    transaction.execute(
                        "INSERT INTO shares VALUES (?1, ?2, ?3, ?4, ?5) ON CONFLICT (line, node)
                         DO UPDATE SET held = ?3, wanted = ?4, served = ?5",
                        params![line, node, own.held, wanted, own.served],
                    )?;
                }
                // Only this gives the others something to do. They would never rest if each change were told.
                if before.is_none_or(|before| own.held < before.held || (wanted == places && before.wanted < places)) {
                    transaction.tell(News::Shares);
                }
                allowed.push(due);
            }
            let left = lines.into_iter().flat_map(|(line, shares)| shares.into_iter().map(move |share| (line, share)));
            for (line, share) in gone.into_iter().chain(left.filter(|(_, share)| share.node == node)) {
                transaction.execute("DELETE FROM shares WHERE line = ?1 AND node = ?2", params![line, share.node])?;
                transaction.tell(News::Shares);
            }
            Ok(allowed)
        })
        .await
    }
}

/// What is due to each: equal parts as far as they are wanted, and then equal parts of the rest. Where places are too
/// few to go round, they go to those who were served longest ago.
fn divide(places: i64, shares: &[Share]) -> Vec<i64> {
    let count = shares.len() as i64;
    // Where there are plenty, even an idle node keeps one, with which it can go on if the database goes away.
    let least = i64::from(places >= 2 * count);
    let (mut due, mut order) = (vec![least; shares.len()], Vec::from_iter(0..shares.len()));
    order.sort_by_key(|&index| (shares[index].served, shares[index].node));
    let left = level(places - least * count, &mut due, &order, |index| shares[index].wanted);
    order.sort_by_key(|&index| (Reverse(shares[index].held), shares[index].node));
    level(left, &mut due, &order, |_| places);
    due
}

/// Raises the lowest, each up to its `most`, and gives the places that are left.
fn level(mut left: i64, due: &mut [i64], order: &[usize], most: impl Fn(usize) -> i64) -> i64 {
    while left > 0
        && let Some(&lowest) = order.iter().filter(|&&index| due[index] < most(index)).min_by_key(|&&index| due[index])
    {
        let step = (left / (4 * due.len() as i64)).clamp(1, most(lowest) - due[lowest]);
        (due[lowest], left) = (due[lowest] + step, left - step);
    }
    left
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each node as what it holds and wants, from the one that was served longest ago.
    fn divided(places: i64, nodes: &[(i64, i64)]) -> Vec<i64> {
        let share = |(&(held, wanted), node)| Share { node, held, wanted, served: node };
        divide(places, &nodes.iter().zip(0..).map(share).collect::<Vec<_>>())
    }

    #[test]
    fn places_go_where_they_are_wanted_in_equal_parts() {
        assert_eq!(divided(8, &[(0, 8), (8, 8), (0, 8)]), [3, 3, 2]);
        assert_eq!(divided(9, &[(3, 9), (3, 2), (3, 0)]), [6, 2, 1]);
        assert_eq!(divided(3, &[(1, 0), (1, 3), (1, 0)]), [0, 3, 0]);
    }

    #[test]
    fn spare_places_are_spread_and_stay_where_they_are() {
        assert_eq!(divided(9, &[(9, 0), (0, 0), (0, 0)]), [3, 3, 3]);
        assert_eq!(divided(1, &[(0, 0), (1, 0), (0, 0)]), [0, 1, 0]);
        assert_eq!(divided(1 << 40, &[(0, 0), (0, 0)]), [1 << 39, 1 << 39]);
    }

    #[test]
    fn a_single_place_goes_to_the_node_that_has_waited_longest() {
        assert_eq!(divided(1, &[(0, 0), (0, 1), (1, 1)]), [0, 1, 0]);
    }
}
