//! What the `aggregate` step asks of the reliability layer.

use std::time::Duration;

use crate::Expression;

/// The step's options, compiled and with their defaults.
pub struct Collecting {
    pub key: Option<Expression>,
    pub count: Option<Expression>,
    pub until: Option<Expression>,
    pub timeout: Duration,
    /// An aggregate that is not complete in time becomes a dead letter.
    pub holds_back: bool,
    pub merge: Option<Expression>,
    pub most_bytes: usize,
}
