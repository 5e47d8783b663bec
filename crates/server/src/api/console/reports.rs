//! HALO reports for the console. A report takes longer as its trace grows, so that of a long trace is made in the
//! background, and the last one is shown meanwhile. A report holds ids and numbers, and nothing that can be erased.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::thread;
use std::time::Instant;

use hindlog::halo_analysis::Report;
use hindlog::{HaloAgent, Node};
use hindlog_page::console::AgentRow;

use crate::cached::pause_after;

/// The most events that are analysed while one request waits.
const EVENTS_PER_REQUEST: u64 = 50_000;
const MOST_KEPT: usize = 1000;

#[derive(Default)]
pub(super) struct Reports(Mutex<State>);

#[derive(Default)]
struct State {
    /// Each agent's last report, or why it could not be made.
    kept: HashMap<String, Result<Arc<Report>, String>>,
    is_working: bool,
    /// When the next round may begin, so that an open console takes only a small share of the machine.
    next_round: Option<Instant>,
}

impl Reports {
    pub fn rows(self: &Arc<Self>, node: &Node, agents: Vec<HaloAgent>) -> Vec<AgentRow> {
        let mut budget = EVENTS_PER_REQUEST;
        let mut rows = Vec::new();
        let mut long = Vec::new();
        for HaloAgent { name, events } in agents {
            let report = if events <= budget {
                budget -= events;
                Some(analyse(node, &name))
            } else {
                long.push(name.clone());
                self.state().kept.get(&name).cloned()
            };
            rows.push(AgentRow { name, events, report });
        }
        self.refresh(node, long);
        rows
    }

    fn refresh(self: &Arc<Self>, node: &Node, mut agents: Vec<String>) {
        let mut state = self.state();
        if state.next_round.is_some_and(|next| Instant::now() < next) {
            agents.retain(|agent| !state.kept.contains_key(agent));
        }
        if state.is_working || agents.is_empty() {
            return;
        }
        if state.kept.len() > MOST_KEPT {
            state.kept.clear();
        }
        state.is_working = true;
        let reports = Arc::clone(self);
        let node = node.clone();
        thread::spawn(move || {
            let start = Instant::now();
            for agent in agents {
                let report = analyse(&node, &agent);
                reports.state().kept.insert(agent, report);
            }
            let mut state = reports.state();
            state.is_working = false;
            state.next_round = Some(Instant::now() + pause_after(start));
        });
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

fn analyse(node: &Node, agent: &str) -> Result<Arc<Report>, String> {
    node.views().report(agent).map(Arc::new).map_err(|error| error.to_string())
}
