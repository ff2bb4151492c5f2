//! State that outlives a configuration. A reload builds the new one beside the old, and may fail, so building must
//! change nothing that runs.

use std::any::{Any, TypeId};
use std::collections::HashMap;
use std::sync::{Arc, Mutex, Weak};

use crate::lock;

type Shared = Weak<dyn Any + Send + Sync>;

/// Values by type and name, each for as long as someone holds it.
#[derive(Default)]
pub struct Kept(Mutex<HashMap<(TypeId, String), Shared>>);

impl Kept {
    pub fn keep<T: Any + Send + Sync>(&self, key: &str, make: impl FnOnce() -> T) -> Arc<T> {
        let key = (TypeId::of::<T>(), key.to_owned());
        let find = |all: &HashMap<_, Shared>| all.get(&key)?.upgrade()?.downcast().ok();
        if let Some(known) = find(&lock(&self.0)) {
            return known;
        }
        // Without the lock, since it may keep something itself.
        let new = Arc::new(make());
        let mut all = lock(&self.0);
        find(&all).unwrap_or_else(|| {
            if all.len() == all.capacity() {
                all.retain(|_, value| value.strong_count() > 0);
            }
            all.insert(key.clone(), Arc::downgrade(&new) as Shared);
            new
        })
    }
}

/// What one build has of those before it.
#[derive(Default)]
pub struct Keeper {
    kept: Arc<Kept>,
    changes: Mutex<Vec<Box<dyn FnOnce() + Send>>>,
}

impl Keeper {
    /// The keeper of the next build.
    pub fn next(&self) -> Self {
        Self { kept: self.kept.clone(), changes: Mutex::default() }
    }

    /// The `T` that a configuration holds under this key, or else a new one. It must hold no part of a configuration,
    /// which would then never be let go.
    pub fn keep<T: Any + Send + Sync>(&self, key: &str, make: impl FnOnce() -> T) -> Arc<T> {
        self.kept.keep(key, make)
    }

    /// Puts off a change to what is kept until this configuration takes over.
    pub fn at_swap(&self, change: impl FnOnce() + Send + 'static) {
        lock(&self.changes).push(Box::new(change));
    }

    pub fn swap(&self) {
        let changes = std::mem::take(&mut *lock(&self.changes));
        changes.into_iter().for_each(|change| change());
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_value_is_kept_for_as_long_as_a_build_holds_it() {
        let first = Keeper::default();
        let held = first.keep("a", || 1);
        assert_eq!([*first.next().keep("a", || 2), *first.next().keep("b", || 3)], [1, 3]);
        drop(held);
        assert_eq!(*first.next().keep("a", || 4), 4);
    }
}
