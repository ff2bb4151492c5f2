//! The ways in which SOAP intermediaries are known to break real traffic.

mod action;
mod addresses;
mod attachments;
mod charset;
mod connections;
mod contracts;
mod framing;
mod memory;
mod ntlm;
mod replies;
mod reserialisation;
