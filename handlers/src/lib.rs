//! The steps. Each file holds one step's options, their documentation and its behaviour.

pub mod flows;
pub mod mirror;
mod securing;
mod setup;

use schemars::JsonSchema;
use serde::Deserialize;
use wsmb_pipeline::Step;
use wsmb_pipeline::options::{List, Located, Problem, Short};

pub use detour::Switch;
pub use script::Metered;
pub use setup::{Contracts, NamedSteps, Setup, Site};

/// A step, ready to run.
pub type Built = Result<Box<dyn Step>, Problem>;

macro_rules! steps {
    ($($variant:ident $name:ident: $options:ty,)*) => {
        /// One entry in a list of steps.
        #[derive(Debug, Deserialize, JsonSchema)]
        #[serde(rename_all = "snake_case", deny_unknown_fields)]
        #[schemars(rename = "Step")]
        pub enum StepOptions<To> {
            $($variant($options),)*
            Detour(detour::Options<To>),
            /// Runs a named list from `steps`.
            Use(Located<String>),
        }

        impl<To> StepOptions<To> {
            /// The step or steps that this entry stands for.
            pub fn build(&self, site: &Site<'_>, setup: &mut dyn Setup<To>) -> Result<NamedSteps, Problem> {
                match self {
                    $(Self::$variant(options) => Ok(vec![(stringify!($name), $name::build(options, site, setup)?)]),)*
                    Self::Detour(options) => detour::build(options, site, setup),
                    Self::Use(name) => setup.named_steps(name, site),
                }
            }
        }
    };
}

mod aggregate;
mod cache;
mod claim_check;
mod decrypt;
mod detour;
mod encrypt;
mod enrich;
mod filter;
mod lookup;
mod remove;
mod respond;
mod route;
mod scatter;
mod script;
mod set;
mod sign;
mod soap_version;
mod split;
mod validate;
mod verify;
mod wire_tap;
mod xslt;

steps! {
    Validate validate: validate::Options,
    Xslt xslt: Short<xslt::Options>,
    Route route: List<route::Options<To>>,
    Split split: split::Options,
    Scatter scatter: scatter::Options<To>,
    Aggregate aggregate: aggregate::Options<To>,
    Enrich enrich: enrich::Options<To>,
    WireTap wire_tap: wire_tap::Options<To>,
    ClaimCheck claim_check: claim_check::Options,
    Set set: set::Options,
    Remove remove: Short<remove::Options>,
    Filter filter: Short<filter::Options>,
    Script script: Short<script::Options<To>>,
    Lookup lookup: lookup::Options,
    Respond respond: Short<respond::Options>,
    Cache cache: Short<cache::Options>,
    SoapVersion soap_version: soap_version::Options,
    Verify verify: verify::Options,
    Decrypt decrypt: decrypt::Options,
    Sign sign: sign::Options,
    Encrypt encrypt: encrypt::Options,
}
