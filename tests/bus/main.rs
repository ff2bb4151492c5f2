//! The bus as its users meet it: the real binary, between a client and a back end.

mod lifecycle;
mod support;
