//! Reads what a check has written. The code under test wrote it, so no link is followed.

use std::io;
use std::path::Path;
use std::time::SystemTime;

use ouroboros_toolchains::environment;
use ouroboros_toolchains::report::{self, ReportFile};
use ouroboros_workspace::{Checkout, CheckoutChanges};

use crate::Result;

const LARGEST_REPORT: u64 = 64 << 20;
const LARGEST_OTHER_FILE: u64 = 20 << 20;

/// The reports that were written since `started`, into the folder for them or into the checkout.
pub(crate) async fn reports(
    checkout: &Checkout,
    leftovers: &CheckoutChanges,
    reports: &Path,
    started: SystemTime,
) -> Result<Vec<ReportFile>> {
    let mut files = Vec::new();
    for entry in fs_err::read_dir(reports)? {
        files.push(entry?.path());
    }
    if !leftovers.added.is_empty() {
        let skipped: Vec<_> =
            environment::all().flat_map(|tools| tools.folders_without_reports).collect();
        let added = checkout.added_files(&skipped).await?;
        files.extend(added.iter().map(|path| checkout.path_of(path)));
    }
    // Tests that have one name are told apart by their order.
    files.sort();
    Ok(files.iter().filter_map(|path| read_report(path, started)).collect())
}

/// The file at `path`, if it is named as a report is and was written since `started`.
fn read_report(path: &Path, started: SystemTime) -> Option<ReportFile> {
    let name = path.file_name()?.to_string_lossy().into_owned();
    // A link could lead out of the sandbox.
    let about = path.symlink_metadata().ok().filter(std::fs::Metadata::is_file)?;
    if !about.modified().is_ok_and(|time| time >= started) || !report::is_report(&name) {
        return None;
    }

    let text = if about.len() > LARGEST_REPORT {
        Err(io::Error::other(format!("it is larger than {} MiB", LARGEST_REPORT >> 20)))
    } else {
        fs_err::read(path).map(|bytes| String::from_utf8_lossy(&bytes).into_owned())
    };
    Some(ReportFile { name, text })
}

/// The file at `path`, if it is a plain one of a modest size.
pub(crate) fn read_small(path: &Path) -> io::Result<Option<Vec<u8>>> {
    let is_plain_file = path
        .symlink_metadata()
        .is_ok_and(|about| about.is_file() && about.len() < LARGEST_OTHER_FILE);
    is_plain_file.then(|| fs_err::read(path)).transpose()
}
