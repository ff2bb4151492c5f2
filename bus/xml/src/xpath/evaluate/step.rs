//! One step of a path. From many nodes at once, the stretches of the axis that they share are walked only once.

use std::collections::BTreeMap;

use super::Evaluator;
use super::model::Place;
use super::node_set::{Seeker, gather};
use crate::xpath::expr::{Axis, Step};

impl<'a> Evaluator<'a> {
    /// Shows the nodes in the order of the axis.
    pub(super) fn step(&self, step: &'a Step, from: Place, seeker: Seeker) -> bool {
        if step.ranks_siblings {
            return self.rank_descendants(step, from, seeker);
        }
        self.rank(&step.predicates.ranks, self.candidates(step, step.axis, from), seeker)
    }

    /// The nodes that pass the step's test and filters.
    fn candidates(&self, step: &'a Step, axis: Axis, from: Place) -> impl Iterator<Item = Place> {
        self.walk(axis, &step.test, from).filter(|place| self.passes(&step.predicates.filters, *place))
    }

    /// `//a[1]`, in document order: the children of a parent are ranked when the scan meets the first of them.
    fn rank_descendants(&self, step: &'a Step, from: Place, seeker: Seeker) -> bool {
        // Both are stacks: the parents that may have more children to come, and the chosen nodes still ahead.
        let (mut parents, mut chosen) = (Vec::new(), Vec::new());
        self.walk(Axis::Descendant, &step.test, from).any(|place| {
            let parent = self.model.parent(place).expect("a descendant has a parent");
            while parents.pop_if(|last| *last > parent).is_some() {}
            if parents.last() != Some(&parent) {
                parents.push(parent);
                let outer = chosen.len();
                self.rank(&step.predicates.ranks, self.candidates(step, Axis::Child, parent), &mut |child| {
                    chosen.push(child);
                    false
                });
                chosen[outer..].reverse();
            }
            chosen.pop_if(|next| *next == place).is_some() && seeker(place)
        })
    }

    /// `origins` are in document order. Shows each node once, in document order unless the axis is a reverse one.
    pub(super) fn step_from_all(&self, step: &'a Step, origins: &[Place], seeker: Seeker) -> bool {
        let unranked = step.predicates.ranks.is_empty();
        match (step.axis, origins) {
            (_, []) => false,
            (_, [only]) => self.step(step, *only, seeker),
            (Axis::Descendant | Axis::DescendantOrSelf, _)
                if (unranked || step.ranks_siblings) && origins.iter().all(|origin| origin.is_in_tree()) =>
            {
                let mut scanned = 0;
                origins.iter().any(|origin| {
                    origin.index >= scanned && {
                        scanned = self.model.end(*origin);
                        self.step(step, *origin, seeker)
                    }
                })
            }
            _ => gather(|seeker| self.converge(step, origins, seeker)).into_iter().any(seeker),
        }
    }

    /// Shows the nodes in no certain order, and some perhaps twice.
    fn converge(&self, step: &'a Step, origins: &[Place], seeker: Seeker) -> bool {
        match step.axis {
            Axis::Following | Axis::Preceding => self.along_one_line(step, origins, seeker),
            Axis::FollowingSibling | Axis::PrecedingSibling => {
                let mut families: BTreeMap<_, Vec<_>> = BTreeMap::new();
                for origin in origins.iter().filter(|origin| origin.is_in_tree()) {
                    families.entry(self.model.parent(*origin)).or_default().push(*origin);
                }
                families.values().any(|siblings| self.along_one_line(step, siblings, seeker))
            }
            Axis::Parent => {
                let parents =
                    gather(|seeker| origins.iter().filter_map(|origin| self.model.parent(*origin)).any(seeker));
                let ranks = &step.predicates.ranks;
                parents.into_iter().any(|parent| self.rank(ranks, self.candidates(step, Axis::Itself, parent), seeker))
            }
            Axis::Ancestor | Axis::AncestorOrSelf if step.predicates.ranks.is_empty() => {
                let mut previous = None;
                origins.iter().any(|origin| {
                    // An ancestor that comes before the previous origin is an ancestor of that one too.
                    let previous = previous.replace(*origin);
                    let mut new =
                        self.walk(step.axis, &step.test, *origin).take_while(|place| Some(*place) >= previous);
                    new.any(|place| self.passes(&step.predicates.filters, place) && seeker(place))
                })
            }
            _ => origins.iter().any(|origin| self.step(step, *origin, seeker)),
        }
    }

    /// For origins of which one reaches all that the others do. Its candidates are listed, and each ranks its share.
    fn along_one_line(&self, step: &'a Step, origins: &[Place], seeker: Seeker) -> bool {
        let (model, ranks) = (&self.model, &step.predicates.ranks);
        let widest = match step.axis.is_reverse() {
            true => origins.last(),
            false => origins.iter().min_by_key(|origin| model.end(**origin)),
        };
        let Some(&widest) = widest else { return false };
        if ranks.is_empty() || origins.len() == 1 {
            return self.step(step, widest, seeker);
        }
        let line: Vec<Place> = self.candidates(step, step.axis, widest).collect();
        origins.iter().any(|origin| {
            if step.axis.is_reverse() {
                let share = &line[line.partition_point(|place| place.index >= origin.index)..];
                let not_above = share.iter().copied().filter(|place| model.end(*place) <= origin.index);
                self.rank_listed(ranks, not_above, seeker)
            } else {
                let end = model.end(*origin);
                self.rank_listed(ranks, line[line.partition_point(|place| place.index < end)..].iter().copied(), seeker)
            }
        })
    }
}
