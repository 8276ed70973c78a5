//! `detect`: the commands that a project is checked with.

use std::path::Path;

use anyhow::{Result, bail};
use ouroboros_core::document::Problem;
use ouroboros_toolchains::{OVERRIDES, to_toml};

use super::context::open_engine;
use crate::args::DetectArgs;
use crate::console::{BAD, Console, DIM, Exit, PLAIN};
use crate::render;

pub(super) async fn detect(arguments: DetectArgs, console: &Console) -> Result<Exit> {
    let DetectArgs { dir, write, ask, force } = arguments;
    let path = dir.join(OVERRIDES);
    if (write || ask) && path.exists() && !force {
        let cause = format!("{} exists", path.display());
        bail!(Problem::new(cause, "Add `--force` to write over it."));
    }
    if ask {
        return Box::pin(ask_model(&dir, &path, console)).await;
    }

    let project = open_engine()?.detect(&dir).await?;
    let remark = if write || force {
        save(&path, &to_toml(&project))?
    } else {
        format!("{OVERRIDES} overrides these. If they are wrong, `--ask` has a model write it.")
    };
    console.show(&project, |page| {
        render::project(page, &project);
        page.styled(DIM, remark);
    });
    Ok(Exit::Done)
}

async fn ask_model(dir: &Path, path: &Path, console: &Console) -> Result<Exit> {
    let proposed = open_engine()?.propose_checks(dir).await?;
    let saved = proposed.works.then(|| save(path, &proposed.mechanical_toml)).transpose()?;

    console.show(&proposed, |page| {
        page.indented(0, PLAIN, &proposed.mechanical_toml).line("");
        page.flow(0, PLAIN, &proposed.explanation);
        for fault in &proposed.faults {
            page.styled(BAD, format!("`{}`: {}", fault.command, fault.cause));
        }
        page.line(format!("Spent {}.", proposed.usage));
        match &saved {
            Some(saved) => page.line(format!("{saved} Read it, and commit it if it is right.")),
            None => page.line(format!(
                "It does not work, so nothing was written. Remove the cause and ask again, or \
                 correct it and save it as {OVERRIDES}."
            )),
        };
    });
    Ok(if proposed.works { Exit::Done } else { Exit::Failed })
}

/// Returns the sentence that says so.
fn save(path: &Path, overrides: &str) -> Result<String> {
    fs_err::create_dir_all(path.parent().unwrap_or(path))?;
    fs_err::write(path, overrides)?;
    Ok(format!("Written to {}.", path.display()))
}
