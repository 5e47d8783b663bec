//! `list`.

use clap::Args;
use hindlog_wire::Digest;
use serde_json::json;

use crate::output::message;
use crate::selection::SelectionFlags;
use crate::{Context, Exit, Outcome};
use hindlog::{ListFilter, Listed, Origin};

/// List the newest records, oldest first
#[derive(Args)]
#[command(after_help = "Examples:
  hindlog list --peer provider-a --limit 5
  hindlog list --label customer=acme --status failed --since 7d")]
pub struct List {
    /// How many records
    #[arg(long, short = 'n', value_name = "N", default_value_t = 100)]
    limit: usize,
    /// List every record
    #[arg(long, conflicts_with = "limit")]
    all: bool,
    /// Only records before this position
    #[arg(long, value_name = "SEQ")]
    before: Option<u64>,
    /// Only records of this type, such as `action`, or `imported`
    #[arg(long = "type", value_name = "TYPE")]
    record_type: Option<String>,
    #[command(flatten)]
    selection: SelectionFlags,
}

impl List {
    pub fn run(self, context: &mut Context) -> Outcome {
        let filter =
            ListFilter { before: self.before, record_type: self.record_type, selection: self.selection.selection()? };
        let limit = if self.all { usize::MAX } else { self.limit };
        let mut records = context.node()?.list(&filter, limit.saturating_add(1))?;
        let next_before = (records.len() > limit).then(|| records.remove(0).seq + 1);
        context.out.result(&json!({ "records": records, "more_before": next_before }), |out, _| {
            if records.is_empty() && next_before.is_none() && !filter.selection.is_everything() {
                return message("no record meets the selection");
            }
            let row = |r: &Listed| {
                let peer = r.facets.peer.clone().unwrap_or_default();
                let status = r.facets.status.map(|status| status.to_string()).unwrap_or_default();
                let labels =
                    Vec::from_iter(r.facets.labels.iter().map(|(key, value)| format!("{key}={value}"))).join(" ");
                [
                    r.seq.to_string(),
                    format!("{:.12}", r.id),
                    r.time.to_string(),
                    kind(r),
                    action(r),
                    peer,
                    status,
                    labels,
                ]
            };
            if records.iter().any(|r| r.facets.status.is_some() || !r.facets.labels.is_empty()) {
                out.table(["SEQ", "ID", "TIME", "TYPE", "ACTION", "PEER", "STATUS", "LABELS"], records.iter().map(row));
            } else {
                let rows = records.iter().map(row).map(|[rest @ .., _, _]| rest);
                out.table(["SEQ", "ID", "TIME", "TYPE", "ACTION", "PEER"], rows);
            }
            out.flush();
            if let Some(before) = next_before {
                message(format_args!("there are earlier ones; see them with --before {before}, or --all"));
            }
        });
        Ok(Exit::Done)
    }
}

/// A digest at the end of an action's id is cut as ids are, so that the table fits a screen.
fn action(record: &Listed) -> String {
    let cut = |(name, end): (&str, &str)| Some(format!("{name}/{:.12}", end.parse::<Digest>().ok()?));
    record.action_id.rsplit_once('/').and_then(cut).unwrap_or_else(|| record.action_id.clone())
}

/// Returns the record's type as `list` and `show` print it.
pub fn kind(record: &Listed) -> String {
    record.record_type.clone().filter(|_| record.origin == Origin::Own).unwrap_or_else(|| ListFilter::IMPORTED.into())
}
