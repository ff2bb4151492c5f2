//! What an operator can see and do, as the admin API offers it. Credentials and configured fields are masked in all of it.

mod act;
mod aggregates;
mod contents;
mod numbers;
mod reasons;
mod select;
mod subscriptions;
mod summary;
mod view;

pub use act::Action;
pub use select::Selection;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("{0}")]
    Invalid(String),
    #[error("this bus has no store, since no service uses `dedupe`, `order`, `queue`, `history` or a broker")]
    NoStore,
    #[error("the store cannot be used now: {0}")]
    Store(#[from] wsmb_store::Error),
}

impl From<wsmb_pipeline::Failure> for Error {
    fn from(failure: wsmb_pipeline::Failure) -> Self {
        Self::Invalid(failure.reason)
    }
}

/// The layer, once it is known to have a store.
pub struct Operator<'l>(&'l std::sync::Arc<crate::Layer>);

impl<'l> Operator<'l> {
    pub fn of(layer: &'l std::sync::Arc<crate::Layer>) -> Result<Self, Error> {
        layer.has_store().then_some(Self(layer)).ok_or(Error::NoStore)
    }
}

pub(crate) fn timestamp(time: wsmb_store::Time) -> String {
    jiff::Timestamp::from_millisecond(time).map_or(String::new(), |time| format!("{time:.3}"))
}
