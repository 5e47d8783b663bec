//! The command, run as a user runs it. One test binary, so that it links once.

mod answering;
mod conformance;
mod faults;
mod halo;
mod judging;
mod ledgers;
mod manual;
mod peers;
mod postgres;
mod recording;
mod routing;
mod support;
mod tour;
mod verdicts;
