//! A value that the thousands of parts of a split can have in common.

use std::ops::{Deref, DerefMut};
use std::sync::Arc;

/// It is a plain value until [`Shared::share`]. From then on, a clone is copied only if it is changed.
#[derive(Debug, Clone)]
pub enum Shared<T> {
    Own(T),
    Common(Arc<T>),
}

impl<T: Clone + Default> Shared<T> {
    pub(crate) fn share(&mut self) {
        *self = Self::Common(Arc::new(self.take()));
    }

    pub fn take(&mut self) -> T {
        match std::mem::replace(self, T::default().into()) {
            Self::Own(own) => own,
            Self::Common(common) => Arc::unwrap_or_clone(common),
        }
    }
}

impl<T> From<T> for Shared<T> {
    fn from(own: T) -> Self {
        Self::Own(own)
    }
}

impl<T> Deref for Shared<T> {
    type Target = T;

    fn deref(&self) -> &T {
        match self {
            Self::Own(own) => own,
            Self::Common(common) => common,
        }
    }
}

impl<T: Clone> DerefMut for Shared<T> {
    fn deref_mut(&mut self) -> &mut T {
        match self {
            Self::Own(own) => own,
            Self::Common(common) => Arc::make_mut(common),
        }
    }
}
