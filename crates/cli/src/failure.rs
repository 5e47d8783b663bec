//! Turns errors into messages and exit statuses, and adds the advice that names this command's flags.

use std::borrow::Cow;

use hindlog::input::InputFault;
use hindlog::verify::{Check, Demand, Missing};
use hindlog::{Error, Invalid, ProgramError, Refused, StoreError};
use hindlog_history::RuleError;
use hindlog_server::ServerError;

use crate::Exit;

/// A command line that parses, but asks for something that makes no sense.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct Usage(String);

/// Returns an error that ends the command with [`Exit::BadInput`].
pub fn usage(message: impl Into<String>) -> anyhow::Error {
    Usage(message.into()).into()
}

/// Returns the message and the exit status of a command that failed.
pub fn explain(error: &anyhow::Error) -> (String, Exit) {
    let (message, is_bad_input) = if let Some(error) = error.downcast_ref::<Error>() {
        (advised(error), error.is_bad_input())
    } else if let Some(ServerError::Node(error)) = error.downcast_ref() {
        (advised(error), error.is_bad_input())
    } else if let Some(error) = error.downcast_ref::<ServerError>() {
        (format!("{error}{}", for_server(error)), error.is_bad_input())
    } else if let Some(error) = error.downcast_ref::<hindlog::input::InputError>() {
        (format!("{error}{}", for_input(&error.fault)), true)
    } else {
        (format!("{error:#}"), error.is::<Usage>())
    };
    (message, if is_bad_input { Exit::BadInput } else { Exit::Failed })
}

/// Returns the error's message, followed by what to do about it.
pub fn advised(error: &Error) -> String {
    format!("{error}{}", advice(error))
}

/// Returns the text to put after the error's message, with its leading punctuation. It may be empty.
pub fn advice(error: &Error) -> Cow<'static, str> {
    match error.without_place() {
        Error::Invalid(Invalid::MeshLlmBlockLength(days)) => {
            format!(", so the rule's --block-days cannot be {days}").into()
        }
        Error::Invalid(invalid) => for_invalid(invalid).into(),
        Error::Refused(refused) => for_refused(refused).into(),
        Error::Store(error) => for_store(error).into(),
        _ => "".into(),
    }
}

/// Returns the text to put after a check's detail, with its leading punctuation. It may be empty.
pub fn for_check(check: &Check) -> Cow<'static, str> {
    if let Some(error) = check.cause.as_deref().and_then(|cause| cause.downcast_ref()) {
        return advice(error);
    }
    Cow::Borrowed(match check.missing {
        Some(Missing::Key) => ": pass --key with the key you expect",
        Some(Missing::Request) => "; pass --request",
        Some(Missing::WitnessKey) => "; pass --witness URL=KEY to check it",
        Some(Missing::RefereeKey) => "; pass --referee NODE=KEY with the key you expect",
        Some(Missing::ConsistencyProof) => "; `hindlog ask --since FILE` asks for the proof",
        Some(Missing::Recipient) => "; pass --recipient with your name",
        Some(Missing::OwnDisplay) => "; --html FILE displays that evidence",
        None => "",
    })
}

fn for_server(error: &ServerError) -> &'static str {
    match error {
        ServerError::TokenFile { .. } => "; give one of your own in HALO_TOKEN",
        ServerError::NeedsTls(_) => "; give --tls-cert and --tls-key, or --tls-proxy if a proxy supplies TLS",
        _ => "",
    }
}

fn for_invalid(invalid: &Invalid) -> &'static str {
    match invalid {
        Invalid::Input(fault) => for_input(fault),
        Invalid::NoStore => "; make one with `hindlog init`",
        Invalid::StoreKey(_) => "; put the key back, or carry on under a new one with `hindlog init --succeed`",
        Invalid::JoinNeedsDatabaseAndKey => "; give --database and --key",
        Invalid::LogIsElsewhere => "; if the store is your own, run `hindlog --store FOLDER verify`",
        Invalid::SeveralLogs => "; choose with --log-id",
        Invalid::UnknownRecord(_) => "; `hindlog list` shows the ids",
        Invalid::NoRetention => "; give --before, or see `hindlog config set`",
        Invalid::NothingSelected => "; see `hindlog erase --help`",
        Invalid::NothingToShare | Invalid::PayloadsNotRevealed => "; see `hindlog share --help`",
        Invalid::EmptyPeriod => "; see --since and --until",
        Invalid::SelectionOfOtherType(_) => "; `hindlog counts PEER --verdicts` and `hindlog blocks` show the rest",
        Invalid::UnknownPeer(_) => "; add one with `hindlog peer add NAME KEY`",
        Invalid::NotAVerdict(_) => "; `hindlog counts --verdicts` shows the ids",
        Invalid::UnknownToken(_) => "; `hindlog token list` shows the names",
        Invalid::UnknownPool(_) => "; `hindlog pool list` shows the pools",
        Invalid::Rule(RuleError::NoReferee | RuleError::OutOfReach { .. }) => {
            " (see `hindlog peer add` and --per-referee)"
        }
        Invalid::UnknownRequest(_) => "; `hindlog record --label request=ID` sets that label",
        Invalid::UnknownWitness(_) => "; see `hindlog witness list`",
        Invalid::UnknownDeal(_) | Invalid::NotADeal(_) => "; `hindlog deal list` shows the references",
        Invalid::AmbiguousLink { .. } => ", or keep every id with `hindlog import`",
        Invalid::UnknownEvent(_) => "; `hindlog halo list` shows the ids",
        Invalid::NoEvents => "; log some with `hindlog halo log` or `hindlog mcp`",
        Invalid::EventWithoutId => "; `hindlog halo log` takes events without ids",
        _ => "",
    }
}

