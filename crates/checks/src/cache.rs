//! What is kept from one run to the next: the base's results, its builds and its packages.
//!
//! An entry is a folder. It counts only once it has a seal, which is written last and says what the
//! folder held then. Whoever uses an entry holds a lock on it, so that nobody removes it meanwhile.

use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use ouroboros_core::log::OrLog;
use ouroboros_workspace::{TempFolder, in_background, platform, remove};

use crate::folder_summary::FolderSummary;

const CONTENT: &str = "content";
const SEAL: &str = "seal.json";
/// An entry that has not been used for this long is removed, however much room there is.
const LONGEST_UNUSED: Duration = Duration::from_hours(14 * 24);

#[derive(Debug, Clone)]
pub struct Cache {
    pub folder: PathBuf,
    pub most_bytes: u64,
}

/// An entry, which stays for as long as this value does.
#[derive(Debug)]
pub(crate) struct CacheEntry {
    folder: PathBuf,
    lock: File,
}

/// A folder for what is worth keeping: an entry if one can be had, or else one for this session.
pub(crate) enum KeptFolder {
    Cached(CacheEntry),
    OfSession(TempFolder),
}

pub(crate) enum Lookup {
    Found(CacheEntry),
    Absent,
    /// The entry in this folder no longer holds what it was sealed with.
    Damaged(PathBuf),
}

impl Cache {
    pub(crate) async fn look_up(&self, name: &str) -> Lookup {
        let folder = self.folder.join(name);
        let lock = File::open(&folder).ok().filter(|lock| lock.try_lock_shared().is_ok());
        let Some(lock) = lock.filter(|_| folder.join(SEAL).exists()) else { return Lookup::Absent };

        let entry = CacheEntry { folder, lock };
        let content = entry.path();
        let found = in_background(move || FolderSummary::of(&content, &[])).await;
        if seal_of(&entry.folder) != Some(found) {
            return Lookup::Damaged(entry.folder);
        }
        entry.lock.set_modified(SystemTime::now()).or_log("a cache entry's use was not noted");
        Lookup::Found(entry)
    }

    /// An empty entry in the place of any old one, unless that is in use.
    pub(crate) async fn begin(&self, name: &str) -> Option<CacheEntry> {
        let folder = self.folder.join(name);
        let begin = move || -> io::Result<Option<CacheEntry>> {
            platform::private_folder(&folder)?;
            let entry = CacheEntry { lock: File::open(&folder)?, folder };
            if entry.lock.try_lock().is_err() {
                return Ok(None);
            }
            remove(&entry.folder.join(SEAL))?;
            remove(&entry.path())?;
            fs_err::create_dir(entry.path())?;
            Ok(Some(entry))
        };
        in_background(begin).await.or_log("the cache cannot be written to").flatten()
    }

    /// Makes an entry that was begun count, and makes room for it.
    pub(crate) async fn seal(&self, entry: &CacheEntry) {
        let (cache, folder) = (self.clone(), entry.folder.clone());
        let sealed = in_background(move || -> io::Result<_> {
            let summary = FolderSummary::of(&folder.join(CONTENT), &[]);
            // One that could never fit stays unsealed, and goes at the next trimming.
            if summary.bytes <= cache.most_bytes {
                fs_err::write(folder.join(SEAL), serde_json::json!(summary).to_string())?;
            }
            cache.trim(false)
        });
        sealed.await.or_log("a cache entry was not sealed");
        entry.lock.try_lock_shared().or_log("a cache entry cannot be shared");
    }

