//! Recognises calls to this node's MCP server. Sealing those would log the agent's logging.

/// These names are taken for ours whatever the server is called.
const HALO_TOOLS: [&str; 11] = [
    "halo_observe",
    "halo_remember",
    "halo_recall",
    "halo_act",
    "halo_outcome",
    "halo_revise",
    "halo_trace",
    "halo_report",
    "halo_guide",
    "halo_batch",
    "halo_retract",
];
/// Another server could well have a tool with one of these names, so the server's name must fit too.
const HISTORY_TOOLS: [&str; 3] = ["history_counts", "history_route", "history_record"];
const SERVER_NAMES: [&str; 2] = ["halo", "hindlog"];

/// Whether a host's name for a tool is that of one of the MCP server's tools. Hosts write `mcp__SERVER__TOOL`,
/// `mcp_SERVER_TOOL`, `MCP:TOOL` or `TOOL`, and some name the server in another member.
pub(super) fn includes(name: &str, server: Option<&str>) -> bool {
    let name = name.to_lowercase();
    if HALO_TOOLS.iter().any(|tool| server_in(&name, tool).is_some()) {
        return true;
    }
    let Some(in_name) = HISTORY_TOOLS.iter().find_map(|tool| server_in(&name, tool)) else { return false };
    let server = server.unwrap_or(in_name).to_lowercase();
    server.is_empty() || server.split(|c: char| !c.is_alphanumeric()).any(|word| SERVER_NAMES.contains(&word))
}

/// Returns the server's part of `name`, which may be empty, if `name` is a host's name for `tool`.
fn server_in<'a>(name: &'a str, tool: &str) -> Option<&'a str> {
    let prefix = name.strip_suffix(tool)?;
    if prefix.is_empty() {
        return Some(prefix);
    }
    let server = match prefix.strip_prefix("mcp__") {
        Some(rest) => rest.strip_suffix("__")?,
        None => prefix.strip_prefix("mcp")?.strip_suffix(['_', ':'])?,
    };
    Some(server)
}
