//! MCP on standard input and output, one message a line.
//!
//! `rmcp` gets the next message only once the last request has its reply. So calls are sealed in the order sent, and
//! `rmcp` learns that the input has ended only when nothing is left to answer.

use std::future::{pending, ready};
use std::io::{self, BufRead, BufReader, Write};
use std::path::Path;
use std::sync::Arc;

use hindlog::Node;
use rmcp::model::{ClientJsonRpcMessage, ServerJsonRpcMessage};
use rmcp::service::ServerInitializeError;
use rmcp::transport::Transport;
use rmcp::{RoleServer, ServiceExt};
use tokio::runtime::Handle;
use tokio::sync::{OwnedSemaphorePermit, Semaphore, mpsc};

use super::message::{Accepted, Received, Refusal};
use super::tools::{ToolOptions, Tools};
use crate::ServerError;

/// How much input is read ahead, so that a client can write many calls before it reads a reply.
const MAX_QUEUED_BYTES: usize = 32 << 20;
/// About what a queued message takes besides its text.
const QUEUE_ENTRY_BYTES: usize = 512;

/// A message that waits for its turn, with its share of [`MAX_QUEUED_BYTES`].
type Queued = (Received, OwnedSemaphorePermit);

/// Serves one client on standard input and output, until the input ends and every request has its reply.
pub fn serve_stdio(node: &Node, options: &ToolOptions) -> Result<(), ServerError> {
    let input = BufReader::new(hindlog::input::open(Path::new("-")).map_err(hindlog::Error::from)?.text());
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let (sender, queue) = mpsc::unbounded_channel();
    let handle = runtime.handle().clone();
    // The thread is not waited for, because a read of standard input may be pending for ever.
    std::thread::spawn(move || {
        if let Err(error) = queue_messages(input, &sender, &handle) {
            log::warn!("standard input cannot be read: {error}");
        }
    });
    runtime.block_on(async {
        match Tools::new(node, options).serve(Stdio { queue, owes_reply: false, is_closed: false }).await {
            Ok(running) => running.waiting().await.map(drop).map_err(|error| ServerError::Session(error.into())),
            Err(ServerInitializeError::ConnectionClosed(_)) => Ok(()),
            Err(error) => Err(ServerError::Session(error.into())),
        }
    })
}

fn queue_messages(mut input: impl BufRead, queue: &mpsc::UnboundedSender<Queued>, runtime: &Handle) -> io::Result<()> {
    let room = Arc::new(Semaphore::new(MAX_QUEUED_BYTES));
    while let Some(message) = read_message(&mut input)? {
        if message.is_blank() {
            continue;
        }
        let bytes = message.bytes().map_or(0, <[u8]>::len) + QUEUE_ENTRY_BYTES;
        let share = Arc::clone(&room).acquire_many_owned(bytes.try_into().map_err(io::Error::other)?);
        if queue.send((message, runtime.block_on(share).map_err(io::Error::other)?)).is_err() {
            break;
        }
    }
    Ok(())
}

/// Reads a line of any length in bounded memory, or the first of several messages that share a line.
/// Returns `None` at the end of the input.
fn read_message(input: &mut impl BufRead) -> io::Result<Option<Received>> {
    let mut line = Received::new();
    loop {
        let chunk = input.fill_buf()?;
        if chunk.is_empty() {
            return Ok(Some(line).filter(|line| !line.is_blank()));
        }
        let end = chunk.iter().position(|byte| *byte == b'\n');
        let length = end.unwrap_or(chunk.len());
        let taken = line.push_until_next(&chunk[..length]);
        if taken < length {
            input.consume(taken);
            return Ok(Some(line));
        }
        input.consume(length + usize::from(end.is_some()));
        if end.is_some() {
            return Ok(Some(line));
        }
    }
}

struct Stdio {
    queue: mpsc::UnboundedReceiver<Queued>,
    owes_reply: bool,
    /// Whether a write has failed. Further calls would then be carried out with nobody to learn of it.
    is_closed: bool,
}

impl Stdio {
    /// Blocks until the client has room for the line. The runtime has nothing else to do meanwhile.
    fn write(&mut self, line: &str) -> io::Result<()> {
        let mut output = io::stdout().lock();
        let written = output.write_all(format!("{line}\n").as_bytes()).and_then(|()| output.flush());
        self.is_closed |= written.is_err();
        written
    }
}

impl Transport<RoleServer> for Stdio {
    type Error = io::Error;

    fn send(&mut self, message: ServerJsonRpcMessage) -> impl Future<Output = io::Result<()>> + Send + 'static {
        if matches!(message, ServerJsonRpcMessage::Response(_) | ServerJsonRpcMessage::Error(_)) {
            self.owes_reply = false;
        }
        ready(serde_json::to_string(&message).map_err(io::Error::from).and_then(|line| self.write(&line)))
    }

    async fn receive(&mut self) -> Option<ClientJsonRpcMessage> {
        if self.owes_reply {
            // To send the reply, `rmcp` must drop this future, which borrows the transport. It then calls again.
            return pending().await;
        }
        while !self.is_closed {
            let (received, _share) = self.queue.recv().await?;
            match received.read_line() {
                Ok(Some(Accepted { mut message, arguments })) => {
                    self.owes_reply = matches!(message, ClientJsonRpcMessage::Request(_));
                    message.insert_extension(arguments);
                    return Some(message);
                }
                Ok(None) => {}
                Err(Refusal(reply)) => self.write(&reply.to_string()).ok()?,
            }
        }
        None
    }

    async fn close(&mut self) -> io::Result<()> {
        Ok(())
    }
}
