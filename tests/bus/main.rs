//! The bus as its users meet it: the real binary, between a client and a back end.

mod admission;
mod commands;
mod configuration;
mod console;
mod destinations;
mod docs;
mod examples;
mod field;
mod fixtures;
mod lifecycle;
mod observing;
mod refusals;
mod steps;
mod support;
mod tls;
