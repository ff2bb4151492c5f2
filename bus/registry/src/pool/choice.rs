//! Which of the members that can take a request gets it.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use wsmb_pipeline::lock;

use super::Pool;

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[schemars(inline)]
pub enum Choose {
    #[default]
    RoundRobin,
    LeastLoaded,
    Random,
    First,
    Best,
}

impl Pool {
    /// `among` are indexes of members, in the order written.
    pub(super) fn pick(&self, among: &[usize], key: Option<u64>) -> Option<usize> {
        let weight = |index: usize| f64::from(self.seats[index].member.weight);
        let lowest = |cost: &dyn Fn(usize) -> f64| {
            among.iter().map(|index| (cost(*index), *index)).min_by(|a, b| a.0.total_cmp(&b.0)).map(|(_, index)| index)
        };
        // Each draws a time of arrival, at a rate of its weight.
        let race = |draw: &dyn Fn(usize) -> u64| {
            lowest(&|index| -((draw(index) | 1) as f64 / u64::MAX as f64).ln() / weight(index))
        };
        match self.choose {
            // Rendezvous hashing: when a member comes or goes, only its own keys move, and all buses agree.
            _ if let Some(key) = key => race(&|index| mixed(self.seats[index].seed ^ key)),
            Choose::Random => race(&|_| fastrand::u64(..)),
            Choose::LeastLoaded | Choose::Best => {
                lowest(&|index| self.seats[index].standing.vitals.load() / weight(index))
            }
            Choose::First => among.first().copied(),
            Choose::RoundRobin => self.in_turn(among),
        }
    }

    /// Each earns its weight, and the richest pays for all. So a heavy member's turns are spread out.
    fn in_turn(&self, among: &[usize]) -> Option<usize> {
        let (mut credits, weight) = (lock(&self.credits), |index: &usize| i64::from(self.seats[*index].member.weight));
        among.iter().for_each(|index| credits[*index] += weight(index));
        let richest = among.iter().copied().min_by_key(|index| -credits[*index])?;
        credits[richest] -= among.iter().map(weight).sum::<i64>();
        Some(richest)
    }
}

/// The same on every bus, and in every version.
pub(super) fn hash(text: &str) -> u64 {
    let hash = blake3::hash(text.as_bytes());
    u64::from_le_bytes(std::array::from_fn(|byte| hash.as_bytes()[byte]))
}

/// Lets each bit bear on all others, so that a key ranks the members in an order of its own.
fn mixed(bits: u64) -> u64 {
    const ODD: u128 = 0x9e37_79b9_7f4a_7c15;
    let product = u128::from(bits) * ODD;
    ((u128::from((product >> 64) as u64 ^ product as u64) * ODD) >> 32) as u64
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn keys_spread_evenly() {
        let (seeds, mut won) = (["a", "b", "c", "d", "e"].map(hash), [0; 5]);
        for key in (0..50_000).map(|key| hash(&key.to_string())) {
            won[(0..5).max_by_key(|index| mixed(seeds[*index] ^ key)).unwrap()] += 1;
        }
        assert!(won.iter().all(|count| (9_600..10_400).contains(count)), "{won:?}");
    }
}
