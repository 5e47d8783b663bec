//! The command, run as a user runs it. One test binary, so that it links once.

mod answering;
mod asking;
mod conformance;
mod deals;
mod faults;
mod halo;
mod hook;
mod hosts;
mod judging;
mod ledgers;
mod level_proof;
mod manual;
mod mcp;
mod page;
mod payloads;
mod peers;
mod postgres;
mod recording;
mod routing;
mod servers;
mod serving;
mod stored;
mod support;
mod tour;
mod verdicts;
mod witnesses;
