//! TLS to the database, by libpq's rules: a server that `psql` would refuse is refused here too.
//!
//! rustls's own verifier follows the web's rules, which refuse what PostgreSQL's manual tells people to make: version 1
//! certificates, a host named only in the Common Name, and self-signed certificates with the CA flag. It also takes
//! what `psql` refuses, such as an expired root. So the certificate checks are made here.

mod chain;
mod host_name;
mod policy;
mod revocation;
mod signature;
mod verifier;

pub(super) use policy::{Mode, Policy, TlsError};
