//! What the tests of verdicts, the rule and hosts share.

use serde_json::Value;

use crate::support::Sandbox;

impl Sandbox {
    /// A gateway with two referees on file, `r1` and `r2`.
    pub fn with_referees() -> (Self, [Self; 2]) {
        let (gateway, referees) = (Self::with_store("gateway"), ["r1", "r2"].map(Self::with_store));
        for (name, referee) in ["r1", "r2"].iter().zip(&referees) {
            gateway.run(&["peer", "add", name, &referee.key()]).expect(0);
        }
        (gateway, referees)
    }

    /// The ask to `referee` about a new record of `peer`'s.
    pub fn ask_about(&self, referee: &str, peer: &str) -> String {
        let about = format!("{peer}={}", self.record(&["--peer", peer]));
        self.run(&["verdict", "ask", "--referee", referee, "--about", &about]).expect(0).stdout
    }

    pub fn issue(&self, ask: &str, ruling: &str) -> String {
        self.pipe(&["verdict", "issue", "-", "--ruling", ruling], ask).expect(0).stdout
    }

    pub fn receive(&self, delivery: &str) -> Value {
        serde_json::from_str(&self.pipe(&["--json", "verdict", "receive", "-"], delivery).expect(0).stdout).unwrap()
    }

    /// Judges a new record of `peer`'s itself.
    pub fn judge(&self, peer: &str, ruling: &str, flags: &[&str]) -> Value {
        let about = format!("{peer}={}", self.record(&["--peer", peer]));
        self.json(&[&["verdict", "record", "--about", &about, "--ruling", ruling], flags].concat(), 0)
    }

    pub fn contradicted(&self, peer: &str) -> Value {
        self.json(&["counts", peer], 0)["peers"][peer]["contradicted"]["count"].clone()
    }

    /// Runs a command whose words hold no spaces.
    #[track_caller]
    pub fn says(&self, command: &str, code: i32) -> String {
        self.run(&command.split(' ').collect::<Vec<_>>()).expect(code).stdout
    }

    /// The `outcome` of each thing that a command did.
    #[track_caller]
    pub fn outcomes(&self, command: &str, code: i32) -> Vec<String> {
        outcomes(&self.json(&command.split(' ').collect::<Vec<_>>(), code))
    }

    /// Every sealed change of routing as `change peer`, each opened and checked as a third party would.
    pub fn choices(&self) -> Vec<String> {
        let listed = self.json(&["list", "--all", "--type", "local_routing_choice"], 0);
        let open = |record: &Value| {
            let opening = self.run(&["show", record["id"].as_str().unwrap(), "--opening"]).expect(0).stdout;
            let report = self.pipe(&["--json", "verify", "-", "--key", &self.key()], &*opening).expect(0).stdout;
            let report: Value = serde_json::from_str(&report).unwrap();
            let observed = if opening.contains("observed_on_host") { "observed " } else { "" };
            format!("{observed}{} {}", report["change"].as_str().unwrap(), report["peer"].as_str().unwrap())
        };
        listed["records"].as_array().unwrap().iter().map(open).collect()
    }
}

pub fn outcomes(result: &Value) -> Vec<String> {
    result["outcomes"].as_array().unwrap().iter().map(|acted| acted["outcome"].as_str().unwrap().into()).collect()
}
