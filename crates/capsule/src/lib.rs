//! Agent Action Capsules (draft-mih-scitt-agent-action-capsule-05).
