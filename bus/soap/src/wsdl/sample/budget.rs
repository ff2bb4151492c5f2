//! Bounds the work on one sample, since a few digits in a schema can ask for any amount.

use std::cell::Cell;

/// In bytes of text that is made, whether or not it is kept. Other work counts as the text that would take as long.
pub struct Budget(Cell<usize>);

impl Default for Budget {
    fn default() -> Self {
        Self(Cell::new(32 << 20))
    }
}

impl Budget {
    /// For one name, value or proposal of this length. Tells whether anything is left.
    pub fn spend(&self, bytes: usize) -> bool {
        const OVERHEAD: usize = 100;
        self.0.update(|left| left.saturating_sub(bytes.saturating_add(OVERHEAD)));
        !self.is_spent()
    }

    pub fn is_spent(&self) -> bool {
        self.0.get() == 0
    }
}
