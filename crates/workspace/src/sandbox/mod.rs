//! Confines a child process with the best mechanism that works on this machine.

mod bubblewrap;
#[cfg(target_os = "linux")]
mod landlock;
mod seatbelt;

use std::io;
use std::path::{Path, PathBuf};
use std::process::Stdio;

#[cfg(target_os = "linux")]
use crate::platform::reaper;
use crate::platform::{MARK, ProcessGroup, is_disk_full};
use crate::process::{End, Finished, Output, ProcessSpec, Running};
use crate::{TempFolder, nesting};

/// Where `/tmp` itself is not private, each of these leads some programs to the job's own folder.
const TEMP_VARIABLES: [&str; 4] = ["TMPDIR", "TMP", "TEMP", "MAC_CHROMIUM_TMPDIR"];
/// These name a file there: for the here-documents of zsh, and for the cache of Apple's compilers.
const TEMP_FILE_VARIABLES: [&str; 2] = ["TMPPREFIX", "xcrun_db"];

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Mechanism {
    Bubblewrap,
    Landlock,
    Seatbelt,
    None,
}

impl Mechanism {
    /// Strongest first.
    pub const ALL: [Self; 4] = [Self::Bubblewrap, Self::Seatbelt, Self::Landlock, Self::None];

    pub fn name(self) -> &'static str {
        match self {
            Self::Bubblewrap => "bubblewrap",
            Self::Landlock => "landlock",
            Self::Seatbelt => "seatbelt",
            Self::None => "none",
        }
    }
}

/// One thing that a check can be kept from doing.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Protection {
    NoOutsideWrites,
    NoSecretFiles,
    NoNetwork,
    NoSecretVariables,
}

impl Protection {
    pub const ALL: [Self; 4] =
        [Self::NoOutsideWrites, Self::NoSecretFiles, Self::NoNetwork, Self::NoSecretVariables];

    /// The words that a verdict shows. They are stored with it, so they must not change.
    pub fn description(self) -> &'static str {
        match self {
            Self::NoOutsideWrites => "no writes outside the checkout",
            Self::NoSecretFiles => "no reading of the Seed, the state folder or credentials",
            Self::NoNetwork => "no network for checks",
            Self::NoSecretVariables => "no secrets in the checks' variables",
        }
    }
}

/// A folder, and where the process should find it.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Mount {
    pub source: PathBuf,
    pub target: PathBuf,
}

/// What one process may do. It can read whatever is not hidden, and write only a private
/// temporary folder and what is listed here.
#[derive(Debug, Clone, Default)]
pub struct SandboxPolicy {
    /// The folder to work in, as the process sees it. Without one it is the temporary folder.
    pub cwd: Option<PathBuf>,
    /// The target comes from [`Sandbox::place`].
    pub checkout: Option<Mount>,
    pub writable: Vec<PathBuf>,
    /// Open even inside a hidden folder, and read-only even inside a writable one.
    pub readable: Vec<PathBuf>,
    /// Writes to these are thrown away where [`Sandbox::overlays`], and refused elsewhere.
    pub lent: Vec<Mount>,
    pub hidden: Vec<PathBuf>,
    /// New files can be made directly in this folder, and are thrown away. Only bubblewrap can do
    /// that.
    pub throwaway_overlay: Option<PathBuf>,
    pub network: bool,
}

#[derive(Debug, Clone)]
pub struct Sandbox {
    mechanism: Mechanism,
    overlays: bool,
    /// A program that runs [`reaper::serve`](crate::platform::reaper::serve).
    reaper: Option<PathBuf>,
}

impl Sandbox {
    /// Tries the mechanisms for real: containers and hardened kernels install them and forbid them.
    pub fn probe(candidates: &[Mechanism]) -> Self {
        let works = |mechanism: &Mechanism| match mechanism {
            Mechanism::Bubblewrap => bubblewrap::works(&[]),
            #[cfg(target_os = "linux")]
            Mechanism::Landlock => landlock::works(),
            Mechanism::Seatbelt => seatbelt::works(),
            _ => false,
        };
        let mechanism = candidates.iter().copied().find(works).unwrap_or(Mechanism::None);
        let overlays = mechanism == Mechanism::Bubblewrap
            && bubblewrap::works(&["--overlay-src", "/usr/share", "--tmp-overlay", "/usr/share"]);
        Self { mechanism, overlays, reaper: None }
    }

    /// Where no namespace holds a job's processes together, `program` is put above them on Linux.
    #[must_use]
    pub fn with_reaper(self, program: &Path) -> Self {
        let is_needed = cfg!(target_os = "linux") && self.mechanism != Mechanism::Bubblewrap;
        Self { reaper: is_needed.then(|| program.into()), ..self }
    }

    pub fn mechanism(&self) -> Mechanism {
        self.mechanism
    }

    pub fn overlays(&self) -> bool {
        self.overlays
    }

    /// Whether this mechanism can enforce `protection`.
    pub fn gives(&self, protection: Protection) -> bool {
        match protection {
            Protection::NoOutsideWrites | Protection::NoSecretFiles => {
                self.mechanism != Mechanism::None
            }
            Protection::NoNetwork => {
                matches!(self.mechanism, Mechanism::Bubblewrap | Mechanism::Seatbelt)
            }
            Protection::NoSecretVariables => true,
        }
    }

