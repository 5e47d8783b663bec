//! `list`.

use std::time::Duration;

use clap::Args;
use hindlog_wire::Digest;

use crate::output::{Output, message};
use crate::selection::SelectionFlags;
use crate::{Context, Exit, Outcome};
use hindlog::{Error, Invalid, ListRequest, Listed, Node, RecordPage};

const FOLLOW_PAUSE: Duration = Duration::from_millis(200);
const FOLLOW_PAGE: usize = 1000;

/// List the newest records, oldest first
#[derive(Args)]
#[command(after_help = "Examples:
  hindlog list --peer provider-a --limit 5
  hindlog list --label customer=acme --status failed --since 7d
  hindlog --json list --follow --status failed")]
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
    /// Then keep printing records as they are sealed; with --json, one record a line
    #[arg(long, short = 'f', conflicts_with_all = ["before", "until"])]
    follow: bool,
    /// Only records of this type, such as `action`, or `imported`
    #[arg(long = "type", value_name = "TYPE")]
    record_type: Option<String>,
    #[command(flatten)]
    selection: SelectionFlags,
}

impl List {
    pub fn run(self, context: &mut Context) -> Outcome {
        let limit = Some(if self.all { usize::MAX } else { self.limit });
        let selection = self.selection.selection()?;
        let is_narrowed = !selection.is_everything();
        let request = ListRequest { limit, before: self.before, after: None, record_type: self.record_type, selection };
        let node = context.node()?;
        if self.follow {
            return follow(&node, request, &mut context.out);
        }
        context.out.result(&node.list_page(request)?, |out, page| {
            if page.records.is_empty() && page.more_before.is_none() && is_narrowed {
                return message("no record meets the selection");
            }
            let rows = page.records.iter().map(row);
            if page.records.iter().any(|r| r.facets.status.is_some() || !r.facets.labels.is_empty()) {
                out.table(HEADINGS, rows);
            } else {
                let [headings @ .., _, _] = HEADINGS;
                out.table(headings, rows.map(|[rest @ .., _, _]| rest));
            }
            out.flush();
            if let Some(before) = page.more_before {
                message(format_args!("there are earlier ones; see them with --before {before}, or --all"));
            }
        });
        Ok(Exit::Done)
    }
}

/// Prints the newest records and then each later one, until nobody reads them.
fn follow(node: &Node, request: ListRequest, out: &mut Output) -> Outcome {
    let list = |request| match node.list_page(request) {
        // The peer's first record may be the one that is being waited for.
        Err(Error::Invalid(Invalid::PeerNeverSeen(_))) => Ok(RecordPage { records: Vec::new(), more_before: None }),
        page => page,
    };
    if let Some(peer) = &request.selection.peer
        && !node.has_seen_peer(peer)?
    {
        message(format_args!("{} yet", Invalid::PeerNeverSeen(peer.to_string())));
    }
    let mut page = list(request.clone())?;
    // With a limit of 0, the page is empty and still says where the log ends.
    let mut after = page.more_before.map_or(0, |before| before - 1);
    let mut headings = HEADINGS;
    loop {
        if out.json {
            page.records.iter().for_each(|record| out.json_line(record));
        } else {
            out.table(std::mem::take(&mut headings), page.records.iter().map(row));
        }
        out.flush();
        if out.is_closed() {
            return Ok(Exit::Done);
        }
        match page.records.last() {
            Some(last) => after = last.seq,
            None => std::thread::sleep(FOLLOW_PAUSE),
        }
        page = list(ListRequest { limit: Some(FOLLOW_PAGE), after: Some(after), ..request.clone() })?;
    }
}

const HEADINGS: [&str; 8] = ["SEQ", "ID", "TIME", "TYPE", "ACTION", "PEER", "STATUS", "LABELS"];

fn row(record: &Listed) -> [String; 8] {
    let Listed { seq, id, time, facets, .. } = record;
    let peer = facets.peer.clone().unwrap_or_default();
    let status = facets.status.map(|status| status.to_string()).unwrap_or_default();
    let labels = Vec::from_iter(facets.labels.iter().map(|(key, value)| format!("{key}={value}"))).join(" ");
    [seq.to_string(), format!("{id:.12}"), time.to_string(), record.kind().into(), action(record), peer, status, labels]
}

/// A digest at the end of an action's id is cut as ids are, so that the table fits a screen.
fn action(record: &Listed) -> String {
    let cut = |(name, end): (&str, &str)| Some(format!("{name}/{:.12}", end.parse::<Digest>().ok()?));
    record.action_id.rsplit_once('/').and_then(cut).unwrap_or_else(|| record.action_id.clone())
}
