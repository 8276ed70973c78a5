//! Showing and changing the settings.

use anyhow::Result;
use ouroboros_agents::Agent;
use ouroboros_core::document::Problem;
use ouroboros_engine::Role;
use serde_json::{Value, json};

use crate::args::{ConfigCommand, Overrides};
use crate::config::{self, Config, KEYS, environment, state_folder};
use crate::console::{Console, DIM, Exit, PLAIN};

pub(super) fn config(command: Option<ConfigCommand>, console: &Console) -> Result<Exit> {
    // Setting a value must work while the configuration is faulty: that is how it is mended.
    let state = state_folder(&environment())?;
    let load = || Config::load(environment(), &Overrides::default());
    match command.unwrap_or(ConfigCommand::Show { section: None }) {
        ConfigCommand::Show { section } => show(&load()?, section.as_deref(), console)?,
        ConfigCommand::Set { key, value } => {
            let (value, path) = config::set(&state, &key, &value)?;
            console.show(&json!({"key": key, "value": value, "file": path}), |page| {
                page.span(PLAIN, format!("{key} = {value}"))
                    .styled(DIM, format!("  in {}", path.display()));
            });
        }
        ConfigCommand::Backend { name } => {
            if let Some(name) = name {
                for key in ["orchestrator.runtime_backend", "llm.backend"] {
                    config::set(&state, key, &name)?;
                }
            }
            show_backends(&load()?, console);
        }
        ConfigCommand::Validate => {
            let config = load()?;
            config.check_names()?;
            let unread = std::collections::BTreeMap::from_iter(config.unread());
            console.show(&json!({"valid": true, "unread": unread}), |page| {
                for (name, instead) in &unread {
                    page.span(PLAIN, format!("{name} is not read. ")).styled(DIM, instead);
                }
                page.line("The configuration is valid.");
            });
        }
        ConfigCommand::Init => {
            let (path, created) = config::init(&state)?;
            console.show(&json!({"file": path, "created": created}), |page| {
                let fate = if created { "was written." } else { "exists, and was left as it is." };
                page.line(format!("{} {fate}", path.display()));
            });
        }
    }
    Ok(Exit::Done)
}

fn show_backends(config: &Config, console: &Console) {
    let agents = config.agents();
    let [worker, judge] =
        [Role::Worker, Role::Judge].map(|role| agents.agent(role).map(Agent::name));
    let result = json!({"worker": worker.as_ref().ok(), "model": judge.as_ref().ok()});
    console.show(&result, |page| {
        for (label, agent) in [("Work", worker), ("Model calls", judge)] {
            let name = agent.unwrap_or_else(|problem| problem.to_string());
            page.line(format!("{label}: {name}"));
        }
    });
}

fn show(config: &Config, section: Option<&str>, console: &Console) -> Result<()> {
    let wanted = |name: &str| {
        section.is_none_or(|section| name == section || name.starts_with(&format!("{section}.")))
    };
    let keys: Vec<_> = KEYS.iter().filter(|key| wanted(key.name)).collect();
    if keys.is_empty() {
        let cause = format!("`{}` is not a section", section.unwrap_or_default());
        return Err(Problem::new(cause, "`ouroboros config show` lists them all.").into());
    }
    let redactor = config.redactor();
    let value = |name| {
        let text = config.setting(name).map(|setting| redactor.redact(&setting.value.to_string()));
        text.map_or(Value::Null, |text| serde_json::from_str(&text).unwrap_or(text.into()))
    };
    let mut all = json!({});
    for key in &keys {
        all[key.section()][key.leaf()] = value(key.name);
    }
    console.show(&all, |page| {
        for key in keys {
            let source = config.setting(key.name).and_then(|setting| setting.source.as_ref());
            match (value(key.name), source) {
                (Value::Null, _) => page.styled(DIM, key.name),
                (value, None) => page.line(format!("{} = {value}", key.name)),
                (value, Some(source)) => page
                    .span(PLAIN, format!("{} = {value}", key.name))
                    .styled(DIM, format!("  from {source}")),
            };
        }
    });
    Ok(())
}
