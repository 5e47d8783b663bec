//! Opens connections. As libpq does, it tries each address of each host in turn, each with its own time limit.

use std::io;
use std::net::{IpAddr, ToSocketAddrs};
use std::time::Duration;

use hindlog_wire::hex;
use tokio::time::timeout;
use tokio_postgres::config::{Host, LoadBalanceHosts, SslMode};
use tokio_postgres::tls::MakeTlsConnect;
use tokio_postgres::types::Type;
use tokio_postgres::{Config, NoTls, Socket};
use tokio_postgres_rustls::MakeRustlsConnect;

use super::DatabaseUrl;
use super::connection::{Connection, Session, Traffic};
use super::failure::describe;
use super::settings::Settings;
use super::tls::{Mode, Policy, TlsError};
use crate::{BackendError, random};

const DEFAULT_PORT: u16 = 5432;
const DEFAULT_CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
/// A machine that stops answering is given up on after about this long.
const DEAD_AFTER: Duration = Duration::from_secs(30);

/// Tells a direct connection from a pooled one. The login gives a random application name, `$1`. Only a server
/// process that was started by that very login has it as its default, which setting NULL returns to. A pooler starts
/// its server processes by itself, and passes a client's name on with `SET`. The real name, `$2`, is set afterwards.
const IS_DIRECT: &str =
    "SELECT set_config('application_name', NULL, true) = $1, set_config('application_name', $2, false)";

