//! The [`Views`](crate::Views) of verdicts, blocks and peers.

mod choices;
mod peers;
mod verdicts;
