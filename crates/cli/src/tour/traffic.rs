//! The made-up calls of the tour, and what a test suite says of them.

use serde_json::json;

pub const BUSY: &str = "provider-a";
pub const FAULTY: &str = "provider-b";
pub const STEADY: &str = "provider-c";

/// One day's calls. In each round the busy provider serves ten, and each of the others one.
pub struct Day {
    pub name: &'static str,
    calls: Vec<Call>,
}

struct Call {
    provider: &'static str,
    factors: [usize; 2],
    answer: usize,
}

impl Day {
    /// Every provider gets one answer in 50 wrong.
    pub fn healthy(name: &'static str) -> Self {
        Self::new(name, 20, 50)
    }

    /// The faulty provider gets every third answer wrong.
    pub fn faulty(name: &'static str) -> Self {
        Self::new(name, 9, 3)
    }

    fn new(name: &'static str, rounds: usize, faulty_period: usize) -> Self {
        let mut calls = Vec::new();
        for round in 0..rounds {
            for (provider, share, period) in [(BUSY, 10, 50), (FAULTY, 1, faulty_period), (STEADY, 1, 50)] {
                for served in round * share + 1..=(round + 1) * share {
                    let factors = [6 + calls.len() % 7, 7 + round];
                    let answer = factors[0] * factors[1] - usize::from(served % period == 0);
                    calls.push(Call { provider, factors, answer });
                }
            }
        }
        Self { name, calls }
    }

    /// The calls as JSON Lines for `record`.
    pub fn calls(&self) -> Vec<String> {
        let line = |(number, Call { provider, factors: [left, right], answer }): (usize, &Call)| {
            let labels = json!({ "request": format!("{}-{number}", self.name) });
            let input = format!("{left} x {right}");
            json!({ "action": "chat", "peer": provider, "labels": labels, "input": input, "output": answer, "keep": true })
                .to_string()
        };
        (1..).zip(&self.calls).map(line).collect()
    }

    /// The test suite's results as CSV for `verdict record`.
    pub fn results(&self) -> Vec<String> {
        let mut rows = vec!["request,ruling,note".to_owned()];
        for (number, call) in (1..).zip(&self.calls) {
            let product = call.factors[0] * call.factors[1];
            let ruling = if call.answer == product { "pass,".into() } else { format!("fail,expected {product}") };
            rows.push(format!("{}-{number},{ruling}", self.name));
        }
        rows
    }
}
