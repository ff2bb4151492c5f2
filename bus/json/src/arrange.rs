//! Content models. The keys of a JSON object have no order, so the model says in which one their elements stand.

use std::collections::{BTreeMap, HashSet};

#[derive(Debug)]
pub struct Group {
    pub min: u32,
    pub max: u32,
    pub member: Member,
}

#[derive(Debug)]
pub enum Member {
    Field(usize),
    Sequence(Vec<Group>),
    Choice(Vec<Group>),
}

/// Why the elements fit no order, with the field at fault.
#[derive(Debug, Clone, Copy)]
pub enum Misfit {
    Missing(usize),
    Surplus(usize),
    /// A choice has no branch that the keys fit. The field is that of its first branch.
    NoBranch(Option<usize>),
}

impl Group {
    pub fn once(member: Member) -> Self {
        Self { min: 1, max: 1, member }
    }

    pub fn members(&self) -> &[Group] {
        match &self.member {
            Member::Field(_) => &[],
            Member::Sequence(members) | Member::Choice(members) => members,
        }
    }

    /// Each field, as often as the model names it.
    pub fn fields(&self) -> Vec<usize> {
        match self.member {
            Member::Field(field) => vec![field],
            _ => self.members().iter().flat_map(Self::fields).collect(),
        }
    }

    pub fn can_be_empty(&self) -> bool {
        self.min == 0
            || match &self.member {
                Member::Field(_) => false,
                Member::Sequence(members) => members.iter().all(Self::can_be_empty),
                Member::Choice(members) => members.iter().any(Self::can_be_empty),
            }
    }

    /// The least and the most elements that each field can have.
    pub fn occurrences(&self) -> BTreeMap<usize, (u32, u32)> {
        let (mut all, mut branches) = (BTreeMap::new(), BTreeMap::<usize, usize>::new());
        if let Member::Field(field) = self.member {
            all.insert(field, (1, 1));
        }
        let is_choice = matches!(self.member, Member::Choice(_));
        for (field, (min, max)) in self.members().iter().flat_map(Self::occurrences) {
            *branches.entry(field).or_default() += 1;
            let merge = |own: &mut (u32, u32)| match is_choice {
                true => *own = (own.0.min(min), own.1.max(max)),
                false => *own = (own.0.saturating_add(min), own.1.saturating_add(max)),
            };
            all.entry(field).and_modify(merge).or_insert((min, max));
        }
        for (field, (min, max)) in &mut all {
            let is_avoidable = is_choice && branches[field] < self.members().len();
            (*min, *max) = (if is_avoidable { 0 } else { min.saturating_mul(self.min) }, max.saturating_mul(self.max));
        }
        all
    }

    pub fn has_one_order(&self) -> bool {
        let mut seen = HashSet::new();
        !self.interleaves() && self.fields().into_iter().all(|field| seen.insert(field))
    }

    pub fn is_flat(&self) -> bool {
        match &self.member {
            Member::Field(_) => true,
            Member::Sequence(members) => (self.min, self.max) == (1, 1) && members.iter().all(Self::is_flat),
            Member::Choice(_) => false,
        }
    }

    fn interleaves(&self) -> bool {
        (self.max > 1 && self.fields().len() > 1) || self.members().iter().any(Self::interleaves)
    }

    /// The field of each element in turn, given how many elements each field has, and perhaps the order to follow.
    pub fn arrange(&self, counts: Vec<usize>, wanted: Option<&[usize]>) -> Result<Vec<usize>, Misfit> {
        let total = counts.iter().sum();
        let mut arranger =
            Arranger { order: Vec::with_capacity(total), left: counts, wanted, tries: total * 64 + 4096 };
        arranger.group(self)?;
        arranger.left.iter().position(|left| *left > 0).map_or(Ok(arranger.order), |field| Err(Misfit::Surplus(field)))
    }
}

/// It takes all that it can, as early as it can. A schema's particles are unambiguous (XSD Part 1 §3.8.6), so that
/// also follows any valid order.
struct Arranger<'w> {
    left: Vec<usize>,
    wanted: Option<&'w [usize]>,
    order: Vec<usize>,
    /// A branch that takes many elements and then fails could otherwise do so in each of as many rounds.
    tries: usize,
}

impl Arranger<'_> {
    fn take(&mut self, field: usize) -> bool {
        let is_due = self.tries > 0
            && self.left[field] > 0
            && self.wanted.is_none_or(|all| all.get(self.order.len()) == Some(&field));
        if is_due {
            self.tries -= 1;
            self.left[field] -= 1;
            self.order.push(field);
        }
        is_due
    }

    fn give_back(&mut self, from: usize) {
        self.order.drain(from..).for_each(|field| self.left[field] += 1);
    }

    fn group(&mut self, group: &Group) -> Result<(), Misfit> {
        for round in 0..group.max {
            let start = self.order.len();
            let result = match &group.member {
                Member::Field(field) => self.take(*field).then_some(()).ok_or(Misfit::Missing(*field)),
                Member::Sequence(members) => members.iter().try_for_each(|member| self.group(member)),
                Member::Choice(members) => self.choose(members, group.max > 1),
            };
            if result.is_err() || self.order.len() == start {
                self.give_back(start);
                return if round < group.min { result } else { Ok(()) };
            }
        }
        Ok(())
    }

    /// Takes the branch that uses most. Where the choice repeats, the others get their turn, so the first will do.
    fn choose(&mut self, branches: &[Group], repeats: bool) -> Result<(), Misfit> {
        let (start, mut best) = (self.order.len(), None::<Vec<usize>>);
        for branch in branches {
            let fits = self.group(branch).is_ok();
            let taken = &self.order[start..];
            if fits && repeats && !taken.is_empty() {
                return Ok(());
            }
            if fits && best.as_ref().is_none_or(|best| taken.len() > best.len()) {
                best = Some(taken.to_vec());
            }
            self.give_back(start);
        }
        let best = best.ok_or_else(|| Misfit::NoBranch(branches.iter().find_map(|own| own.fields().first().copied())));
        for field in best? {
            self.take(field);
        }
        Ok(())
    }
}
