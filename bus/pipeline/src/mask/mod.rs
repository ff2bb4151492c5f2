//! Keeping credentials and configured fields out of everything that operators see.
//!
//! A value is masked where a mask finds it. It is also learnt, and then masked wherever else it shows up: under the name
//! that a stylesheet gave it, in a header, or in the words of a fault.

mod credentials;
mod embedded;
mod names;
mod places;
mod readings;
mod restore;
mod secrets;
mod veil;

pub(crate) use credentials::learn_from_headers;
pub use credentials::{blocks_with_credentials, header_credentials};
pub(crate) use names::{Zone, is_named};
pub use secrets::Secrets;
pub use veil::{Attachment, Shown, Veil};

use crate::{Expression, Message};

pub const MASK: &str = "********";

/// The configuration's `mask`. Credentials are masked even without one.
#[derive(Debug, Default)]
pub struct Masks(pub Vec<Expression>);

impl Masks {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Whether they can choose differently in two messages with the same body.
    pub(crate) fn look_beyond_body(&self) -> bool {
        self.0.iter().any(|mask| mask.xpath().variables().next().is_some() || mask.source().contains("header"))
    }

    /// Adds the values that are to be masked in a message to `secrets`.
    pub fn learn(&self, message: &Message, secrets: &Secrets) {
        Self::learn_from_head(message, secrets);
        self.learn_from_body(message, secrets);
    }

    pub(crate) fn learn_from_head(message: &Message, secrets: &Secrets) {
        learn_from_headers(&message.headers, secrets);
        credentials::learn_from_query(message.context.query.as_deref().unwrap_or(""), secrets);
    }

    pub(crate) fn learn_from_body(&self, message: &Message, secrets: &Secrets) {
        let Ok(envelope) = message.envelope() else { return };
        let chosen = places::Chosen::new(self, message);
        for (place, why) in chosen.places(envelope.document(), false) {
            match why {
                places::Why::Configured => secrets.add(&place.text()),
                places::Why::Credential => credentials::learn(&place.text(), secrets),
                places::Why::Not => {}
            }
        }
    }
}
