//! Runs the user's `helm`, `kustomize` or `kubectl`, with no shell, within limits of time and output.

use std::{
    io::{self, Read},
    path::PathBuf,
    process::{Command, Stdio},
    sync::mpsc,
    thread,
    time::Instant,
};

use super::{job::Failure, workspace::Options};
use crate::{model::text::inline, sources::files::secrets};

const MAX_OUTPUT_BYTES: u64 = 128 << 20;
const MAX_ERROR_BYTES: u64 = 1 << 20;
/// No connection can be made to port 0, so whatever would be downloaded fails at once.
const NO_PROXY_AT_ALL: &str = "http://127.0.0.1:0";

/// What a worker needs of the workspace.
pub struct Runner {
    pub options: Options,
    pub roots: Vec<PathBuf>,
}

impl Runner {
    /// Returns standard output. `missing` is the message for a program that is not there.
    pub fn run(&self, command: &mut Command, missing: &str) -> Result<String, Failure> {
        let name = command.get_program().to_string_lossy().into_owned();
        if !self.options.allows_network {
            command
                .envs(["HTTP_PROXY", "HTTPS_PROXY", "http_proxy", "https_proxy"].map(|name| (name, NO_PROXY_AT_ALL)));
            command.env_remove("NO_PROXY").env_remove("no_proxy").env("GIT_ALLOW_PROTOCOL", "none");
        }
        let deadline = Instant::now() + self.options.time_limit;
        let spawned = command
            .env("GIT_TERMINAL_PROMPT", "0")
            .stdin(Stdio::null())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn();
        let mut child = spawned.map_err(|error| match error.kind() {
            io::ErrorKind::NotFound => Failure::NoProgram(missing.to_owned()),
            _ => Failure::NoProgram(format!("cannot run {name}: {error}")),
        })?;
        let output = read_in_background(child.stdout.take(), MAX_OUTPUT_BYTES + 1);
        let remarks = read_in_background(child.stderr.take(), MAX_ERROR_BYTES);
        let within_time =
            |pipe: &mpsc::Receiver<Vec<u8>>| pipe.recv_timeout(deadline.saturating_duration_since(Instant::now())).ok();
        let output = within_time(&output);
        let is_too_long = output.as_ref().is_some_and(|bytes| bytes.len() as u64 > MAX_OUTPUT_BYTES);
        let Some((output, remarks)) =
            output.filter(|_| !is_too_long).and_then(|output| Some((output, within_time(&remarks)?)))
        else {
            let _ = child.kill();
            child.wait()?;
            let limit = humantime::format_duration(self.options.time_limit);
            let cause = if is_too_long {
                format!("wrote more than {} MiB", MAX_OUTPUT_BYTES >> 20)
            } else {
                format!("took longer than {limit}")
            };
            return Err(Failure::Broken(format!("{name} {cause}")));
        };
        if !child.wait()?.success() {
            return Err(self.failure(&name, &String::from_utf8_lossy(&remarks)));
        }
        String::from_utf8(output).map_err(|_| Failure::Broken(format!("{name} wrote something that is not text")))
    }

    fn failure(&self, program: &str, remarks: &str) -> Failure {
        if remarks.contains("127.0.0.1:0") || remarks.contains("' not allowed") {
            return Failure::needs_network("it downloads something");
        }
        if remarks.contains("external plugins disabled")
            || remarks.contains("unable to find plugin")
            || remarks.contains("loading generator plugins")
        {
            return Failure::skipped("it needs a Kustomize plugin, and driftgate runs none");
        }
        // Both programs may quote a whole manifest, or its values.
        if secrets::in_text(remarks) || remarks.contains("\"data\":") {
            return Failure::Broken(format!(
                "{program} failed; its message may quote a Secret, so run it yourself to see why"
            ));
        }
        let lines = remarks.lines().skip_while(|line| !line.to_lowercase().starts_with("error")).map(str::trim);
        let mut cause =
            lines.filter(|line| !line.is_empty() && !line.starts_with("Use --debug")).collect::<Vec<_>>().join(" ");
        for root in &self.roots {
            cause = cause.replace(&format!("{}/", root.display()), "");
        }
        // Kustomize wraps an error once for each layer, so the cause comes last.
        let start = if program == "helm" { 0 } else { cause.ceil_char_boundary(cause.len().saturating_sub(300)) };
        Failure::Broken(format!("{program} failed: {}{}", if start > 0 { "..." } else { "" }, inline(&cause[start..])))
    }
}

fn read_in_background(pipe: Option<impl Read + Send + 'static>, limit: u64) -> mpsc::Receiver<Vec<u8>> {
    let (sender, receiver) = mpsc::channel();
    thread::spawn(move || {
        let mut bytes = Vec::new();
        let _ = pipe.map(|pipe| pipe.take(limit).read_to_end(&mut bytes));
        let _ = sender.send(bytes);
    });
    receiver
}
