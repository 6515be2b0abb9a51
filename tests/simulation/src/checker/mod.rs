//! Holds what it sees against the scenario and the promises, whose numbers begin its messages.
//!
//! It reads the product's records and calls none of its logic. It knows what the product cannot:
//! the true order of versions, and what each destination really got.

mod bounds;
mod calls;
mod deliveries;
mod ending;
mod ledger;
mod state;

pub use ledger::Checker;
