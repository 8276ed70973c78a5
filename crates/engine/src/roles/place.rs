//! The tree that a role is asked about, and the checkout of it that the role stands in.

use std::path::Path;

use ouroboros_agents::{Agent, Tools};
use ouroboros_checks::{CheckoutConfig, LocalCheckRunner, PreparedCheckout};
use ouroboros_core::id::TreeId;
use ouroboros_workspace::{TempFolder, TreeFiles};
use serde::Serialize;

use super::agent_files::with_base_agent_files;
use super::{ExcerptRequest, ProjectNotes};
use crate::{Engine, Result};

/// It costs nothing until a model is called, so a replay makes no checkout and no excerpt.
pub(crate) struct Place<'a> {
    tree: TreeId,
    checkouts: Checkouts<'a>,
}

enum Checkouts<'a> {
    /// A run's, which can give a checkout the project's packages.
    OfRun(&'a LocalCheckRunner),
    ForReading {
        config: Box<CheckoutConfig>,
        /// What the configuration rests on: its scratch folder, and perhaps a history.
        _folders: Vec<TempFolder>,
    },
}

/// What a prompt says of the project.
#[derive(Serialize)]
pub(crate) struct ShownCode {
    notes: Option<ProjectNotes>,
    excerpt: String,
}

/// It is removed when it is dropped, with whatever the role has written.
pub(crate) struct RoleCheckout {
    pub(crate) prepared: PreparedCheckout,
    /// The changed files that it holds as the base has them, because they instruct agents.
    pub(crate) restored: Vec<String>,
}

impl<'a> Place<'a> {
    pub(crate) fn in_run(runner: &'a LocalCheckRunner, tree: TreeId) -> Self {
        Self { tree, checkouts: Checkouts::OfRun(runner) }
    }

    /// `config` is given the folder for checkouts. `history` is kept for as long as the place.
    pub(crate) fn for_reading(
        tree: TreeId,
        history: Option<TempFolder>,
        config: impl FnOnce(&Path) -> CheckoutConfig,
    ) -> Result<Self> {
        let scratch = TempFolder::new()?;
        let config = Box::new(config(scratch.path()));
        let folders = history.into_iter().chain([scratch]).collect();
        Ok(Self { tree, checkouts: Checkouts::ForReading { config, _folders: folders } })
    }

    pub(crate) fn files(&self) -> Result<TreeFiles<'_>> {
        Ok(self.config().tree(&self.tree)?)
    }

    /// The notes are the base's, whatever the tree is.
    pub(crate) async fn shown(
        &self,
        engine: &Engine,
        request: ExcerptRequest,
    ) -> Result<ShownCode> {
        let notes = ProjectNotes::of(&self.base_files()?, &engine.settings.redactor)?;
        Ok(ShownCode { notes, excerpt: self.excerpt(engine, request).await? })
    }

    pub(crate) async fn excerpt(&self, engine: &Engine, request: ExcerptRequest) -> Result<String> {
        let (indexes, files) = (engine.indexes.clone(), self.files()?);
        let excerpt = files.in_background(move |files| indexes.excerpt(files, &request)).await?;
        Ok(engine.settings.redactor.redact(&excerpt))
    }

    /// A fresh checkout for a role that has `tools`, if it has any.
    pub(crate) async fn checkout(
        &self,
        agent: &Agent,
        tools: Tools,
    ) -> Result<Option<RoleCheckout>> {
        if tools == Tools::None {
            return Ok(None);
        }
        let (base, tree) = (self.base_files()?, self.tree.clone());
        let argv = if let Agent::Command(argv) = agent { argv.clone() } else { vec![] };
        let safe =
            base.in_background(move |base| with_base_agent_files(base, &tree, &argv)).await?;
        let prepared = match &self.checkouts {
            Checkouts::OfRun(runner) if tools == Tools::All => {
                runner.prepared(&safe.tree, None).await?
            }
            _ => PreparedCheckout::for_reading(self.config(), &safe.tree).await?,
        };
        Ok(Some(RoleCheckout { prepared, restored: safe.restored }))
    }

    fn base_files(&self) -> Result<TreeFiles<'_>> {
        Ok(self.config().tree(&self.config().base)?)
    }

    pub(crate) fn config(&self) -> &CheckoutConfig {
        match &self.checkouts {
            Checkouts::OfRun(runner) => runner.config(),
            Checkouts::ForReading { config, .. } => config,
        }
    }
}
