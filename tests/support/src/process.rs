//! Child processes that cannot outlive this one.

use std::{
    fs,
    os::unix::process::CommandExt,
    path::{Path, PathBuf},
    process::{Child, Command, ExitStatus, Stdio},
};

/// A shell that runs a command once this process is gone, however it went: its standard input closes then.
pub(crate) struct Watchdog(Child);

impl Watchdog {
    pub fn new(script: &str, argument: impl AsRef<std::ffi::OsStr>) -> Self {
        let mut shell = Command::new("sh");
        shell.arg("-c").arg(format!("read _; {script}")).arg(argument).process_group(0);
        Self(shell.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).spawn().expect("sh"))
    }
}

impl Drop for Watchdog {
    fn drop(&mut self) {
        let _ = (self.0.kill(), self.0.wait());
    }
}

pub struct Process {
    child: Child,
    log: PathBuf,
    watchdog: Option<Watchdog>,
}

impl Process {
    /// Its output is appended to `log`.
    pub fn spawn(command: &mut Command, log: &Path) -> Self {
        let file = fs::OpenOptions::new().create(true).append(true).open(log).expect("a log file");
        command.stdin(Stdio::null()).stdout(file.try_clone().expect("a log file")).stderr(file);
        let child = command.spawn().unwrap_or_else(|error| panic!("cannot start {command:?}: {error}"));
        Self { watchdog: Some(Watchdog::new("kill -9 $0", child.id().to_string())), child, log: log.into() }
    }

    pub fn log(&self) -> String {
        String::from_utf8_lossy(&fs::read(&self.log).unwrap_or_default()).into()
    }

    pub fn exit_status(&mut self) -> Option<ExitStatus> {
        self.child.try_wait().expect("the process's status").inspect(|_| self.watchdog = None)
    }

    /// Waits for `check`, and fails with the log if the process ends first.
    pub fn wait_for(&mut self, what: &str, mut check: impl FnMut() -> bool) {
        crate::until(what, || {
            assert!(self.exit_status().is_none(), "a process ended while waiting for {what}:\n{}", self.log());
            check()
        });
    }

    /// `name` is as for `kill`, such as `STOP`.
    pub fn signal(&self, name: &str) {
        let _ = Command::new("sh").args(["-c", "kill -$0 $1", name, &self.child.id().to_string()]).status();
    }

    pub fn terminate(&mut self) -> ExitStatus {
        self.signal("TERM");
        crate::eventually(|| self.exit_status().ok_or_else(|| "the process to end".into()))
    }

    pub fn kill(&mut self) {
        self.watchdog = None;
        let _ = (self.child.kill(), self.child.wait());
    }

    /// Seconds of CPU so far. Linux only.
    pub fn cpu(&self) -> f64 {
        let stat = fs::read_to_string(format!("/proc/{}/stat", self.child.id())).expect("/proc");
        let fields = stat.rsplit(')').next().unwrap_or_default().split_whitespace();
        fields.skip(11).take(2).filter_map(|ticks| ticks.parse::<f64>().ok()).sum::<f64>() / 100.0
    }

    /// Resident memory in MiB: now, and at its peak. Linux only.
    pub fn memory(&self) -> (f64, f64) {
        Self::memory_of(self.child.id())
    }

    pub fn memory_of(pid: u32) -> (f64, f64) {
        let status = fs::read_to_string(format!("/proc/{pid}/status")).expect("/proc");
        let read = |key| {
            status.lines().find_map(|line| line.strip_prefix(key)?.split_whitespace().next()?.parse::<f64>().ok())
        };
        (read("VmRSS:").unwrap_or(0.0) / 1024.0, read("VmHWM:").unwrap_or(0.0) / 1024.0)
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        self.kill();
    }
}
