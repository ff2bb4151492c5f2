//! How large a plan may be, so that no turn takes long and every stored plan can be read again.

use crate::plan::{Kind, Step};

/// These count the procedures that it calls too.
const MOST_STEPS: usize = 1000;
const DEEPEST: usize = 12;
/// With every loop taken as often as it can be.
const MOST_PASSED: usize = 100_000;

pub(super) fn check(root: &Step) -> Result<(), String> {
    fn depth(step: &Step) -> usize {
        let is_plain = matches!(step.kind, Kind::Sequence(_));
        let below = |child: &Step| depth(child) + usize::from(!is_plain || matches!(child.kind, Kind::Sequence(_)));
        step.children().into_iter().map(below).max().unwrap_or(0)
    }
    fn passed(step: &Step) -> usize {
        let once = step.children().into_iter().map(passed).fold(1, usize::saturating_add);
        if let Kind::Repeat { max, .. } = step.kind { once.saturating_mul(max) } else { once }
    }
    match () {
        () if root.all().len() > MOST_STEPS => {
            Err(format!("with those that it calls, it has more than {MOST_STEPS} steps"))
        }
        () if depth(root) > DEEPEST => Err(format!("with those that it calls, it nests more than {DEEPEST} deep")),
        () if passed(root) > MOST_PASSED => {
            Err(format!("its loops can take it through more than {MOST_PASSED} steps; lower a `max`"))
        }
        () => Ok(()),
    }
}