    /// How to get a mechanism that enforces more, if there is one.
    pub fn advice(&self) -> Option<&'static str> {
        match self.mechanism {
            Mechanism::Bubblewrap | Mechanism::Seatbelt => None,
            _ if cfg!(target_os = "linux") => Some(bubblewrap::advice()),
            _ if cfg!(target_os = "macos") => {
                Some("Seatbelt cannot start inside another sandbox. Run this from a terminal.")
            }
            _ => Some("There is no sandbox on this system. Use WSL 2."),
        }
    }

    /// Where a process finds a checkout of `project`.
    ///
    /// If it can be, at the project's own path: that hides the original, and paths recorded in
    /// virtual environments and build caches then lead to the code under test.
    pub fn place(&self, checkout: &Path, project: &Path) -> Mount {
        let target = if self.keeps_projects_path() { project } else { checkout };
        Mount { source: checkout.into(), target: target.into() }
    }

    /// Whether every checkout appears at the project's own path.
    pub fn keeps_projects_path(&self) -> bool {
        self.mechanism == Mechanism::Bubblewrap
    }

    /// `on_line` is given each line of the job's stdout.
    pub async fn run(
        &self,
        job: &ProcessSpec,
        policy: &SandboxPolicy,
        on_line: &mut (dyn FnMut(&str) + Send),
    ) -> io::Result<Finished> {
        let mut on_any_line = |output, line: &str| {
            if output == Output::Stdout {
                on_line(line);
            }
        };
        self.run_watching(job, policy, &mut on_any_line).await
    }

    /// The same for a caller that watches stderr too.
    pub async fn run_watching(
        &self,
        job: &ProcessSpec,
        policy: &SandboxPolicy,
        on_line: &mut (dyn FnMut(Output, &str) + Send),
    ) -> io::Result<Finished> {
        let finished = self.spawn(job, policy)?.finish(job, on_line).await?;
        // What fails for want of space says nothing about the work, and must not be recorded.
        if finished.end != End::Exited(0)
            && policy.checkout.as_ref().is_some_and(|mount| is_disk_full(&mount.source))
        {
            return Err(io::Error::new(
                io::ErrorKind::StorageFull,
                "No space left on the disk of the state folder",
            ));
        }
        Ok(finished)
    }

    pub fn spawn(&self, job: &ProcessSpec, policy: &SandboxPolicy) -> io::Result<Running> {
        let has_namespaces = self.mechanism == Mechanism::Bubblewrap;
        // Beside the checkout a crash leaves nothing for good, but only a mount keeps its path
        // short.
        let beside = policy
            .checkout
            .as_ref()
            .filter(|_| has_namespaces)
            .and_then(|mount| mount.source.parent());
        let parent = match (beside, self.mechanism) {
            (Some(beside), _) => beside.into(),
            // The path of macOS's own folder leaves too little of the 104 bytes of a socket's path.
            (None, Mechanism::Seatbelt) => "/tmp".into(),
            (None, _) => std::env::temp_dir(),
        };
        let holder = TempFolder::new_in(&parent)?;
        let temp = holder.path().to_owned();
        let (mark, mut policy) = (temp.to_string_lossy(), policy.resolved());
        policy.readable.extend(self.reaper.clone());
        nesting::leave_note(&job.env, &temp)?;
        // A reaper has the mark too, and must not be killed for it.
        let family =
            ProcessGroup::new((!has_namespaces && self.reaper.is_none()).then_some(&mark))?;
        let wrapper = match self.mechanism {
            Mechanism::Bubblewrap => bubblewrap::wrapper(job, &policy, &temp, self.overlays),
            Mechanism::Seatbelt => seatbelt::wrapper(&policy, &temp),
            #[cfg(target_os = "linux")]
            _ if let Some(program) = &self.reaper => reaper::wrapper(program, &family),
            Mechanism::Landlock | Mechanism::None => vec![],
        };
        let mut argv = wrapper.into_iter().chain(job.argv.iter().map(Into::into));
        let mut command =
            tokio::process::Command::new(argv.next().ok_or(io::ErrorKind::InvalidInput)?);
        family.prepare(command.args(argv).env_clear().envs(&job.env));
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        if !has_namespaces {
            let cwd = policy.cwd.as_ref().unwrap_or(&temp);
            command.current_dir(cwd).env("PWD", cwd).env(MARK, &*mark);
            command.envs(TEMP_VARIABLES.map(|name| (name, &temp)));
            command.envs(TEMP_FILE_VARIABLES.map(|name| (name, temp.join(name))));
        }
        let child = match self.mechanism {
            #[cfg(target_os = "linux")]
            Mechanism::Landlock => landlock::spawn(&mut command, &policy, &temp)?,
            _ => command.spawn()?,
        };
        family.add(&child)?;
        Ok(Running { group: family, child, temp: holder, stderr_reader: None })
    }
}

impl SandboxPolicy {
    /// Rules hold for real paths, and only for those that exist.
    fn resolved(&self) -> Self {
        let real = |paths: &[PathBuf]| paths.iter().filter_map(|p| p.canonicalize().ok()).collect();
        Self {
            writable: real(&self.writable),
            readable: real(&self.readable),
            hidden: real(&self.hidden),
            lent: self.lent.iter().filter(|mount| mount.source.exists()).cloned().collect(),
            ..self.clone()
        }
    }

    fn writes<'a>(&'a self, temp: &'a Path) -> impl Iterator<Item = &'a Path> {
        let checkout = self.checkout.iter().map(|mount| &mount.source);
        self.writable.iter().chain(checkout).map(PathBuf::as_path).chain([temp])
    }

    fn reads(&self) -> impl Iterator<Item = &Path> {
        self.readable
            .iter()
            .chain(self.lent.iter().map(|mount| &mount.source))
            .map(PathBuf::as_path)
    }
}
