//! The agent evidence layer (draft-mih-agent-evidence-layer-00) and a durable store.
