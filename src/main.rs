//! The `driftgate` command.

fn main() -> std::process::ExitCode {
    driftgate::run()
}
