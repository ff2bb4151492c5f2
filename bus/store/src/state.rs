/// Where a message stands. The numbers are stored, and the SQL names them.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum State {
    /// To be claimed by a worker.
    Ready = 0,
    /// Ready once its time has come.
    Delayed = 1,
    /// Behind an earlier message of its key.
    Blocked = 2,
    /// Its sequence number came before a lower one.
    Early = 3,
    /// To be sent by the call that brought it, not by a worker.
    Reserved = 4,
    Sending = 5,
    Dead = 6,
    Expired = 7,
    InDoubt = 8,
    Delivered = 9,
    /// Given up: by an operator, for a correction, or because its caller was told that it was not sent.
    Dropped = 10,
}

impl State {
    pub const ALL: [Self; 11] = [
        Self::Ready,
        Self::Delayed,
        Self::Blocked,
        Self::Early,
        Self::Reserved,
        Self::Sending,
        Self::Dead,
        Self::Expired,
        Self::InDoubt,
        Self::Delivered,
        Self::Dropped,
    ];

    /// The name that operators see.
    pub fn name(self) -> &'static str {
        match self {
            Self::Ready | Self::Delayed | Self::Blocked | Self::Early | Self::Reserved => "pending",
            Self::Sending => "sending",
            Self::Dead => "dead",
            Self::Expired => "expired",
            Self::InDoubt => "in-doubt",
            Self::Delivered => "delivered",
            Self::Dropped => "dropped",
        }
    }

    pub fn is_pending(self) -> bool {
        self < Self::Sending
    }

    /// The bus is still working on it.
    pub fn is_open(self) -> bool {
        self <= Self::Sending
    }

    /// Nothing more is to be done, by the bus or by an operator.
    pub fn is_resolved(self) -> bool {
        self >= Self::Delivered
    }

    pub(crate) fn from_number(number: i64) -> Result<Self, crate::Error> {
        let known = usize::try_from(number).ok().and_then(|index| Self::ALL.get(index));
        known.copied().ok_or_else(|| crate::Error::new(format!("the store holds an unknown state, {number}")))
    }
}
