//! `mcp`.

mod calls;
mod http;
mod schemas;

use std::path::PathBuf;
use std::sync::Arc;

use clap::Args;
use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock, Implementation, ListToolsResult,
    PaginatedRequestParams, ServerCapabilities, ServerConfig,
};
use rmcp::service::{RequestContext, ServerInitializeError};
use rmcp::transport::async_rw::AsyncRwTransport;
use rmcp::{ErrorData, RoleServer, ServerHandler, ServiceExt};
use serde_json::json;

use self::calls::{Caller, Reply};
use super::http::guard::Workers;
use super::{Context, Exit, Outcome};
use crate::Error;

const GUIDE: &str = include_str!("guide.txt");
/// The longest message on either transport.
const MAX_MESSAGE_BYTES: usize = 4 << 20;

/// Serve HALO's tools and this store's History to an agent, over standard input and output or HTTP
#[derive(Args)]
#[command(after_help = "Examples:\n  claude mcp add halo -- hindlog mcp\n  hindlog mcp --http --port 8765")]
pub struct Mcp {
    /// The agent of calls that name none [default: the client's name]
    #[arg(long, value_name = "NAME")]
    agent: Option<String>,
    /// HALO's flag, which is here only to say what to do instead.
    #[arg(long, hide = true)]
    db: Option<PathBuf>,
    #[command(flatten)]
    http: http::Flags,
}

#[derive(Clone)]
struct Tools {
    workers: Workers,
    /// The agent of calls that name none; may be blank.
    agent: Arc<str>,
}

impl Mcp {
    pub fn run(self, context: &mut Context) -> Outcome {
        if let Some(ledger) = self.db {
            let advice =
                format!("events go to the store; run `hindlog import {}` once, and drop --db", ledger.display());
            return Err(Error::invalid(advice).into());
        }
        // It outlives the runtime, inside which a PostgreSQL client cannot be dropped.
        let node = context.node()?;
        // One client's pipe has an order, and its trace should keep it.
        let workers = if self.http.http { Workers::new(&node) } else { Workers::in_order(&node) };
        let tools = Tools { workers, agent: self.agent.unwrap_or_default().into() };
        if self.http.http { self.http.serve(tools, &mut context.out) } else { serve_stdio(tools) }?;
        Ok(Exit::Done)
    }
}

fn serve_stdio(tools: Tools) -> anyhow::Result<()> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let served = runtime.block_on(async {
        let (input, output) = rmcp::transport::io::stdio_pipes();
        match tools.serve(AsyncRwTransport::new_server(input, output).with_max_line_length(MAX_MESSAGE_BYTES)).await {
            Ok(running) => Ok(running.waiting().await.map(drop)?),
            Err(ServerInitializeError::ConnectionClosed(_)) => Ok(()),
            Err(error) => Err(error.into()),
        }
    });
    // A read of standard input may be pending for ever.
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
        // For a client that it holds no session of, rmcp fills in its own name.
        let client = context.client_info().filter(|client| *client != Implementation::default());
        let caller = Caller { agent: self.agent.clone(), client: client.map(|client| client.name).unwrap_or_default() };
        let call = move |node: &_| caller.call(node, &request.name, &request.arguments.unwrap_or_default());
        let text = |text: String| vec![ContentBlock::text(text)];
        Ok(CallToolResponse::Complete(match self.workers.clone().call(call).await {
            Ok(Reply::Json(reply)) => CallToolResult::success(text(reply)),
            Ok(Reply::Text(reply)) => {
                let mut result = CallToolResult::success(text(reply.clone()));
                result.structured_content = Some(json!({ "result": reply }));
                result
            }
            Err(error) => CallToolResult::error(text(calls::describe(&error).to_string())),
        }))
    }
}
