//! One connection, which blocks its caller. The driver's own blocking client cannot put a time limit on a login.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::pin::{Pin, pin};
use std::time::Duration;

use tokio::runtime::Runtime;
use tokio::time::timeout;
use tokio_postgres::types::{ToSql, Type};
use tokio_postgres::{Client, Error, Row, Statement};

use super::failure::failure;
use super::parameter::Parameters;
use crate::BackendError;

/// How long a connection that is dropped may take to tell the server so.
const CLOSE_TIME: Duration = Duration::from_secs(1);

pub(super) struct Connection {
    // Fields are dropped in this order. The socket says goodbye only once the client is gone.
    client: Client,
    /// The prepared statements. `None` behind a pooler, which may give each transaction to another server process.
    prepared: Option<HashMap<&'static str, Statement>>,
    socket: Socket,
}

/// The future that moves a connection's bytes, and the runtime that polls it while a caller waits.
struct Socket {
    traffic: Traffic,
    runtime: Runtime,
}

/// The driver's half of a connection. It is `None` once the connection has ended.
pub(super) struct Traffic(Option<Pin<Box<TrafficFuture>>>);

type TrafficFuture = dyn Future<Output = Result<(), Error>> + Send;

/// A connection whose login has succeeded.
pub(super) struct Session {
    pub client: Client,
    pub traffic: Traffic,
    /// Whether one server process serves this connection alone, for as long as it lasts.
    pub is_direct: bool,
}

impl Connection {
    /// Takes over a session that was opened on `runtime`.
    pub fn new(session: Session, runtime: Runtime) -> Self {
        let Session { client, traffic, is_direct } = session;
        Self { client, prepared: is_direct.then(HashMap::new), socket: Socket { traffic, runtime } }
    }

    /// Runs one statement and returns its rows.
    pub fn query(&mut self, sql: &'static str, parameters: Parameters<'_>) -> Result<Vec<Row>, BackendError> {
        let values = parameters.iter().map(|parameter| *parameter as &(dyn ToSql + Sync));
        let types = parameters.iter().map(|parameter| parameter.sql_type());
        let Some(prepared) = &mut self.prepared else {
            let typed: Vec<_> = values.zip(types).collect();
            return self.socket.wait_for(self.client.query_typed(sql, &typed)).map_err(failure);
        };
        let statement = match prepared.entry(sql) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(unknown) => {
                let types: Vec<Type> = types.collect();
                unknown.insert(self.socket.wait_for(self.client.prepare_typed(sql, &types)).map_err(failure)?)
            }
        };
        let values: Vec<_> = values.collect();
        self.socket.wait_for(self.client.query(&*statement, &values)).map_err(failure)
    }

    /// Runs statements that take no parameters, in one round trip.
    pub fn execute(&mut self, statements: &str) -> Result<(), Error> {
        self.socket.wait_for(self.client.batch_execute(statements))
    }
}

impl Socket {
    fn wait_for<T>(&mut self, request: impl Future<Output = Result<T, Error>>) -> Result<T, Error> {
        self.runtime.block_on(self.traffic.carry(request))
    }
}

impl Drop for Socket {
    fn drop(&mut self) {
        if let Some(traffic) = self.traffic.0.take() {
            // Without the goodbye the server only logs a lost connection, so a failure here does not matter.
            let _ = self.runtime.block_on(async { timeout(CLOSE_TIME, traffic).await });
        }
    }
}

impl Traffic {
    pub fn new(traffic: impl Future<Output = Result<(), Error>> + Send + 'static) -> Self {
        Self(Some(Box::pin(traffic)))
    }

    /// Moves bytes until the client's `request` has its answer.
    pub async fn carry<T>(&mut self, request: impl Future<Output = Result<T, Error>>) -> Result<T, Error> {
        let mut request = pin!(request);
        let Some(traffic) = &mut self.0 else { return request.await };
        let ended = tokio::select! {
            biased;
            answer = &mut request => return answer,
            ended = traffic => ended,
        };
        self.0 = None;
        // The answer may have come just before the end. If it did not, the reason for the end is the better error.
        match (request.await, ended) {
            (Err(error), Err(reason)) if error.is_closed() => Err(reason),
            (answer, _) => answer,
        }
    }
}
