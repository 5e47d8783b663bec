//! The MCP handler.

use std::sync::Arc;

use axum::http::request::Parts;
use hindlog::Node;
use hindlog::wire::json::Value;
use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock, Implementation, ListToolsResult,
    PaginatedRequestParams, ServerCapabilities, ServerConfig,
};
use rmcp::service::RequestContext;
use rmcp::{ErrorData, RoleServer, ServerHandler};
use serde_json::json;

use super::calls::{Caller, GUIDE, Reply};
use super::message::Arguments;
use super::schemas;
use crate::workers::Workers;

/// What the operator decides about the tools, on either transport.
#[derive(Clone, Debug, Default)]
pub struct ToolOptions {
    /// The agent of calls that name none. If it is blank, they are logged under the client's name.
    pub agent: String,
    /// Whether a caller may have the store keep an action's payloads.
    pub allow_keep: bool,
}

#[derive(Clone)]
pub(super) struct Tools {
    pub workers: Workers,
    pub options: Arc<ToolOptions>,
}

impl Tools {
    pub fn new(node: &Node, options: &ToolOptions) -> Self {
        Self { workers: Workers::new(node), options: Arc::new(options.clone()) }
    }
}

/// The arguments that the transport took out of a tool call. Over HTTP they are attached to the request's head.
fn arguments_of(context: &RequestContext<RoleServer>) -> Option<Arc<Value>> {
    let posted = || context.extensions.get::<Parts>()?.extensions.get();
    context.extensions.get().or_else(posted).map(|Arguments(arguments)| Arc::clone(arguments))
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
        let tools = serde_json::from_value(schemas::all(self.options.allow_keep));
        tools.map(ListToolsResult::with_all_items).map_err(|error| ErrorData::internal_error(error.to_string(), None))
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        // rmcp fills in its own name for a client that has no session.
        let client = context.client_info().filter(|client| *client != Implementation::default());
        let caller =
            Caller { options: self.options.clone(), client: client.map(|client| client.name).unwrap_or_default() };
        let arguments =
            arguments_of(&context).ok_or_else(|| ErrorData::internal_error("the arguments were lost", None))?;
        let call = move |node: &Node| caller.call(node, &request.name, Arc::unwrap_or_clone(arguments));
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
