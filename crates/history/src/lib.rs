//! Verdicts, counts and the stop-routing rule over sealed records.
