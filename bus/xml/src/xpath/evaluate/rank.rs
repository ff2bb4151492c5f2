//! Predicates (section 2.4).

use super::model::Place;
use super::node_set::Seeker;
use super::{Evaluator, Focus};
use crate::xpath::expr::{Expr, Rank};
use crate::xpath::value::Value;

impl<'a> Evaluator<'a> {
    pub(super) fn passes(&self, filters: &'a [Expr], place: Place) -> bool {
        filters.iter().all(|filter| self.boolean(filter, Focus::alone(place)))
    }

    /// Shows the candidates that `ranks` choose, in the order given. Takes no more candidates than it must.
    pub(super) fn rank(&self, ranks: &'a [Rank], mut candidates: impl Iterator<Item = Place>, seeker: Seeker) -> bool {
        let (mut places, ranks): (Vec<Place>, _) = match ranks {
            [] => return candidates.any(seeker),
            [Rank::At(position)] => return candidates.nth(position - 1).is_some_and(seeker),
            [Rank::Last] => return candidates.last().is_some_and(seeker),
            [Rank::At(count) | Rank::UpTo(count), ..] => (candidates.take(*count).collect(), ranks),
            [Rank::Last, rest @ ..] => (candidates.last().into_iter().collect(), rest),
            [Rank::Where(_), ..] => (candidates.collect(), ranks),
        };
        for rank in ranks {
            let (mut position, size) = (0, places.len());
            places.retain(|&place| {
                position += 1;
                self.chooses(rank, Focus { place, position, size })
            });
        }
        places.into_iter().any(seeker)
    }

    /// Like `rank`, for candidates whose last can be had without passing the others.
    pub(super) fn rank_listed(
        &self,
        ranks: &'a [Rank],
        mut candidates: impl DoubleEndedIterator<Item = Place>,
        seeker: Seeker,
    ) -> bool {
        match ranks {
            [Rank::Last, rest @ ..] => self.rank(rest, candidates.next_back().into_iter(), seeker),
            _ => self.rank(ranks, candidates, seeker),
        }
    }

    fn chooses(&self, rank: &'a Rank, focus: Focus) -> bool {
        match rank {
            Rank::At(position) => focus.position == *position,
            Rank::UpTo(position) => focus.position <= *position,
            Rank::Last => focus.position == focus.size,
            Rank::Where(predicate) => match self.value(predicate, focus) {
                Value::Number(position) => position == focus.position as f64,
                other => other.boolean(),
            },
        }
    }
}
