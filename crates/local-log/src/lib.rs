//! The Checkpointed Local Log (draft-mih-scitt-checkpointed-local-log-02).
