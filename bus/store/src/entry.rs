//! A message's row: one part of a request, for one destination.

use std::sync::Arc;

use crate::sql::Row;
use crate::{Error, State, Time};

/// Messages wait per service and destination, and apart for an operation that has settings of its own.
#[derive(Debug, Clone, Default, PartialEq, Eq, Hash)]
pub struct QueueName {
    pub service: Arc<str>,
    /// Empty for the service's own settings.
    pub operation: Arc<str>,
    /// A stable id, to be resolved in the configuration of the day.
    pub destination: Arc<str>,
}

impl QueueName {
    pub(crate) fn read(row: &mut Row<'_>) -> Result<Self, Error> {
        let mut text = || row.get::<String>().map(Arc::from);
        Ok(Self { service: text()?, operation: text()?, destination: text()? })
    }
}

macro_rules! entry {
    (
        fixed { $($(#[$fixed_doc:meta])* $fixed_vis:vis $fixed:ident: $fixed_type:ty,)* }
        changing { $($(#[$doc:meta])* $vis:vis $field:ident: $type:ty,)* }
    ) => {
        #[derive(Debug, Clone, PartialEq, Eq)]
        pub struct Entry {
            /// Unique in the store, and ascending in commit order.
            pub id: i64,
            $($(#[$fixed_doc])* $fixed_vis $fixed: $fixed_type,)*
            $($(#[$doc])* $vis $field: $type,)*
        }

        impl Entry {
            pub(crate) const COLUMNS: &str =
                concat!("id" $(, ", ", stringify!($fixed))* $(, ", ", stringify!($field))*);
            pub(crate) const CHANGING: &[&str] = &[$(stringify!($field)),*];

            pub(crate) fn read(row: &mut Row<'_>) -> Result<Self, Error> {
                Ok(Self { id: row.get()?, $($fixed: row.get()?,)* $($field: row.get()?,)* })
            }

            /// In the order of `COLUMNS`.
            pub(crate) fn values(&self) -> Vec<crate::sql::Value<'_>> {
                vec![self.id.into() $(, self.$fixed.lend())* $(, self.$field.lend())*]
            }

            /// The id, then the columns in `CHANGING`.
            pub(crate) fn changing_values(&self) -> Vec<crate::sql::Value<'_>> {
                vec![self.id.into() $(, self.$field.lend())*]
            }
        }
    };
}

entry! {
    fixed {
        pub request: i64,
        /// Among the request's messages, from 0. A correction has the position of what it replaces.
        pub position: i64,
        pub queue: i64,
        /// The message's `$id`.
        pub name: String,
        pub operation: String,
        pub caller: String,
        pub accepted_at: Time,
        pub size: i64,
        pub priority: i64,
        pub replaces: Option<i64>,
        pub order_key: Option<String>,
        pub sequence: Option<i64>,
        pub(crate) lane: Option<i64>,
        pub(crate) route: Option<i64>,
        pub(crate) track: Option<i64>,
    }
    changing {
        pub state: State,
        pub changed_at: Time,
        /// It is not sent before this.
        pub due: Time,
        pub expires_at: Option<Time>,
        pub attempts: i64,
        /// The node that is to send it, or is sending it.
        pub(crate) owner: Option<i64>,
        /// Only the holder of this number can settle the attempt.
        pub(crate) fence: Option<i64>,
        /// Its place in its key's order, for good.
        pub(crate) turn: Option<i64>,
        /// Its place among the key's unfinished messages: 0 at the head, and none once it has left.
        pub(crate) place: Option<i64>,
        /// It is sent by the call that brought it.
        pub direct: bool,
        /// A back end may have seen it.
        pub reached: bool,
        /// It has had no effect, so a caller's resend may run it again.
        pub repeatable: bool,
        /// A short name for what the last attempt met, to group by.
        pub error: Option<String>,
        pub cause: Option<String>,
    }
}

impl Entry {
    /// Later messages of its key wait for it.
    pub fn is_head(&self) -> bool {
        self.place == Some(0)
    }
}

trait Lend {
    fn lend(&self) -> crate::sql::Value<'_>;
}

macro_rules! lend {
    ($($type:ty => |$it:ident| $value:expr,)*) => {
        $(impl Lend for $type {
            fn lend(&self) -> crate::sql::Value<'_> {
                let $it = self;
                $value.into()
            }
        })*
    };
}

lend! {
    i64 => |it| *it,
    bool => |it| *it,
    State => |it| *it,
    Option<i64> => |it| *it,
    String => |it| it,
    Option<String> => |it| it.as_ref(),
}
