//! What every command is given: the global options, and where to print.

use std::io;
use std::path::PathBuf;

use hindlog_wire::Timestamp;
use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle};

use crate::output::Output;
use hindlog::{Clock, InPlace, Location, Node, Open, Progress, Result};

pub struct Context {
    store: Option<PathBuf>,
    fixed_time: Option<Timestamp>,
    /// Draws only on a terminal, and only once there is progress to show.
    bar: ProgressBar,
    pub out: Output,
}

impl Context {
    pub fn new(store: Option<PathBuf>, fixed_time: Option<Timestamp>, out: Output) -> Self {
        Self { store, fixed_time, bar: ProgressBar::with_draw_target(None, ProgressDrawTarget::stderr()), out }
    }

    /// The time, for a command that may have no store.
    pub fn now(&self) -> Timestamp {
        self.clock().now()
    }

    pub fn location(&self) -> Result<Location> {
        Location::find(self.store.clone())
    }

    /// Opens the store that the options name.
    pub fn node(&self) -> Result<Node> {
        self.open(&self.location()?, InPlace::default())
    }

    /// Like [`Context::node`], for a command that is meant to change a backup.
    pub fn node_even_if_backup(&self) -> Result<Node> {
        self.open(&self.location()?, InPlace::Always)
    }

    /// Like [`Context::node`], but a store of an earlier format stays as it is.
    pub fn node_without_upgrade(&self) -> Result<Node> {
        self.open(&self.location()?, InPlace::Never)
    }

    /// Opens the store if there is one, for a command that also works without. A store that
    /// `--store` or `$HINDLOG_STORE` names must exist.
    pub fn node_if_any(&self) -> Result<Option<Node>> {
        let is_named = self.store.is_some() || std::env::var_os("HINDLOG_STORE").is_some_and(|path| !path.is_empty());
        let location = self.location().ok().filter(|location| is_named || Location::is_store(&location.store));
        location.map(|location| self.open(&location, InPlace::default())).transpose()
    }

    fn open(&self, location: &Location, upgrade: InPlace) -> Result<Node> {
        let node = Node::open_with(location, Open { upgrade, progress: self.progress() })?;
        if !self.bar.message().is_empty() {
            self.bar.finish_and_clear();
            self.bar.reset();
        }
        Ok(node.with_clock(self.clock()))
    }

    /// The machine's clock, or a clock that has stopped at the time that `--now` gave.
    pub fn clock(&self) -> impl Clock + use<> {
        self.fixed_time
    }

    pub fn progress(&self) -> Progress {
        let bar = self.bar.clone();
        Progress::new(move |step, done, total| {
            if bar.message() != step {
                let template =
                    if total.is_some() { "{msg} {bar:30} {human_pos}/{human_len}" } else { "{msg} {human_pos}" };
                bar.set_style(ProgressStyle::with_template(template).unwrap_or_else(|_| ProgressStyle::default_bar()));
                bar.set_length(total.unwrap_or(0));
                bar.set_message(step);
            }
            bar.set_position(done);
        })
    }

    /// Clears any progress bar, and returns the output.
    pub fn results(&mut self) -> &mut Output {
        self.bar.finish_and_clear();
        &mut self.out
    }

    pub fn finish(self) -> io::Result<()> {
        self.bar.finish_and_clear();
        self.out.finish()
    }
}
