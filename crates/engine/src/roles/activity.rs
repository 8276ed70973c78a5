//! Tells the user what a role is doing with its tools.

use ouroboros_agents::Tools;
use ouroboros_core::text;
use ouroboros_workspace::TreeFiles;

use super::RoleCheckout;
use crate::Engine;

const LONGEST_ACTIVITY: usize = 120;

pub(crate) struct ActivityReporter<'a> {
    engine: &'a Engine,
    role: String,
    tools: Tools,
    files: TreeFiles<'a>,
    /// The project's folder as the role sees it, with a slash at the end.
    folder: String,
    last: String,
}

impl<'a> ActivityReporter<'a> {
    pub(crate) fn new(
        engine: &'a Engine,
        role: &str,
        tools: Tools,
        files: TreeFiles<'a>,
        checkout: &RoleCheckout,
    ) -> Self {
        let folder = format!("{}/", checkout.prepared.project_folder().display());
        Self { engine, role: role.replace('-', " "), tools, files, folder, last: String::new() }
    }

    pub(crate) fn report(&mut self, activity: &str) {
        let activity = activity.replace(&self.folder, "");
        let line = if self.tools == Tools::All {
            self.without_hidden_checks(&activity)
        } else {
            let activity = self.engine.settings.redactor.redact(&activity);
            format!("The {}: {}", self.role, text::headline(&activity, LONGEST_ACTIVITY))
        };
        if line != self.last {
            self.engine.say(&line);
            self.last = line;
        }
    }

    /// A role that writes and runs is trying hidden checks, and progress may reach an agent. So
    /// nothing is told but the names of the project's own files.
    fn without_hidden_checks(&self, activity: &str) -> String {
        let mut paths: Vec<_> =
            text::possible_paths(activity).filter(|path| self.files.has(path)).collect();
        paths.dedup();
        if paths.is_empty() {
            format!("The {} is trying things out", self.role)
        } else {
            format!("The {} is at {}", self.role, text::some_of(&paths))
        }
    }
}