    /// Removes what is unfinished or long unused, and then the least recently used until the rest
    /// fits. Entries that are in use stay. Returns the folders that went, or in a dry run would.
    pub fn trim(&self, dry_run: bool) -> io::Result<Vec<PathBuf>> {
        let mut entries: Vec<_> = self.entries().collect();
        entries.sort_by_key(|(_, unused)| *unused);

        let (mut kept_bytes, mut removed) = (0, Vec::new());
        for (folder, unused) in entries {
            let bytes = seal_of(&folder).map(|seal| seal.bytes);
            let fits = bytes.is_some_and(|bytes| kept_bytes + bytes <= self.most_bytes);
            let lock =
                (!fits || unused > LONGEST_UNUSED).then(|| File::open(&folder).ok()).flatten();
            let Some(_lock) = lock.filter(|lock| lock.try_lock().is_ok()) else {
                kept_bytes += bytes.unwrap_or(0);
                continue;
            };
            if !dry_run {
                // Without its seal, an entry that is only half removed is not taken for damaged.
                remove(&folder.join(SEAL))?;
                remove(&folder)?;
            }
            removed.push(folder);
        }
        Ok(removed)
    }

    /// The size of all sealed entries.
    pub fn bytes(&self) -> u64 {
        self.entries().filter_map(|(folder, _)| seal_of(&folder)).map(|seal| seal.bytes).sum()
    }

    /// Each entry's folder, and how long ago it was used.
    fn entries(&self) -> impl Iterator<Item = (PathBuf, Duration)> {
        self.folder.read_dir().into_iter().flatten().flatten().filter_map(|entry| {
            let used = entry.metadata().ok()?.modified().ok()?;
            Some((entry.path(), used.elapsed().unwrap_or_default()))
        })
    }
}

impl CacheEntry {
    /// The folder that holds its files.
    pub(crate) fn path(&self) -> PathBuf {
        self.folder.join(CONTENT)
    }
}

impl KeptFolder {
    pub(crate) fn new(entry: Option<CacheEntry>, scratch: &Path) -> io::Result<Self> {
        Ok(match entry {
            Some(entry) => Self::Cached(entry),
            None => Self::OfSession(TempFolder::new_in(scratch)?),
        })
    }

    pub(crate) fn path(&self) -> PathBuf {
        match self {
            Self::Cached(entry) => entry.path(),
            Self::OfSession(folder) => folder.path().into(),
        }
    }
}

fn seal_of(entry: &Path) -> Option<FolderSummary> {
    serde_json::from_slice(&fs_err::read(entry.join(SEAL)).ok()?).ok()
}

#[cfg(test)]
#[cfg(unix)]
mod tests {
    use super::*;

    async fn add(cache: &Cache, name: &str) -> CacheEntry {
        let entry = cache.begin(name).await.unwrap();
        fs_err::write(entry.path().join("file"), [0; 100]).unwrap();
        cache.seal(&entry).await;
        entry
    }

    #[tokio::test]
    async fn an_entry_counts_only_while_it_is_as_it_was_sealed() {
        let folder = tempfile::tempdir().unwrap();
        let cache = Cache { folder: folder.path().into(), most_bytes: 1_000 };

        let _unsealed = cache.begin("unsealed").await.unwrap();
        assert!(matches!(cache.look_up("unsealed").await, Lookup::Absent));

        let entry = add(&cache, "whole").await;
        assert!(matches!(cache.look_up("whole").await, Lookup::Found(_)));
        assert!(cache.begin("whole").await.is_none(), "it is in use");
        fs_err::write(entry.path().join("file"), "cut").unwrap();
        assert!(matches!(cache.look_up("whole").await, Lookup::Damaged(_)));
    }

    #[tokio::test]
    async fn the_least_recently_used_makes_room_unless_it_is_in_use() {
        let folder = tempfile::tempdir().unwrap();
        let roomy = Cache { folder: folder.path().into(), most_bytes: 1_000 };
        let mut entries = Vec::new();
        for (name, hours) in [("new", 1), ("old", 2), ("in use", 3)] {
            let entry = add(&roomy, name).await;
            entry.lock.set_modified(SystemTime::now() - Duration::from_hours(hours)).unwrap();
            entries.push(entry);
        }
        // A child that another test is starting may share a lock, so it is not enough to drop it.
        entries[..2].iter().for_each(|entry| entry.lock.unlock().unwrap());

        let tight = Cache { most_bytes: 150, ..roomy };
        assert_eq!(tight.trim(false).unwrap(), [folder.path().join("old")]);
        assert_eq!(tight.bytes(), 200);
    }
}
