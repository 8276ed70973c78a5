//! What a job is doing this moment. It is in files, not in the journal: it is worth nothing a
//! minute later, and must cost no more.

use std::io::Write;
use std::path::PathBuf;
use std::sync::PoisonError;

use jiff::Timestamp;
use ouroboros_core::routing::Tier;
use ouroboros_core::text;
use serde::{Deserialize, Serialize};

use crate::{Engine, Progress};

const ACTIVITY_BYTES: u64 = 16_000;

/// An attempt that is under way.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Worker {
    pub unit: usize,
    pub attempt: usize,
    pub agent: String,
    pub tier: Option<Tier>,
    pub since: Timestamp,
    /// Its latest action.
    pub activity: Option<String>,
}

/// Shows a worker as busy until it is dropped.
pub(crate) struct BusyWorker<'a> {
    engine: &'a Engine,
    unit: usize,
    file: PathBuf,
}

impl Drop for BusyWorker<'_> {
    fn drop(&mut self) {
        let _ = fs_err::remove_file(&self.file);
        self.engine.tell(Progress::Rested(self.unit));
    }
}

impl Engine {
    /// The last things that a job said, the latest last.
    pub fn activity(&self, id: &str) -> Vec<String> {
        let said = fs_err::read(self.activity_path(id)).unwrap_or_default();
        String::from_utf8_lossy(&said).lines().map(String::from).collect()
    }

    /// By unit.
    pub fn workers(&self, id: &str) -> Vec<Worker> {
        let folder = self.work_folder(id).read_dir().ok().filter(|_| self.is_running(id));
        let files = folder.into_iter().flatten().flatten().map(|file| file.path());
        let mut workers: Vec<Worker> = files
            .filter(|path| path.extension().is_some_and(|kind| kind == "worker"))
            .filter_map(|path| serde_json::from_slice(&fs_err::read(path).ok()?).ok())
            .collect();
        let said = self.activity(id);
        for worker in &mut workers {
            let own = format!("Unit {}: ", worker.unit);
            let last = said.iter().rev().find_map(|line| line.strip_prefix(&own));
            let opening = format!("attempt {} at ", worker.attempt);
            worker.activity = last.filter(|line| !line.starts_with(&opening)).map(String::from);
        }
        workers.sort_by_key(|worker| worker.unit);
        workers
    }

    pub(crate) fn begin_shift(&self, run: &str, worker: &Worker) -> BusyWorker<'_> {
        let file = self.work_folder(run).join(format!("{}.worker", worker.unit));
        let _ = fs_err::write(&file, serde_json::json!(worker).to_string());
        self.tell(Progress::Activity(worker.unit, ""));
        BusyWorker { engine: self, unit: worker.unit, file }
    }

    /// From here on, what this process says can be read as the activity of `id` too.
    pub(crate) fn broadcast(&self, id: &str) {
        let path = self.activity_path(id);
        let _ = fs_err::remove_file(&path);
        let file = std::fs::File::options().create(true).append(true).open(path);
        self.listeners.lock().unwrap_or_else(PoisonError::into_inner).extend(file);
    }

    pub(crate) fn tell(&self, progress: Progress<'_>) {
        let line = match progress {
            Progress::Phase(line) | Progress::Step(line) => line.into(),
            Progress::Activity(_, "") | Progress::Rested(_) => return (self.watcher)(progress),
            Progress::Activity(unit, action) => format!("Unit {unit}: {action}"),
        };
        for mut file in &*self.listeners.lock().unwrap_or_else(PoisonError::into_inner) {
            if file.metadata().is_ok_and(|file| file.len() > ACTIVITY_BYTES) {
                let _ = file.set_len(0);
            }
            let _ = file.write_all(format!("{}\n", text::headline(&line, 200)).as_bytes());
        }
        (self.watcher)(progress);
    }

    pub(crate) fn activity_path(&self, id: &str) -> PathBuf {
        self.lock_path(id).with_extension("activity")
    }
}
