//! Windows.

use std::{
    fs::{File, Metadata},
    io,
    path::Path,
};

use signal_hook::consts::{SIGINT, SIGTERM};
use tokio::signal::windows::{CtrlBreak, CtrlC, ctrl_break, ctrl_c};

/// The requests to stop: Ctrl-C and Ctrl-Break. Once this exists, they no longer end the process by themselves.
pub struct StopSignals {
    interrupt: CtrlC,
    terminate: CtrlBreak,
}

impl StopSignals {
    pub fn listen() -> io::Result<Self> {
        Ok(Self { interrupt: ctrl_c()?, terminate: ctrl_break()? })
    }

    /// Returns the number that the signal has on Unix.
    pub async fn next(&mut self) -> i32 {
        tokio::select! {
            _ = self.interrupt.recv() => SIGINT,
            _ = self.terminate.recv() => SIGTERM,
        }
    }
}

/// Windows has no such limit on sockets.
pub fn allow_open_files(_wanted: u64) -> io::Result<()> {
    Ok(())
}

/// Creates or empties a file. Its folder decides who may read it.
pub fn create_private(path: &Path) -> io::Result<File> {
    File::create(path)
}

pub fn has_other_hard_link(file: &Path) -> bool {
    File::open(file).and_then(winapi_util::file::information).is_ok_and(|information| information.number_of_links() > 1)
}

pub fn is_for_temporary_files(folder: &Path) -> bool {
    std::env::temp_dir().canonicalize().is_ok_and(|temporary| temporary == folder)
}

/// A new file gets its owner from the user and its access list from its folder, as the files of a Git checkout do.
pub fn copy_ownership(_from: &Path, _metadata: &Metadata, _to: &File) -> anyhow::Result<()> {
    Ok(())
}
