//! A server that takes logins only over TLS, and can present any of the certificates that `certificates.sh` makes.

use std::fs;

use super::server::Server;

pub struct TlsServer {
    pub server: Server,
}

impl TlsServer {
    pub fn new(server: Server) -> Self {
        server.run("bash", &["-c", include_str!("certificates.sh")]);
        server.sql("ALTER SYSTEM SET ssl = on");
        server.sql("ALTER SYSTEM SET fsync = off");
        let this = Self { server };
        this.admit("hostssl");
        this
    }

    /// Sets the kind of TCP connection that `pg_hba.conf` takes, from the next restart on.
    pub fn admit(&self, kind: &str) {
        let rules = format!("local all all trust\n{kind} all all 127.0.0.1/32 trust\n");
        fs::write(self.server.file("pg_hba.conf"), rules).unwrap();
    }

    /// Restarts the server with this certificate.
    pub fn present(&self, name: &str) {
        self.server.crash();
        self.server.run("cp", &[&format!("{name}.chain"), "data/server.crt"]);
        self.server.run("cp", &[&format!("{name}.key"), "data/server.key"]);
        self.server.resume();
    }

    /// The path of a file that the script made.
    pub fn file(&self, name: &str) -> String {
        self.server.folder().join(name).display().to_string()
    }
}
