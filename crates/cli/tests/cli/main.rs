//! The command, run as a user runs it. One test binary, so that it links once.

mod conformance;
mod ledgers;
mod peers;
mod recording;
mod support;
