//! The loop as a Mermaid flowchart.

use super::markdown::{counted, observation};
use crate::text::joined;
use crate::{Cell, Channel, Report, Step};

impl Report {
    /// Renders the three modules and the five steps as a Mermaid flowchart, without a code fence. An observed channel
    /// has a solid arrow, and any other a dotted one. The arrows between steps are solid only if there is a connected
    /// chain. The output holds no user text.
    pub fn mermaid(&self) -> String {
        let arrow = |observed| if observed { "-->" } else { "-.->" };
        let title = self.level.map_or("no events".into(), |level| format!("{level} {}", level.name()));
        let mut lines = vec![format!("subgraph modules[\"Loop: {title}\"]")];
        lines.extend(["Sensing", "Memory", "Action"].map(|module| format!("  {}([{module}])", &module[..1])));
        lines.extend(Channel::ALL.map(|channel| {
            let [from, to] = channel.ends();
            let finding = self.finding(channel);
            let text = if finding.observed { counted(finding.count, "link") } else { observation(false).into() };
            format!("  {from} {}|\"{text}\"| {to}", arrow(finding.observed))
        }));
        lines.push("end".into());

        let has_chain = self.finding(Cell::Chain).observed;
        lines.push(format!("subgraph steps[\"Self-evolution: connected chain {}\"]", observation(has_chain)));
        lines.extend(Step::ALL.map(|step| {
            let node = Cell::from(step).key();
            let finding = self.finding(step);
            let text = if finding.observed { finding.count.to_string() } else { observation(false).into() };
            format!("  {node}[\"{step}: {text}\"]")
        }));
        let nodes = Step::ALL.map(|step| Cell::from(step).key());
        lines.extend([format!("  {}", nodes.join(&format!(" {} ", arrow(has_chain)))), "end".into()]);
        format!("flowchart LR\n  {}\n", joined(lines, "\n  "))
    }
}