fn for_input(fault: &InputFault) -> &'static str {
    match fault {
        InputFault::Database => "; for a store, run `hindlog --store FOLDER verify`",
        InputFault::Ambiguous(..) => "; say which you mean with --as",
        InputFault::NotAnExchange => ", as `hindlog ask` saves them",
        InputFault::Inapplicable(Demand::Earlier) => ", so --since cannot apply",
        InputFault::Inapplicable(Demand::Request) => ", so --request cannot apply",
        InputFault::Inapplicable(Demand::Witnesses) => ", so --witness cannot apply",
        InputFault::Inapplicable(Demand::Commitment) => ", so --commitment cannot apply",
        InputFault::Inapplicable(Demand::Recipient) => ", so --recipient cannot apply",
        _ => "",
    }
}

fn for_refused(refused: &Refused) -> &'static str {
    match refused {
        Refused::LogIdIsFixed => "; `hindlog init --succeed` carries on under a new one",
        Refused::WitnessIsAhead { .. } => ", or carry on under a new log with `hindlog init --succeed`",
        Refused::WitnessNotAsked { .. } => ", or go on without its answer with --skip-unreachable",
        Refused::BlocksOffHost { .. } => "; `hindlog rule run` puts them back",
        Refused::ExportWouldName(_) => "; if the reader may see those names, pass --with-names",
        Refused::EarlierFileFails => "; run `hindlog verify` on it",
        Refused::PayloadNotKept(_) => ": only `record --keep` keeps one",
        Refused::NoPayloadToReveal => "; --payloads supplies any that were neither erased nor expired",
        Refused::PayloadDiffers { .. } => "; even a number must be spelled as it was recorded",
        Refused::ShareWouldName(_) => "; if the recipient may see those names, pass --reveal peer",
        Refused::NotOurVerdict(_) => "; `hindlog peer remove` stops a referee's verdicts counting",
        Refused::GraderFailed { cause: ProgramError::Silent(_), .. } => "; have it flush each line, or raise --timeout",
        Refused::PeerHasOtherKey { .. } => "; to replace that, run `hindlog peer remove` first",
        Refused::WitnessHasOtherKey { .. } => "; to replace that, run `hindlog witness remove` first",
        Refused::TokenExists(_) => "; choose another name, or run `hindlog token revoke` first",
        Refused::NoSuchGrant(_) => "; `hindlog peer grants` lists them",
        Refused::NothingCites(_) => "; see `hindlog record --cites`",
        Refused::EventOutOfOrder { .. } | Refused::EventIdTaken(_) => {
            ", or let `hindlog halo log` give a JSON trace new ids"
        }
        _ => "",
    }
}

fn for_store(error: &StoreError) -> &'static str {
    match error {
        StoreError::Occupied => ", or attach to it with `init --join`",
        StoreError::Moved => ", or run `hindlog migrate` again to finish",
        StoreError::CopyDiffers => "; run `hindlog verify` on the original",
        StoreError::DamagedRecord(_) => "; carry on from a backup with `hindlog init --succeed BACKUP`",
        StoreError::DamagedIndex(_) => "; `hindlog reindex` rebuilds it from the records",
        StoreError::Copy { .. } => ". If this copy is to replace the original, run `hindlog resume`",
        StoreError::Unconfirmed => {
            ". If the log signed nothing after this copy was made, run `hindlog resume`; otherwise carry on under a \
             new log with `hindlog init --succeed`"
        }
        StoreError::RememberedHead { .. } => "; set HINDLOG_STATE to a folder that can be written and that lasts",
        StoreError::WouldFork { .. } | StoreError::Forgetful => {
            ", or carry on under a new log with `hindlog init --succeed`"
        }
        _ => "",
    }
}
