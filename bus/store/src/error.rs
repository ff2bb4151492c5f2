/// A command or a query did not succeed.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{cause}")]
pub struct Error {
    pub cause: String,
    /// The commit may have happened all the same. If not, nothing was changed.
    pub uncertain: bool,
}

impl Error {
    pub(crate) fn new(cause: impl ToString) -> Self {
        Self { cause: cause.to_string(), uncertain: false }
    }
}

/// Why a store is not used. In each case it is left as it was.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum OpenError {
    #[error("another bus is using it; stop that bus, or give this one another `store`")]
    Held,
    #[error(
        "a newer wsmb wrote it (format {found}; this one reads up to {known}); it is untouched, run the newer wsmb"
    )]
    Newer { found: i64, known: i64 },
    #[error(
        "an older wsmb is running on it, and would not understand format {known}; stop all nodes, then start this one"
    )]
    InUse { known: i64 },
    #[error("it is damaged ({0}); it is untouched, so restore it from a backup, or move it away to start empty")]
    Damaged(String),
    #[error(transparent)]
    Unavailable(#[from] Error),
}
