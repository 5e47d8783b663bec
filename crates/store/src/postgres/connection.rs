//! One connection, with its prepared statements.

use std::collections::HashMap;
use std::error::Error;
use std::time::Duration;

use postgres::error::SqlState;
use postgres::types::ToSql;
use postgres::{Client, Config, NoTls, Row, Statement};
use tokio_postgres_rustls::MakeRustlsConnect;

use super::DatabaseUrl;
use crate::BackendError;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
/// A server that stops answering is given up on after about this long.
const DEAD_AFTER: Duration = Duration::from_secs(30);

pub(super) type Parameters<'a> = &'a [&'a (dyn ToSql + Sync)];

pub(super) struct Connector {
    config: Config,
    tls: Option<MakeRustlsConnect>,
}

pub(super) struct Connection {
    pub client: Client,
    statements: HashMap<&'static str, Statement>,
}

impl Connector {
    pub fn new(url: &DatabaseUrl) -> Result<Self, BackendError> {
        let mut config = url.config.clone();
        if config.get_connect_timeout().is_none() {
            config.connect_timeout(CONNECT_TIMEOUT);
        }
        if config.get_application_name().is_none() {
            config.application_name("hindlog");
        }
        config.keepalives_idle(DEAD_AFTER / 3).keepalives_interval(DEAD_AFTER / 3).tcp_user_timeout(DEAD_AFTER);
        let tls = url.trust.map(|trust| super::tls::client_config(trust, url.root_file.as_deref())).transpose();
        Ok(Self { config, tls: tls.map_err(BackendError::failed)?.map(MakeRustlsConnect::new) })
    }

    pub fn connect(&self) -> Result<Connection, BackendError> {
        let client = match &self.tls {
            Some(tls) => self.config.connect(tls.clone()),
            None => self.config.connect(NoTls),
        };
        Ok(Connection { client: client.map_err(failure)?, statements: HashMap::new() })
    }
}

impl Connection {
    pub fn query(&mut self, sql: &'static str, parameters: Parameters<'_>) -> Result<Vec<Row>, BackendError> {
        let statement = self.statements.remove(sql).map_or_else(|| self.client.prepare(sql), Ok).map_err(failure)?;
        let rows = self.client.query(&statement, parameters);
        self.statements.insert(sql, statement);
        rows.map_err(failure)
    }
}

/// One line with the real cause. The server's details are left out, because they can quote private rows.
pub(super) fn failure(error: postgres::Error) -> BackendError {
    BackendError::failed(match (error.as_db_error(), error.source()) {
        (Some(told), _) if *told.code() == SqlState::READ_ONLY_SQL_TRANSACTION => {
            "it is a read-only replica; write and sign through the primary".into()
        }
        (Some(told), _) if *told.code() == SqlState::UNDEFINED_TABLE => "it holds no hindlog tables".into(),
        (Some(told), _) => told.message().to_owned(),
        (None, Some(cause)) if cause.to_string() == "password missing" => "it wants a password; set PGPASSWORD".into(),
        (None, Some(cause)) => format!("{error}: {cause}"),
        (None, None) => error.to_string(),
    })
}
