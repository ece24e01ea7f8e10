//! What came of a command or an HTTP request, and assertions that look at the cause.

use serde_json::Value;

#[derive(Debug)]
pub struct Outcome {
    pub ok: bool,
    /// The exit code, or the HTTP status; -1 when there is none.
    pub code: i32,
    /// Standard output, or the body.
    pub output: String,
    /// Standard error; or the warnings, one `Warning: ` line each, and an error's message.
    pub remarks: String,
}

impl Outcome {
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.output).unwrap_or_else(|error| panic!("{error}: {self:?}"))
    }

    #[track_caller]
    pub fn succeeded(self) -> Self {
        assert!(self.ok, "failed with {}:\n{}\n{:.3000}", self.code, self.remarks, self.output);
        self
    }

    #[track_caller]
    pub fn failed_with(self, cause: &str) -> Self {
        let named = self.remarks.contains(cause) || self.output.contains(cause);
        assert!(
            !self.ok && named,
            "expected a failure with {cause:?}, got {}:\n{}\n{:.3000}",
            self.code,
            self.remarks,
            self.output
        );
        self
    }

    /// Succeeded, with no warning that starts with a rule id.
    #[track_caller]
    pub fn admitted(self) -> Self {
        let is_rule_id =
            |word: &str| word.contains('-') && word.bytes().all(|byte| byte == b'-' || byte.is_ascii_lowercase());
        let from_rule = |warning: &str| warning.split_once(": ").is_some_and(|(word, _)| is_rule_id(word));
        assert!(!self.warnings().any(from_rule), "unexpected warning:\n{}", self.remarks);
        self.succeeded()
    }

    #[track_caller]
    pub fn denied_by(self, rule: &str) -> Self {
        self.failed_with(&format!("denied the request: {rule}: "))
    }

    /// Succeeded, with exactly one warning from `rule`.
    #[track_caller]
    pub fn warned_by(self, rule: &str) -> Self {
        let count = self.warnings().filter(|warning| warning.starts_with(&format!("{rule}: "))).count();
        assert_eq!(count, 1, "expected one warning from {rule}:\n{}", self.remarks);
        self.succeeded()
    }

    fn warnings(&self) -> impl Iterator<Item = &str> {
        self.remarks.lines().filter_map(|line| line.strip_prefix("Warning: "))
    }
}
