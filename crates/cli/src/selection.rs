//! The flags by which a command selects records.

use clap::Args;
use hindlog::{ActionStatus, Label, Labels, Moment, Name, Selection};

/// A blank value is refused, so that a script's empty variable never widens a selection.
#[derive(Args)]
#[command(next_help_heading = "Selection")]
#[group(id = "selection")]
pub struct SelectionFlags {
    /// Actions that this peer served
    #[arg(long, value_name = "NAME", value_parser = Name::captured)]
    peer: Option<Name>,
    /// Actions of this name
    #[arg(long, value_name = "NAME", value_parser = Name::captured)]
    action: Option<Name>,
    /// Actions that this model served
    #[arg(long, value_parser = Name::captured)]
    model: Option<Name>,
    /// Actions that ended this way: ok, failed or denied
    #[arg(long)]
    status: Option<ActionStatus>,
    /// This agent's actions and HALO events
    #[arg(long, value_name = "NAME", value_parser = Name::captured)]
    agent: Option<Name>,
    /// The actions and HALO events of this session
    #[arg(long, value_name = "NAME", value_parser = Name::captured)]
    session: Option<Name>,
    /// Actions with this label; repeat to demand several
    #[arg(long = "label", value_name = "KEY=VALUE")]
    labels: Vec<Label>,
    /// Records that the store took at this time or later, such as 2027-01-04 or 7d
    #[arg(long, value_name = "TIME")]
    since: Option<Moment>,
    /// Records that the store took before this time
    #[arg(long, value_name = "TIME")]
    until: Option<Moment>,
}

impl SelectionFlags {
    pub fn selection(self) -> hindlog::Result<Selection> {
        let Self { peer, action, model, status, agent, session, labels, since, until } = self;
        Ok(Selection { peer, action, model, status, agent, session, labels: Labels::new(labels)?, since, until })
    }
}
