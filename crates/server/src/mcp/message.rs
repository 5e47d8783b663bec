//! Reads a client's JSON-RPC message for both transports. `rmcp` gets only messages that it will answer; any other
//! request is refused here, under its id.

use std::sync::Arc;

use hindlog::wire::json::{self, MemberScanner, Object, Value};
use hindlog::wire::object;
use rmcp::model::{ClientJsonRpcMessage, ClientRequest, ErrorCode};

/// The longest message on either transport.
pub(super) const MAX_MESSAGE_BYTES: usize = 4 << 20;
/// The longest id that is recovered from a message that cannot be parsed.
const MAX_ID_BYTES: usize = 4 << 10;
const CALL_TOOL: &str = "tools/call";

/// A message's bytes as they arrive. Past the limit, only its id is still looked for: clients often write that last.
pub(super) struct Received {
    /// `None` once the message is too long.
    bytes: Option<Vec<u8>>,
    scanner: MemberScanner,
}

/// A message that `rmcp` can take.
pub(super) struct Accepted {
    /// The message, without a tool call's arguments.
    pub message: ClientJsonRpcMessage,
    pub arguments: Arguments,
}

/// A tool call's arguments. They travel beside the message, because `rmcp` would round the numbers in a payload.
#[derive(Clone)]
pub(super) struct Arguments(pub Arc<Value>);

/// The JSON-RPC reply to a message that cannot be served.
pub(super) struct Refusal(pub Value);

impl Received {
    pub fn new() -> Self {
        Self { bytes: Some(Vec::new()), scanner: MemberScanner::new(&["id"], MAX_ID_BYTES) }
    }

    pub fn push(&mut self, chunk: &[u8]) {
        self.scanner.feed(chunk);
        self.keep(chunk);
    }

    /// Takes a part of a line, but leaves a second object that follows this message. Returns how many bytes it took.
    pub fn push_until_next(&mut self, chunk: &[u8]) -> usize {
        let scanned = self.scanner.feed(chunk);
        let is_followed = self.scanner.has_closed() && chunk[scanned..].trim_ascii_start().starts_with(b"{");
        let taken = if is_followed { scanned } else { chunk.len() };
        self.keep(&chunk[..taken]);
        taken
    }

    fn keep(&mut self, chunk: &[u8]) {
        match &mut self.bytes {
            Some(bytes) if bytes.len() + chunk.len() <= MAX_MESSAGE_BYTES => bytes.extend(chunk),
            _ => self.bytes = None,
        }
    }

    pub fn is_blank(&self) -> bool {
        !self.scanner.has_started()
    }

    /// The whole message, or `None` if it is too long.
    pub fn bytes(&self) -> Option<&[u8]> {
        self.bytes.as_deref()
    }

    /// The message's id, or null if it has none that can be found.
    pub fn id(&self) -> Value {
        self.scanner.value("id").unwrap_or(Value::Null)
    }

    /// Parses the message. Returns `None` for one that needs no work and may get no reply.
    pub fn read(&self) -> Result<Option<Accepted>, Refusal> {
        self.parse("")
    }

    /// Like [`Received::read`], for a transport that ends each message at the end of its line.
    pub fn read_line(&self) -> Result<Option<Accepted>, Refusal> {
        // A line without a whole object is most often one line of an indented message.
        self.parse(if self.scanner.has_closed() { "" } else { "; each message must be on one line" })
    }

    /// `advice` follows the cause of a parse error.
    fn parse(&self, advice: &str) -> Result<Option<Accepted>, Refusal> {
        let bytes = self.bytes().ok_or_else(|| Refusal::new(self.id(), ErrorCode::INVALID_REQUEST, &too_long()))?;
        match json::parse_captured(bytes) {
            Ok(Value::Object(message)) => accept(message),
            Ok(Value::Array(batch)) if !batch.is_empty() => refuse_batch(&batch),
            Ok(_) => Err(Refusal::new(Value::Null, ErrorCode::INVALID_REQUEST, "a message is a JSON object")),
            Err(error) => Err(Refusal::new(self.id(), ErrorCode::PARSE_ERROR, &format!("{error}{advice}"))),
        }
    }
}

impl Refusal {
    pub fn new(id: Value, code: ErrorCode, cause: &str) -> Self {
        let error = object! { "code" => Value::Int(code.0.into()), "message" => cause };
        Self(object! { "jsonrpc" => "2.0", "id" => id, "error" => error }.into())
    }
}

/// Says that a message is too long, and names the limit.
pub(super) fn too_long() -> String {
    format!("the message is longer than the limit of {} MiB ({MAX_MESSAGE_BYTES} bytes)", MAX_MESSAGE_BYTES >> 20)
}

fn accept(mut message: Object) -> Result<Option<Accepted>, Refusal> {
    // This server sends no requests, so it awaits no response.
    if !message.contains("method") && (message.contains("result") || message.contains("error")) {
        return Ok(None);
    }
    let arguments = take_arguments(&mut message);
    let message = Value::from(message);
    let parsed = message.to_typed::<ClientJsonRpcMessage>().ok();
    let is_notification = message.get("id").is_none() && message["method"].as_str().is_some();
    if is_notification {
        return Ok(parsed.map(|message| Accepted { message, arguments }));
    }
    let refusal = |code, cause| Err(Refusal::new(message["id"].clone(), code, cause));
    let Some(ClientJsonRpcMessage::Request(request)) = parsed else {
        let form = "a request has \"jsonrpc\": \"2.0\", a string or an integer as its `id`, a string as its `method`, and \
                    an object as any `params`";
        return refusal(ErrorCode::INVALID_REQUEST, form);
    };
    // `rmcp` takes a known method with unreadable parameters for an unknown method.
    if let ClientRequest::CustomRequest(unread) = &request.request {
        let needs = |cause| refusal(ErrorCode::INVALID_PARAMS, cause);
        match &*unread.method {
            CALL_TOOL => return needs("the `params` of a tool call need the tool's `name`, as a string"),
            "initialize" => return needs("the `params` need `protocolVersion`, `capabilities` and `clientInfo`"),
            _ => {}
        }
    }
    Ok(Some(Accepted { message: ClientJsonRpcMessage::Request(request), arguments }))
}

fn take_arguments(message: &mut Object) -> Arguments {
    let is_call = message["method"] == CALL_TOOL;
    let params = message.get_mut("params").and_then(Value::as_object_mut).filter(|_| is_call);
    Arguments(Arc::new(params.and_then(|params| params.remove("arguments")).unwrap_or(Value::Null)))
}

/// MCP has dropped JSON-RPC's batches, but each request in one still gets a reply.
fn refuse_batch(batch: &[Value]) -> Result<Option<Accepted>, Refusal> {
    let cause = "JSON-RPC batches are not supported; send one message at a time";
    let ids = batch.iter().filter_map(|message| message.get("id"));
    let replies: Vec<_> = ids.map(|id| Refusal::new(id.clone(), ErrorCode::INVALID_REQUEST, cause).0).collect();
    if replies.is_empty() {
        return Err(Refusal::new(Value::Null, ErrorCode::INVALID_REQUEST, cause));
    }
    Err(Refusal(replies.into()))
}
