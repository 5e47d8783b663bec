//! `promise`.

use std::path::PathBuf;

use clap::Args;
use hindlog_verify::text::subject;
use serde_json::json;

use crate::destination::Destination;
use crate::failure::usage;
use crate::subjects::Subjects;
use crate::{Context, Exit, Outcome};

/// Sign a retention commitment: a promise that a record, a range or an exchange stays answerable until a time
///
/// It is sealed, cannot be taken back, and travels with every answer for exactly that subject. It grants nothing.
#[derive(Args)]
#[command(after_help = "Example:\n  hindlog promise --range 1..500 --until 2030-01-01T00:00:00Z -o promise.json")]
#[command(mut_arg("correlation", |flag| flag.hide(true)))]
pub struct Promise {
    /// The last instant at which it binds: RFC 3339, a day, or 30m, 12h or 7d from now
    #[arg(long, value_name = "TIME")]
    until: hindlog::Moment,
    /// Also write the signed commitment to this file
    #[arg(long, short, value_name = "FILE")]
    output: Option<PathBuf>,
    #[command(flatten)]
    subjects: Subjects,
}

impl Promise {
    pub fn run(self, context: &mut Context) -> Outcome {
        let output = self.output.map(Destination::new).transpose()?;
        let node = context.node()?;
        let [promised] = &*self.subjects.read(Some(&node))? else {
            return Err(usage("name one subject: --record, --range or --exchange"));
        };
        let (sealed, commitment) = node.promise(promised, self.until.looking_ahead(node.now()))?;
        if let Some(file) = output {
            file.write(commitment.members().to_string().as_bytes())?;
        }
        let members = hindlog_wire::json::Value::from(commitment.members().clone());
        context.results().result(&json!({ "id": sealed.id, "seq": sealed.seq, "commitment": members }), |out, _| {
            let until = commitment.promise().until;
            out.line(format_args!("Promised {} until {until} (record {:.12})", subject(promised), sealed.id));
        });
        Ok(Exit::Done)
    }
}
