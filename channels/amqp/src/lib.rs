//! SOAP over AMQP 0-9-1: the entrance that consumes a queue, and the `amqp://` and `amqps://` destination.

mod address;
mod broker;
mod consumer;
mod consumers;
mod delivery;
mod destination;
mod frames;
mod incoming;
mod names;
mod outgoing;
mod publisher;
mod replies;
mod session;
mod socket;

pub use address::Address;
pub use broker::{Broker, Brokers};
pub use consumer::AmqpEntrance;
pub use consumers::Consumers;
pub use destination::{AmqpDestination, Replier, Settings};
