//! Each step, with each of its options.

mod edits;
mod route;
mod signatures;
mod soap_version;
mod split;
mod validate;
mod xslt;
