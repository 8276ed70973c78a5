//! Replaces this program with the latest release. Nothing else ever looks for one.

use std::io::Read;
use std::path::Path;
use std::process::Command;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use ouroboros_core::document::Problem;
use ouroboros_core::log::OrLog;
use ouroboros_core::{regex, text};
use semver::Version;
use serde_json::json;

use crate::args::{Overrides, UpdateArgs};
use crate::config::{Config, environment};
use crate::console::{Console, Exit, Page, UNSURE};

const LARGEST_DOWNLOAD: usize = 200_000_000;
/// Our name on PyPI and npm.
const PACKAGE: &str = include_str!("../../../../dist/NAME").trim_ascii();

pub(super) async fn update(
    UpdateArgs { check, .. }: UpdateArgs,
    console: &Console,
) -> Result<Exit> {
    let config = Config::load(environment(), &Overrides::new())?;
    let own = std::env::current_exe()?.canonicalize()?;
    if let Some((manager, way)) = package_manager(&own).filter(|_| !check) {
        let hint = format!("Update it {way}, then run `ouroboros setup refresh`.");
        bail!(Problem::new(format!("{manager} installed this copy"), hint));
    }
    let url = config.text("update.url").or(option_env!("OUROBOROS_RELEASES")).ok_or_else(|| {
        Problem::new(
            "this copy does not know where releases are",
            "Set `update.url` to the folder that has a release's files.",
        )
    })?;
    if !regex!(r"^(?:https://|http://(?:127\.0\.0\.1|localhost)[:/])").is_match(url) {
        bail!(Problem::new(format!("{url} is not an https address"), "Correct `update.url`."));
    }

    let current = Version::parse(env!("CARGO_PKG_VERSION"))?;
    let latest = download(url, "VERSION").await?;
    let latest = Version::parse(String::from_utf8_lossy(&latest).trim())
        .with_context(|| format!("{url} has no release"))?;
    let is_due = latest > current;
    if is_due && !check {
        install(url, &own, &latest).await?;
        let refreshed = Command::new(&own).args(["setup", "refresh", "--yes"]).output()?;
        // Status 2 means only that no host is installed, so that there was nothing to refresh.
        if refreshed.status.code() == Some(1) {
            Page::default()
                .styled(UNSURE, "Some host was not refreshed: run `ouroboros setup refresh`.")
                .tell();
        }
    }
    let value = json!({
        "current": current.to_string(),
        "latest": latest.to_string(),
        "available": is_due,
        "updated": is_due && !check,
    });
    console.show(&value, |page| {
        page.line(match (is_due, check) {
            (false, _) => format!("{current} is up to date."),
            (true, true) => {
                format!("{latest} is out, and this is {current}. Get it with `ouroboros update`.")
            }
            (true, false) => {
                format!("Updated from {current} to {latest}. Restart any agent that is open.")
            }
        });
    });
    Ok(Exit::Done)
}

/// Replaces the program at `own`, but only once the new one has been seen to start.
async fn install(url: &str, own: &Path, version: &Version) -> Result<()> {
    let name = format!("ouroboros-{}-{}.tar.gz", std::env::consts::ARCH, std::env::consts::OS);
    let archive = download(url, &name).await?;
    let checksum = download(url, &format!("{name}.sha256")).await?;
    ensure!(
        checksum.starts_with(text::digest(&archive).as_bytes()),
        "{name} does not have its checksum\nNothing was changed. Try again later."
    );
    let file_name = format!("ouroboros{}", std::env::consts::EXE_SUFFIX);
    let program =
        unpack(&archive, &file_name)?.with_context(|| format!("{name} holds no program"))?;

    let beside = tempfile::tempdir_in(own.parent().unwrap_or(own))
        .with_context(|| format!("{} cannot be replaced by this user", own.display()))?;
    let new = beside.path().join(file_name);
    fs_err::write(&new, program)?;
    fs_err::set_permissions(&new, own.metadata()?.permissions())?;

    let output = Command::new(&new).arg("--version").output();
    let printed = output.or_log("the new program cannot be started").map(|output| output.stdout);
    ensure!(
        printed.unwrap_or_default().trim_ascii_end().ends_with(format!(" {version}").as_bytes()),
        "the new program does not start on this machine\nNothing was changed."
    );
    Ok(self_replace::self_replace(new)?)
}

/// The content of one file of a `.tar.gz`.
fn unpack(archive: &[u8], file_name: &str) -> Result<Option<Vec<u8>>> {
    let mut archive = tar::Archive::new(flate2::read::GzDecoder::new(archive));
    for entry in archive.entries()?.filter_map(|entry| entry.or_log("the archive is damaged")) {
        if entry.path().is_ok_and(|path| path == Path::new(file_name)) {
            let mut content = Vec::new();
            entry.take(LARGEST_DOWNLOAD as u64).read_to_end(&mut content)?;
            return Ok(Some(content));
        }
    }
    Ok(None)
}

async fn download(url: &str, name: &str) -> Result<Vec<u8>> {
    let address = format!("{}/{name}", url.trim_end_matches('/'));
    let fetch = async {
        let client = reqwest::Client::builder()
            .https_only(url.starts_with("https:"))
            .connect_timeout(Duration::from_secs(10))
            .read_timeout(Duration::from_secs(30))
            .build()?;
        let mut response = client.get(&address).send().await?.error_for_status()?;
        let mut bytes = Vec::new();
        while let Some(chunk) = response.chunk().await? {
            bytes.extend(chunk);
            ensure!(bytes.len() <= LARGEST_DOWNLOAD, "it is larger than {LARGEST_DOWNLOAD} bytes");
        }
        Ok(bytes)
    };
    fetch.await.map_err(|error: anyhow::Error| {
        anyhow::anyhow!("{address} cannot be fetched: {}\nNothing was changed.", error.root_cause())
    })
}

/// Whoever else keeps track of this file, and how to have them update it.
fn package_manager(own: &Path) -> Option<(&'static str, String)> {
    let prefix = own.ancestors().nth(2).unwrap_or(own);
    let is_under = |name: &str| own.iter().any(|part| part == name);
    // A wheel puts a command with the package's name beside the program. A link of that name is
    // only what uv or pipx left in a folder that our own installer uses too.
    let is_from_wheel = own
        .with_file_name(format!("{PACKAGE}{}", std::env::consts::EXE_SUFFIX))
        .symlink_metadata()
        .is_ok_and(|command| command.is_file());
    let crates = fs_err::read_to_string(prefix.join(".crates.toml"));

    if is_under("node_modules") {
        Some(("npm", format!("with `npm install -g {PACKAGE}@latest`")))
    } else if is_from_wheel && prefix.join("pipx_metadata.json").exists() {
        Some(("pipx", format!("with `pipx upgrade {PACKAGE}`")))
    } else if is_from_wheel && prefix.join("uv-receipt.toml").exists() {
        Some(("uv", format!("with `uv tool upgrade {PACKAGE}`")))
    } else if is_from_wheel {
        Some(("pip or uv", format!("with `pip install -U {PACKAGE}` or `uvx {PACKAGE}@latest`")))
    } else if is_under("Cellar") {
        Some(("Homebrew", "with `brew upgrade ouroboros`".into()))
    } else if crates.is_ok_and(|crates| crates.contains("\"ouroboros-cli ")) {
        Some(("Cargo", "with the same `cargo install`".into()))
    } else {
        let is_managed =
            ["/usr/bin", "/nix/store", "/snap"].iter().any(|root| own.starts_with(root));
        (is_managed || is_under("scoop") || is_under("WinGet"))
            .then(|| ("a package manager", "with that".into()))
    }
}
