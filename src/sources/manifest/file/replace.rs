//! Replaces a file in one step, with all that it had but its content.

use std::{
    collections::BTreeMap,
    fs::{self, File},
    io::{self, Write},
    os::unix::fs::{MetadataExt, fchown},
    path::Path,
    sync::{
        Arc, LazyLock,
        atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst},
    },
};

use anyhow::{Context, anyhow, ensure};
use rustix::{
    fs::{XattrFlags, fgetxattr, flistxattr, fremovexattr, fsetxattr},
    io::Errno,
};
use signal_hook::{
    consts::{SIGINT, SIGTERM},
    flag, low_level,
};

/// Linux's limit on one extended attribute, and on the list of their names.
const MAX_ATTRIBUTE_BYTES: usize = 64 << 10;

/// Fails, and changes nothing, if the file no longer holds `old` or anything about it cannot be kept.
pub fn replace(path: &Path, old: &[u8], new: &[u8]) -> anyhow::Result<()> {
    static SIGNALS: LazyLock<io::Result<Signals>> = LazyLock::new(Signals::register);
    let signals = SIGNALS.as_ref().map_err(|error| anyhow!("cannot handle signals: {error}"))?;
    signals.deferred_during(|| write_and_rename(path, old, new))
}

fn write_and_rename(path: &Path, old: &[u8], new: &[u8]) -> anyhow::Result<()> {
    let metadata = fs::metadata(path)?;
    ensure!(!metadata.permissions().readonly(), "the file is read-only");
    let mut temporary = tempfile::NamedTempFile::new_in(path.parent().context("no folder")?)?;
    temporary.write_all(new)?;
    let file = temporary.as_file();
    let created = file.metadata()?;
    if (created.uid(), created.gid()) != (metadata.uid(), metadata.gid()) {
        fchown(file, Some(metadata.uid()), Some(metadata.gid())).context("its owner and group cannot be kept")?;
    }
    copy_attributes(&File::open(path)?, file).context("its extended attributes cannot be kept")?;
    file.set_permissions(metadata.permissions())?;
    file.sync_all()?;
    ensure!(fs::read(path)? == old, "the file changed meanwhile");
    temporary.persist(path).map_err(|failure| failure.error)?;
    Ok(())
}

/// On Linux these include access control lists and security labels, which a new file may inherit from its folder.
fn copy_attributes(from: &File, to: &File) -> Result<(), Errno> {
    let wanted = attributes(from)?;
    let inherited = attributes(to)?;
    for name in inherited.keys().filter(|name| !wanted.contains_key(*name)) {
        fremovexattr(to, name.as_slice())?;
    }
    for (name, value) in wanted.iter().filter(|(name, value)| inherited.get(*name) != Some(value)) {
        fsetxattr(to, name.as_slice(), value, XattrFlags::empty())?;
    }
    Ok(())
}

fn attributes(file: &File) -> Result<BTreeMap<Vec<u8>, Vec<u8>>, Errno> {
    let mut names = vec![0; MAX_ATTRIBUTE_BYTES];
    let length = match flistxattr(file, names.as_mut_slice()) {
        Err(Errno::NOTSUP) => 0,
        listed => listed?,
    };
    let read = |name: &[u8]| {
        let mut value = vec![0; MAX_ATTRIBUTE_BYTES];
        let length = fgetxattr(file, name, value.as_mut_slice())?;
        value.truncate(length);
        Ok((name.to_vec(), value))
    };
    names[..length].split(|&byte| byte == 0).filter(|name| !name.is_empty()).map(read).collect()
}

/// SIGINT and SIGTERM end the process at once, except while a temporary file exists.
struct Signals {
    may_end: Arc<AtomicBool>,
    /// The signal that has arrived, or zero.
    pending: Arc<AtomicUsize>,
}

impl Signals {
    fn register() -> io::Result<Self> {
        let signals = Self { may_end: Arc::new(AtomicBool::new(true)), pending: Arc::default() };
        for signal in [SIGINT, SIGTERM] {
            flag::register_usize(signal, Arc::clone(&signals.pending), signal as usize)?;
            flag::register_conditional_default(signal, Arc::clone(&signals.may_end))?;
        }
        Ok(signals)
    }

    fn deferred_during(&self, work: impl FnOnce() -> anyhow::Result<()>) -> anyhow::Result<()> {
        self.may_end.store(false, SeqCst);
        let result = work();
        self.may_end.store(true, SeqCst);
        match self.pending.load(SeqCst) {
            0 => {}
            signal => low_level::emulate_default_handler(signal as i32)?,
        }
        result
    }
}
