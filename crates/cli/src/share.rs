//! `share` and `verifier`.

use std::path::{Path, PathBuf};

use clap::Args;
use hindlog::input::{self, Documents, InputFault, MAX_FILE_BYTES};
use hindlog::{IdPrefix, Reveal, Revealed, ShareRequest, Shared, SuppliedPayloads};
use hindlog_verify::text::count;

use crate::destination::Destination;
use crate::output::{Output, joined, message};
use crate::selection::SelectionFlags;
use crate::{Context, Exit, Outcome};

/// Write one file that proves chosen records to someone else; this is sealed
///
/// The file is an Evidence Bundle of at most 10,000 records and 64 MiB. If its name ends in .html, the bundle is inside
/// a page that checks it in the reader's browser. Each action shows its name, model, status, time, position,
/// correlation key and the id that it cites. Its payloads and its peer stay concealed unless --reveal names them.
#[derive(Args)]
#[command(
    after_help = "Examples:\n  hindlog share --peer provider-a --since 2027-03-01 --until 2027-04-01 --reveal input,peer -o march.html\n  hindlog share $block --reveal peer -o block.json"
)]
pub struct Share {
    /// Records to share, besides those selected. A block brings its verdicts and the records that they judged
    #[arg(value_name = "ID")]
    ids: Vec<IdPrefix>,
    /// What to reveal: any of input, output and peer, joined by commas [default: nothing]
    #[arg(long, value_name = "WHAT", value_delimiter = ',')]
    reveal: Vec<Reveal>,
    /// Payloads that were not kept, as JSON Lines with `record` or `request`, and `input` or `output`
    #[arg(long, value_name = "FILE")]
    payloads: Option<PathBuf>,
    /// The file to write
    #[arg(long, short, value_name = "FILE", required_unless_present = "dry_run")]
    output: Option<PathBuf>,
    /// Only say what would be revealed
    #[arg(long)]
    dry_run: bool,
    #[command(flatten)]
    selection: SelectionFlags,
}

impl Share {
    pub fn run(self, context: &mut Context) -> Outcome {
        let other = [("--payloads", self.payloads.as_deref())];
        let file = self.output.map(|file| Destination::new(file)?.apart_from(other)).transpose()?;
        let request = ShareRequest {
            ids: self.ids,
            selection: self.selection.selection()?,
            reveal: self.reveal.into_iter().collect(),
            payloads: self.payloads.as_deref().map(read_payloads).transpose()?.unwrap_or_default(),
            format: file.as_ref().map(Destination::format).unwrap_or_default(),
        };
        let node = context.node()?;
        let pending = node.prepare_share(request)?;
        let out = &mut context.out;
        warn_of_gaps(pending.revealed());
        let Some(file) = file.filter(|_| !self.dry_run) else {
            out.result(pending.revealed(), |out, revealed| announce(out, "Would share", revealed));
            return Ok(Exit::Done);
        };
        if !out.json {
            announce(out, "Sharing", pending.revealed());
            out.flush();
        }
        let shared = pending.release()?;
        file.write(&shared.bytes).inspect_err(|_| {
            message(format_args!("the disclosure is sealed as {:.12}, but its file is not whole", shared.record.id));
        })?;
        out.result(&shared, |out, shared| conclude(out, shared, &file));
        Ok(Exit::Done)
    }
}

/// Reads payloads as `record` reads them, so that the same text gives the same commitment.
fn read_payloads(path: &Path) -> hindlog::Result<Vec<SuppliedPayloads>> {
    let mut supplied = Vec::new();
    let mut bytes = 0;
    for line in Documents::new(input::open(path)?) {
        let line = line?;
        bytes += line.bytes.len();
        if bytes > MAX_FILE_BYTES {
            return Err(InputFault::TooLong(MAX_FILE_BYTES).at(input::name(path)).into());
        }
        supplied.push(SuppliedPayloads::from_json(line.parse_captured()?).map_err(|error| error.at(&line.place))?);
    }
    Ok(supplied)
}

fn announce(out: &mut Output, verb: &str, revealed: &Revealed) {
    let mut parts = Vec::new();
    for (number, noun) in [(revealed.inputs, "input"), (revealed.outputs, "output")] {
        parts.extend((number > 0).then(|| count(number, noun)));
    }
    if !revealed.peers.is_empty() {
        parts.push(format!("{} ({})", count(revealed.peers.len(), "peer"), joined(&revealed.peers)));
    }
    if revealed.verdicts > 0 {
        parts.push(format!("{} (by {})", count(revealed.verdicts, "verdict"), joined(&revealed.referees)));
    }
    let records = count(revealed.records, "record");
    out.line(format_args!(
        "{verb} {records}: actions, models, statuses, times, positions, correlation keys, cited ids and the log's size"
    ));
    if revealed.other_records > 0 {
        let others = count(revealed.other_records, "record");
        out.line(format_args!(
            "Including {others} other than this node's actions, with all that `export` shows of each"
        ));
    }
    if parts.is_empty() {
        out.line("Revealing no input, output or peer");
    } else {
        out.line(format_args!("Revealing {}", parts.join(", ")));
    }
}

fn warn_of_gaps(revealed: &Revealed) {
    if revealed.payloads_unavailable > 0 {
        let payloads = count(revealed.payloads_unavailable, "payload");
        message(format_args!(
            "withholding {payloads} that the store does not hold; --payloads supplies any that were neither erased nor expired"
        ));
    }
    if revealed.period_has_pruned {
        message("records of this period were pruned, so the selection may lack some; share those from a backup");
    }
    if revealed.choices_unopened > 0 {
        message(
            "without --reveal peer, the recipient cannot tell whom a block concerns, or on which verdicts it rests",
        );
    }
}

fn conclude(out: &mut Output, shared: &Shared, file: &Destination) {
    out.line(format_args!("Wrote {file} (record {:.12})", shared.record.id));
    out.line(format_args!("The bundle's digest is {}", shared.bundle_digest));
    for witness in &shared.witnesses {
        out.line(format_args!("It carries the receipt of {witness}"));
    }
    for key in &shared.keys {
        out.line(format_args!("Tell the recipient this key by another way: {key}"));
    }
}

/// Write the page that checks any file of evidence in a browser, with no evidence in it
///
/// A shared page runs its sender's code. This page is an independent copy: drop the shared file on it.
#[derive(Args)]
#[command(after_help = "Example:\n  hindlog verifier -o verifier.html")]
pub struct Verifier {
    /// The file to write
    #[arg(long, short, value_name = "FILE")]
    output: PathBuf,
}

impl Verifier {
    pub fn run(self, context: &mut Context) -> Outcome {
        let file = Destination::new(self.output)?;
        file.write_public(hindlog_page::checking::verifier().as_bytes())?;
        context.out.result(&serde_json::json!({ "file": file.to_string() }), |out, _| {
            out.line(format_args!("Wrote {file}; open it in a browser, and drop a file on it"));
        });
        Ok(Exit::Done)
    }
}
