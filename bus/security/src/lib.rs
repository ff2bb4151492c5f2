//! Keys and certificates, TLS, who a caller is, the credentials that the bus shows, and WS-Security.

mod cache;
pub mod callers;
pub mod credentials;
pub mod keys;
mod remote;
pub mod tls;
pub mod wss;
