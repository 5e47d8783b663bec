//! Evidence requests and history cards (draft-mih-agent-evidence-request-00).
