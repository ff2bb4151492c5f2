//! Bounds the following of references between definitions, which can run in a circle or double at each step.

use std::collections::HashSet;

use super::Item;

/// Definitions that rest on one another.
pub const MAX_DEPTH: usize = 32;
/// How often one type may come back to definitions that it has used already.
const MAX_REPEATS: usize = 1_000;

#[derive(Default)]
pub struct Trail<'d> {
    open: Vec<Item<'d>>,
    seen: HashSet<Item<'d>>,
    repeats: usize,
}

impl<'d> Trail<'d> {
    /// Runs `read` inside a definition, unless that is inside itself or beyond a limit.
    pub fn through<T>(&mut self, definition: Item<'d>, read: impl FnOnce(&mut Self) -> T) -> Option<T> {
        let is_repeat = !self.seen.insert(definition);
        self.repeats += usize::from(is_repeat);
        if self.open.len() > MAX_DEPTH || (is_repeat && (self.repeats > MAX_REPEATS || self.open.contains(&definition)))
        {
            return None;
        }
        self.open.push(definition);
        let result = read(self);
        self.open.pop();
        Some(result)
    }
}
