//! Arguments of the commands that look after the program itself.

use std::path::PathBuf;

use clap::{Args, Subcommand, ValueEnum};

#[derive(Subcommand)]
pub(crate) enum PluginCommand {
    /// Show the plugins in a folder, and run nothing of them
    Discover {
        /// The folder
        target: PathBuf,
    },
    /// Show one that is installed: its commands, scopes, hooks and audit events
    Inspect {
        /// The plugin's name
        name: String,
    },
    /// List those that are installed
    List,
    /// Copy plugins from a folder or a git address. They do not run until you trust them
    #[command(visible_alias = "install")]
    Add {
        /// A folder, a git address, or the name of a plugin from either
        target: String,
        /// Which of several to take
        #[arg(long, value_name = "NAME")]
        plugin: Vec<String>,
        /// Where to find the plugin that is named
        #[arg(long, value_name = "SOURCE", conflicts_with = "plugin")]
        from: Option<String>,
    },
    /// Consent to a plugin's files as they are now, and grant it scopes
    Trust {
        /// The plugin's name
        name: String,
        /// A scope that it asks for
        #[arg(long)]
        scope: Vec<String>,
        /// Who consents, for the audit
        #[arg(long, value_name = "WHO", default_value = "user:cli")]
        granted_by: String,
    },
    /// Take back every scope
    Disable {
        /// The plugin's name
        name: String,
    },
    /// Delete it
    Remove {
        /// The plugin's name
        name: String,
    },
    /// Run one of its commands. `ouroboros NAME COMMAND …` does the same
    Run {
        /// The plugin's name
        name: String,
        /// One of its commands
        command: Option<String>,
        /// Do not ask, if the command wants a confirmation
        #[arg(long, short)]
        yes: bool,
        /// What the command is given
        #[arg(last = true)]
        arguments: Vec<String>,
    },
}

#[derive(Args, Clone, Copy)]
pub(crate) struct UpdateArgs {
    /// Only say whether there is a newer release
    #[arg(long, visible_alias = "dry-run", short = 'n')]
    pub(crate) check: bool,
    #[arg(long, short, hide = true)]
    yes: bool,
}

#[derive(Clone, Copy, ValueEnum)]
pub(crate) enum ReferencePage {
    Commands,
    Settings,
    Switching,
}

#[derive(Subcommand)]
pub(crate) enum ConfigCommand {
    /// Show each setting, and where its value comes from
    Show {
        /// Only those whose names start with this, such as `limits`
        section: Option<String>,
    },
    /// Change a setting
    Set {
        /// Its name, as `config show` has it
        key: String,
        /// A list is written like `[a, b]`
        #[arg(allow_hyphen_values = true)]
        value: String,
    },
    /// Show or choose the agent, for work and for model calls
    Backend {
        /// An agent, as `doctor` lists them
        name: Option<String>,
    },
    /// Check the configuration's files
    Validate,
    /// Write a configuration that explains each setting
    Init,
}
