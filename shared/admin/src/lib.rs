//! What an operator can see and do. It knows no terminal: `inbox` is a thin face on it.
//!
//! An action is first chosen or planned, which only reads, and then applied. Every action that
//! changes work leaves the operator's name on it, and is safe to interrupt and run again.

pub mod discard;
pub mod history;
pub mod old;
pub mod operator;
pub mod overview;
pub mod pause;
pub mod replay;
pub mod resend;
pub mod selection;

pub use operator::{Operator, Refused};
