//! A PostgreSQL server of a test's own, on loopback. Its programs must be on the PATH.

use std::net::TcpListener;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use tempfile::TempDir;

pub struct Server {
    folder: TempDir,
    pub port: u16,
    /// The server refuses to run as root.
    as_root: bool,
}

impl Server {
    pub fn start() -> Self {
        let server = Self::unstarted();
        server.run("initdb", &["--no-sync", "-U", "hindlog", "-A", "trust"]);
        server.resume();
        server
    }

    /// A streaming replica of this server.
    pub fn replica(&self) -> Self {
        let replica = Self::unstarted();
        replica.run(
            "pg_basebackup",
            &["-D", replica.file("").to_str().unwrap(), "-d", &self.url(), "-R", "-c", "fast", "--no-sync"],
        );
        replica.resume();
        replica
    }

    pub fn url(&self) -> String {
        format!("postgres://hindlog@127.0.0.1:{}/postgres", self.port)
    }

    /// A file in the server's data folder.
    pub fn file(&self, name: &str) -> PathBuf {
        self.folder.path().join("data").join(name)
    }

    /// The folder of the server's Unix socket. Programs that run as its owner start there.
    pub fn folder(&self) -> &Path {
        self.folder.path()
    }

    pub fn resume(&self) {
        let options = format!("-h 127.0.0.1 -p {} -k {}", self.port, self.folder.path().display());
        self.run("pg_ctl", &["-l", "log", "-o", &options, "-w", "start"]);
    }

    /// Stops it as a crash would.
    pub fn crash(&self) {
        self.run("pg_ctl", &["-m", "immediate", "-w", "stop"]);
    }

    pub fn sql(&self, statement: &str) -> String {
        self.run("psql", &["-XAt", "-d", &self.url(), "-c", statement]).trim().into()
    }

    /// Waits until the query gives true.
    pub fn await_true(&self, query: &str) {
        let holds = |_| {
            std::thread::sleep(Duration::from_millis(50));
            self.sql(query) == "t"
        };
        assert!((0..1200).any(holds), "never true: {query}");
    }

    /// Runs a program as the server's owner.
    pub fn run(&self, program: &str, arguments: &[&str]) -> String {
        let output = self.command(program).args(arguments).output().unwrap();
        assert!(output.status.success(), "{program}: {}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8(output.stdout).unwrap()
    }

    fn unstarted() -> Self {
        let folder = tempfile::tempdir().unwrap();
        let as_root = folder.path().metadata().unwrap().uid() == 0;
        if as_root {
            assert!(Command::new("chown").arg("postgres").arg(folder.path()).status().unwrap().success());
        }
        Self { folder, port: free_port(), as_root }
    }

    /// A program that will run as the server's owner, in the folder above the data folder.
    pub fn command(&self, program: &str) -> Command {
        let mut command = Command::new(if self.as_root { "setpriv" } else { program });
        if self.as_root {
            command.args(["--reuid=postgres", "--regid=postgres", "--clear-groups", program]);
        }
        command.current_dir(self.folder.path()).env("PGDATA", self.file("")).env("HOME", self.folder.path());
        command
    }
}

pub fn free_port() -> u16 {
    TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port()
}

impl Drop for Server {
    fn drop(&mut self) {
        let _ = self.command("pg_ctl").args(["-m", "immediate", "-w", "stop"]).output();
    }
}
