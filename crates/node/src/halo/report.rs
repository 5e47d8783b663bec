//! The request for one agent's report.

use hindlog_halo_analysis::Report;
use schemars::JsonSchema;
use serde::Deserialize;

use super::{Halo, HaloSource};
use crate::{Moment, Result};

/// Which events a report is about. The descriptions are addressed to the agent that asks.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
pub struct ReportRequest {
    /// Keep earlier events as context
    pub context: Option<bool>,
    /// Only this session
    #[serde(default)]
    pub session: String,
    /// Whose events; leave it out for your own
    #[serde(default)]
    pub agent: String,
    /// Only from this time on: 2026-11-01T07:15:00Z, 2026-11-01, or 30m, 12h or 7d ago
    pub since: Option<Moment>,
    /// Only before this time
    pub until: Option<Moment>,
}

impl Halo<'_> {
    /// Analyses an agent's events. An agent without events gets a report that has no level.
    pub fn report(self, request: &ReportRequest) -> Result<Report> {
        let unix = |moment: Option<Moment>| moment.map(|moment| moment.unix(self.node.now()));
        let scope = HaloSource::from(self.node.clone())
            .session_scope(&request.agent, &request.session)?
            .window(unix(request.since), unix(request.until))
            .with_context(request.context == Some(true));
        Ok(self.trace(&request.agent)?.analyse(&scope).report(&request.agent))
    }
}