/// Why an attempt to connect failed.
#[derive(Debug, thiserror::Error)]
enum ConnectError {
    #[error("the URL must name a host, and as many ports and `hostaddr` addresses as hosts if it names any")]
    Hosts,
    #[error("cannot find the address of {0}: {1}")]
    Lookup(String, io::Error),
    #[error("the connection timed out: the server did not answer within {} seconds (connect_timeout)", .0.as_secs())]
    TimedOut(Duration),
    #[error("{}", describe(.0))]
    Driver(#[from] tokio_postgres::Error),
    #[error(transparent)]
    Tls(#[from] TlsError),
}

/// The distinct reasons why attempts failed. The last one alone would often hide the one that matters.
#[derive(Default)]
struct Failures(Vec<String>);

impl Failures {
    fn note(&mut self, error: &ConnectError) {
        let reason = error.to_string();
        if !self.0.contains(&reason) {
            self.0.push(reason);
        }
    }
}

pub(super) struct Connector {
    servers: Vec<Server>,
    /// Everything about a login but its host.
    session: Config,
    mode: Mode,
    /// An error here fails only the attempts that use TLS.
    tls: Result<MakeRustlsConnect, TlsError>,
    time_limit: Duration,
}

/// One of the hosts in a URL.
struct Server {
    host: Host,
    /// The address to use instead of looking up the host's name.
    address: Option<IpAddr>,
    port: u16,
}

impl Connector {
    /// Reads the environment and the certificate files once, for all later connections.
    pub fn new(url: &DatabaseUrl) -> Result<Self, BackendError> {
        let settings = Settings::from_environment(url).map_err(BackendError::failed)?;
        let policy = Policy::new(url, &settings, std::env::home_dir().as_deref());
        let mut session = url.session.clone();
        session.channel_binding(settings.channel_binding);
        session.keepalives_idle(DEAD_AFTER / 3).keepalives_interval(DEAD_AFTER / 3).tcp_user_timeout(DEAD_AFTER);
        Ok(Self {
            servers: servers(&url.places).map_err(BackendError::failed)?,
            session,
            mode: policy.mode,
            tls: policy.client_config().map(MakeRustlsConnect::new),
            time_limit: settings.connect_timeout.unwrap_or(DEFAULT_CONNECT_TIMEOUT),
        })
    }

    /// Returns a connection to the first address that takes the login.
    pub fn connect(&self) -> Result<Connection, BackendError> {
        let runtime =
            tokio::runtime::Builder::new_current_thread().enable_all().build().map_err(BackendError::failed)?;
        let login_name = format!("hindlog-{}", hex::encode(random::<8>().map_err(BackendError::failed)?));
        let mut failures = Failures::default();
        for server in self.in_order(self.servers.iter().collect()) {
            let addresses = server.addresses().inspect_err(|error| failures.note(error)).unwrap_or_default();
            for address in self.in_order(addresses) {
                let mut config = self.session.clone();
                config.application_name(&login_name).port(server.port);
                match &server.host {
                    Host::Tcp(name) => config.host(name),
                    Host::Unix(folder) => config.host_path(folder),
                };
                if let Some(address) = address {
                    config.hostaddr(address);
                }
                // There is no TLS over a Unix socket, whatever the mode.
                let mode = if address.is_some() { self.mode } else { Mode::Disable };
                let login = self.negotiate(config, mode, &mut failures);
                match runtime.block_on(async { timeout(self.time_limit, login).await }) {
                    Ok(Some(session)) => return Ok(Connection::new(session, runtime)),
                    Ok(None) => {}
                    Err(_) => failures.note(&ConnectError::TimedOut(self.time_limit)),
                }
            }
        }
        Err(BackendError::failed(failures.0.join("; on another try: ")))
    }

    fn in_order<T>(&self, mut choices: Vec<T>) -> Vec<T> {
        if self.session.get_load_balance_hosts() == LoadBalanceHosts::Random {
            choices.sort_by_cached_key(|_| random::<8>().ok());
        }
        choices
    }

    /// Logs in with or without TLS. The modes `allow` and `prefer` try the other way if the first fails.
    async fn negotiate(&self, config: Config, mode: Mode, failures: &mut Failures) -> Option<Session> {
        let ways: &[SslMode] = match mode {
            Mode::Disable => &[SslMode::Disable],
            Mode::Allow => &[SslMode::Disable, SslMode::Prefer],
            Mode::Prefer => &[SslMode::Prefer, SslMode::Disable],
            Mode::Require | Mode::VerifyCa | Mode::VerifyFull => &[SslMode::Require],
        };
        for way in ways {
            match self.attempt(config.clone(), *way).await {
                Ok(session) => return Some(session),
                Err(error) => failures.note(&error),
            }
        }
        None
    }

    async fn attempt(&self, mut config: Config, ssl_mode: SslMode) -> Result<Session, ConnectError> {
        config.ssl_mode(ssl_mode);
        if ssl_mode == SslMode::Disable {
            return Ok(self.log_in(&config, NoTls).await?);
        }
        Ok(self.log_in(&config, self.tls.clone()?).await?)
    }

    /// The first query is part of the login, because a pooler takes logins while its server is silent.
    async fn log_in<T>(&self, config: &Config, tls: T) -> Result<Session, tokio_postgres::Error>
    where
        T: MakeTlsConnect<Socket, Stream: Send + 'static>,
    {
        let (client, traffic) = config.connect(tls).await?;
        let mut traffic = Traffic::new(traffic);
        let login_name = config.get_application_name();
        let name = self.session.get_application_name().unwrap_or("hindlog");
        let row =
            traffic.carry(client.query_typed_one(IS_DIRECT, &[(&login_name, Type::TEXT), (&name, Type::TEXT)])).await?;
        Ok(Session { client, traffic, is_direct: row.try_get(0)? })
    }
}

/// Pairs each host with its address and its port. A single port serves all hosts.
fn servers(places: &Config) -> Result<Vec<Server>, ConnectError> {
    let addresses = places.get_hostaddrs();
    let ports = places.get_ports();
    let mut hosts = places.get_hosts().to_vec();
    if hosts.is_empty() {
        hosts.extend(addresses.iter().map(|address| Host::Tcp(address.to_string())));
    }
    if hosts.is_empty() || ![0, hosts.len()].contains(&addresses.len()) || ![0, 1, hosts.len()].contains(&ports.len()) {
        return Err(ConnectError::Hosts);
    }
    let server = |(index, host)| Server {
        host,
        address: addresses.get(index).copied(),
        port: ports.get(index).or(ports.first()).copied().unwrap_or(DEFAULT_PORT),
    };
    Ok(hosts.into_iter().enumerate().map(server).collect())
}

impl Server {
    /// The addresses to try. `None` stands for the host's Unix socket.
    fn addresses(&self) -> Result<Vec<Option<IpAddr>>, ConnectError> {
        let (Host::Tcp(name), None) = (&self.host, self.address) else { return Ok(vec![self.address]) };
        let found =
            (&**name, self.port).to_socket_addrs().map_err(|error| ConnectError::Lookup(name.clone(), error))?;
        Ok(found.map(|address| Some(address.ip())).collect())
    }
}
