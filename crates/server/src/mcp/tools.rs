//! The MCP handler, and serving it on standard input and output.

use std::sync::Arc;

use hindlog::Node;
use hindlog::wire::json::Value;
use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock, Implementation, ListToolsResult,
    PaginatedRequestParams, ServerCapabilities, ServerConfig,
};
use rmcp::service::{RequestContext, ServerInitializeError};
use rmcp::transport::async_rw::AsyncRwTransport;
use rmcp::{ErrorData, RoleServer, ServerHandler, ServiceExt};
use serde_json::json;

use super::calls::{CallError, Caller, GUIDE, Reply};
use super::schemas;
use crate::ServerError;
use crate::workers::Workers;

/// The longest message on either transport.
pub(super) const MAX_MESSAGE_BYTES: usize = 4 << 20;

#[derive(Clone)]
pub(super) struct Tools {
    pub workers: Workers,
    /// The agent of calls that name none. It may be blank.
    pub agent: Arc<str>,
}

/// Serves one client on standard input and output, until the input ends. A call that names no agent is logged for
/// `agent`, or if that is blank under the client's name.
pub fn serve_stdio(node: &Node, agent: &str) -> Result<(), ServerError> {
    // One client's calls have an order, and its trace should keep that order.
    let tools = Tools { workers: Workers::in_order(node), agent: agent.into() };
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let served = runtime.block_on(async {
        let (input, output) = rmcp::transport::io::stdio_pipes();
        match tools.serve(AsyncRwTransport::new_server(input, output).with_max_line_length(MAX_MESSAGE_BYTES)).await {
            Ok(running) => running.waiting().await.map(drop).map_err(|error| ServerError::Session(error.into())),
            Err(ServerInitializeError::ConnectionClosed(_)) => Ok(()),
            Err(error) => Err(ServerError::Session(error.into())),
        }
    });
    // A read of standard input may be pending for ever, so the runtime is not waited for.
    runtime.shutdown_background();
    served
}

impl ServerHandler for Tools {
    fn get_info(&self) -> ServerConfig {
        let info = Implementation::new("HALO", env!("CARGO_PKG_VERSION")).with_title("hindlog");
        ServerConfig::new(ServerCapabilities::builder().enable_tools().build())
            .with_server_info(info)
            .with_instructions(GUIDE)
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        let tools = serde_json::from_value(schemas::all());
        tools.map(ListToolsResult::with_all_items).map_err(|error| ErrorData::internal_error(error.to_string(), None))
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        // rmcp fills in its own name for a client that has no session.
        let client = context.client_info().filter(|client| *client != Implementation::default());
        let caller = Caller { agent: self.agent.clone(), client: client.map(|client| client.name).unwrap_or_default() };
        let call = move |node: &Node| -> Result<Reply, CallError> {
            let arguments =
                Value::from_typed(&request.arguments.unwrap_or_default()).map_err(hindlog::Error::invalid)?;
            caller.call(node, &request.name, arguments)
        };
        let reply = self
            .workers
            .clone()
            .call(call)
            .await
            .map_err(|error| ErrorData::internal_error(error.to_string(), None))?;
        let text = |text: String| vec![ContentBlock::text(text)];
        Ok(CallToolResponse::Complete(match reply {
            Ok(Reply::Json(reply)) => CallToolResult::success(text(reply)),
            Ok(Reply::Text(reply)) => {
                let mut result = CallToolResult::success(text(reply.clone()));
                result.structured_content = Some(json!({ "result": reply }));
                result
            }
            Err(error) => CallToolResult::error(text(error.to_json().to_string())),
        }))
    }
}
