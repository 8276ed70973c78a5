//! `detect`: the commands that a project is checked with.

use anyhow::{Result, bail};
use ouroboros_core::document::Problem;
use ouroboros_toolchains::{OVERRIDES, to_toml};

use super::context::open_engine;
use crate::args::DetectArgs;
use crate::console::{Console, DIM, Exit};
use crate::render;

pub(super) async fn detect(arguments: DetectArgs, console: &Console) -> Result<Exit> {
    let DetectArgs { dir, write, force } = arguments;
    let project = open_engine()?.detect(&dir).await?;

    let path = dir.join(OVERRIDES);
    let remark = if write || force {
        if path.exists() && !force {
            let cause = format!("{} exists", path.display());
            bail!(Problem::new(cause, "Add `--force` to write over it."));
        }
        fs_err::create_dir_all(path.parent().unwrap_or(&dir))?;
        fs_err::write(&path, to_toml(&project))?;
        format!("Written to {}.", path.display())
    } else {
        format!("{OVERRIDES} overrides these.")
    };

    console.show(&project, |page| {
        render::project(page, &project);
        page.styled(DIM, remark);
    });
    Ok(Exit::Done)
}
