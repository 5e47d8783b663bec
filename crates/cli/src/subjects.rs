//! The flags that name records, shared by the commands that ask for them, grant them and promise to keep them.

use std::str::FromStr;

use anyhow::Result;
use clap::Args;
use hindlog_evidence_request::Subject;
use hindlog_wire::Digest;
use hindlog_wire::json::MAX_SAFE_INTEGER;

use crate::failure::usage;
use hindlog::{Node, OpaqueKey};

#[derive(Args)]
#[command(next_help_heading = "Subjects")]
pub struct Subjects {
    /// One record, by its id
    #[arg(long, value_name = "ID")]
    record: Vec<String>,
    /// The lines at these positions, both included, counted from 1 as `list` does
    #[arg(long, value_name = "FIRST..LAST")]
    range: Vec<Positions>,
    /// The records that carry this key; see `record --correlation`
    #[arg(long, value_name = "KEY")]
    correlation: Vec<OpaqueKey>,
    /// The records that cite this record of the requester's; see `record --cites`
    #[arg(long, value_name = "ID")]
    exchange: Vec<String>,
}

#[derive(Clone, Copy)]
struct Positions(u64, u64);

impl FromStr for Positions {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let (first, last) = text.split_once("..").unwrap_or((text, text));
        match (first.trim().parse(), last.trim().parse()) {
            (Ok(first @ 1..), Ok(last)) if first <= last && last <= MAX_SAFE_INTEGER.unsigned_abs() => {
                Ok(Self(first, last))
            }
            _ => Err("a range is two positions from 1, the lower first, as in 1..20"),
        }
    }
}

impl Subjects {
    /// Returns the subjects that the flags name. A prefix of an id is enough only for a record that `holder` has.
    pub fn read(self, holder: Option<&Node>) -> Result<Vec<Subject>> {
        let record = |id: &String| holder.map_or_else(|| whole_id(id), |node| Ok(node.whole_id(&id.parse()?)?));
        let records = self.record.iter().map(|id| record(id).map(Subject::Record));
        let exchanges = self.exchange.iter().map(|id| whole_id(id).map(Subject::Exchange));
        let ranges = self.range.iter().map(|Positions(first, last)| Subject::Range(first - 1, last - 1));
        let correlations = self.correlation.iter().map(|key| Subject::Correlation(key.to_string()));
        records.chain(exchanges).chain(ranges.chain(correlations).map(Ok)).collect()
    }
}

/// Parses a whole id as a user types it.
pub fn whole_id(id: &str) -> Result<Digest> {
    let short = |_| usage(format!("{id:?} is not a whole id, which has 64 hex digits"));
    id.trim().to_ascii_lowercase().parse().map_err(short)
}
