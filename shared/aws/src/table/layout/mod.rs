//! How each record is laid out as an item, in format 2, and how format 1's items are read.

pub mod event;
pub mod index;
#[cfg(test)]
mod released;
pub mod resource;
mod whole;
