//! A scratch folder to run the command in.

use std::collections::BTreeSet;
use std::fs;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::Value;
use tempfile::TempDir;

/// The test key that signed both peer ledgers.
pub const PEER_KEY: &str = "03a107bff3ce10be1d70dd18e74bc09967e4d6309ba50d5f1ddc8664125531b8";

/// The path of a file under `fixtures/`.
pub fn fixture(path: &str) -> String {
    format!("{}/fixtures/{path}", env!("CARGO_MANIFEST_DIR"))
}

/// The path of a file under `tests/inputs/`, which holds inputs as agents and people really write them.
pub fn input(name: &str) -> String {
    format!("{}/tests/inputs/{name}", env!("CARGO_MANIFEST_DIR"))
}

/// The text of such a file.
pub fn input_text(name: &str) -> String {
    fs::read_to_string(input(name)).unwrap()
}

/// Commands run with this folder as their working folder, its `store` as their store, and its `state` for heads.
pub struct Sandbox {
    folder: TempDir,
    names_store: bool,
    /// The user that commands run as, if that is not the tests' own.
    user: Option<u32>,
}

/// How a command ended.
#[derive(Debug)]
pub struct Ran {
    pub code: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Sandbox {
    /// With no store yet.
    pub fn new() -> Self {
        Self { folder: tempfile::tempdir().unwrap(), names_store: true, user: None }
    }

    /// Someone who has no store and names none.
    pub fn stranger() -> Self {
        Self { names_store: false, ..Self::new() }
    }

    /// With no store yet, and for a user whom file permissions bind. They do not bind root.
    pub fn unprivileged() -> Self {
        const NOBODY: u32 = 65534;
        let sandbox = Self::new();
        if !rustix::process::geteuid().is_root() {
            return sandbox;
        }
        // The build folder may be closed to that user.
        sandbox.sh(&format!("cp \"$0\" hindlog && chown {NOBODY} ."));
        Self { user: Some(NOBODY), ..sandbox }
    }

    /// Runs a script that must succeed, as in [`Sandbox::shell`], and returns what it printed.
    #[track_caller]
    pub fn sh(&self, script: &str) -> String {
        let output = self.shell(script).output().unwrap();
        assert!(output.status.success(), "{script}: {}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8(output.stdout).unwrap()
    }

    /// With a store of this name.
    pub fn with_store(name: &str) -> Self {
        let sandbox = Self::new();
        sandbox.run(&["init", "--name", name]).expect(0);
        sandbox
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), contents).unwrap();
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    /// Copies the files of one folder here to another, replacing it.
    pub fn copy_folder(&self, from: &str, to: &str) {
        let _ = fs::remove_dir_all(self.path(to));
        for file in fs::read_dir(self.path(from)).unwrap().map(Result::unwrap) {
            self.write(Path::new(to).join(file.file_name()).to_str().unwrap(), fs::read(file.path()).unwrap());
        }
    }

    /// Takes a snapshot of the whole machine, which nothing on that machine can tell from the machine itself. A second
    /// link keeps the identity of the signer's mark.
    pub fn snapshot(&self, name: &str) {
        self.sh(&format!("mkdir {name} && cp -r store state {name} && ln -f store/*-signer-* {name}/store"));
    }

    /// Puts the whole machine back to a [`Sandbox::snapshot`].
    pub fn roll_back_to(&self, name: &str) {
        self.sh(&format!("rm -r store state && cp -r {name}/* . && ln -f {name}/store/*-signer-* store"));
        self.sh("truncate -s 0 store/*-signer-*");
    }

    /// The command, not yet started.
    pub fn command(&self, arguments: &[&str]) -> Command {
        self.program(&self.binary(), arguments)
    }

    /// A shell script in which `$0` is the command, not yet started.
    pub fn shell(&self, script: &str) -> Command {
        self.program("bash", &["-c", script, &self.binary()])
    }

    fn binary(&self) -> String {
        match self.user {
            Some(_) => self.path("hindlog").display().to_string(),
            None => env!("CARGO_BIN_EXE_hindlog").into(),
        }
    }

    pub fn location(&self) -> hindlog::Location {
        hindlog::Location { store: self.path("store"), state: self.path("state") }
    }

    /// The store, opened in this process.
    pub fn node(&self) -> hindlog::Node {
        hindlog::Node::open(&self.location()).unwrap()
    }

    fn program(&self, program: &str, arguments: &[&str]) -> Command {
        let mut command = Command::new(program);
        command.args(arguments).current_dir(self.folder.path());
        command.env("HINDLOG_STORE", "store").env("HINDLOG_STATE", "state").env("NO_COLOR", "1");
        if let Some(user) = self.user {
            command.uid(user).gid(user);
        }
        if !self.names_store {
            command.env_remove("HINDLOG_STORE").env_remove("XDG_DATA_HOME").env("HOME", self.folder.path());
        }
        command
    }

    pub fn run(&self, arguments: &[&str]) -> Ran {
        self.pipe(arguments, "")
    }

    /// Runs it with this standard input.
    pub fn pipe(&self, arguments: &[&str], input: impl Into<Vec<u8>>) -> Ran {
        let output = assert_cmd::Command::from_std(self.command(arguments)).write_stdin(input).output().unwrap();
        let text = |bytes| String::from_utf8_lossy(bytes).into_owned();
        Ran { code: output.status.code().unwrap_or(-1), stdout: text(&output.stdout), stderr: text(&output.stderr) }
    }

    /// Runs it with `--json`, demands this exit status, and reads the result.
    #[track_caller]
    pub fn json(&self, arguments: &[&str], code: i32) -> Value {
        serde_json::from_str(&self.run(&[&["--json"], arguments].concat()).expect(code).stdout).unwrap()
    }

    /// The store's public key.
    pub fn key(&self) -> String {
        self.run(&["key"]).expect(0).stdout.trim().into()
    }

    /// Seals an action with these further flags, and gives its id.
    pub fn record(&self, flags: &[&str]) -> String {
        self.run(&[&["record", "--action", "chat"], flags].concat()).expect(0).stdout.trim().into()
    }

    /// Whether any file of the store holds this text, or any record does once it is decompressed.
    pub fn store_holds(&self, text: &str) -> bool {
        let node = self.node();
        let mut records = node.list(&Default::default(), usize::MAX).unwrap().into_iter();
        let shown = |record: hindlog::Listed| serde_json::to_string(&node.show(&record.id.into()).unwrap()).unwrap();
        records.any(|record| shown(record).contains(text)) || self.files_hold_any(&[text])
    }

    pub fn files_hold_any(&self, wanted: &[impl AsRef<[u8]>]) -> bool {
        let mut files = fs::read_dir(self.path("store")).unwrap().map(|file| fs::read(file.unwrap().path()).unwrap());
        files.any(|bytes| wanted.iter().any(|wanted| memchr::memmem::find(&bytes, wanted.as_ref()).is_some()))
    }

    /// The rows of private values and payloads, as the database holds them.
    pub fn stored_private(&self) -> BTreeSet<Vec<u8>> {
        let database = rusqlite::Connection::open(self.path("store/log.sqlite")).unwrap();
        let mut query =
            database.prepare("SELECT value FROM private_values UNION ALL SELECT value FROM payloads").unwrap();
        query.query_map([], |row| row.get(0)).unwrap().map(Result::unwrap).collect()
    }

    /// Runs an erasure, and checks that it removes rows, and that no file of the store holds a copy of one.
    #[track_caller]
    pub fn erase_for_good(&self, arguments: &[&str]) -> Value {
        let before = self.stored_private();
        assert!(self.files_hold_any(&[before.first().unwrap()]));
        let erased = self.json(&[&["erase"], arguments].concat(), 0);
        let after = self.stored_private();
        let gone: Vec<_> = before.difference(&after).collect();
        assert!(!gone.is_empty() && !self.files_hold_any(&gone), "{} rows were removed", gone.len());
        erased
    }
}

impl Ran {
    #[track_caller]
    pub fn expect(self, code: i32) -> Self {
        assert_eq!(self.code, code, "{}{}", self.stdout, self.stderr);
        self
    }

    /// The one line that a refusal or bad input gets.
    #[track_caller]
    pub fn error_line(self, code: i32) -> String {
        let stderr = self.expect(code).stderr;
        assert_eq!(stderr.lines().count(), 1, "{stderr}");
        stderr.trim().into()
    }
}

/// The text with what differs from run to run replaced: ids and keys.
pub fn steady(text: &str) -> String {
    let is_hex = |word: &str| word.len() >= 8 && word.bytes().all(|byte| byte.is_ascii_hexdigit());
    let steady = |piece: &str| {
        let word = piece.trim_end_matches(|c: char| !c.is_ascii_alphanumeric());
        if is_hex(word) { piece.replace(word, "<hex>") } else { piece.into() }
    };
    text.split_inclusive(|c: char| !c.is_ascii_alphanumeric()).map(steady).collect()
}
