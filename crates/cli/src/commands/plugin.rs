//! Managing plugins, and running their commands.

use anyhow::Result;
use ouroboros_core::document::Problem;
use ouroboros_core::text;
use ouroboros_engine::Error;
use ouroboros_plugins::{Plugin, PluginCall, PluginManifest, PluginOutput, PluginStore, Trust};
use serde_json::json;

use crate::args::PluginCommand;
use crate::config::{environment, state_folder};
use crate::console::{BOLD, Console, DIM, Exit, GOOD, PLAIN, Page, UNSURE};
use crate::listen::{Listener, agrees};

fn open_store() -> Result<PluginStore> {
    Ok(PluginStore::of(&std::path::absolute(state_folder(&environment())?)?))
}

pub(super) async fn plugin(command: PluginCommand, console: &Console) -> Result<Exit> {
    manage(command, console).await.map_err(|error| match error.downcast() {
        Ok(ouroboros_plugins::Error::Input(problem)) => problem.into(),
        Ok(ouroboros_plugins::Error::Blocked(problem)) => Error::paused(problem).into(),
        Ok(other) => other.into(),
        Err(error) => error,
    })
}

async fn manage(command: PluginCommand, console: &Console) -> Result<Exit> {
    let store = open_store()?;
    let plugins = match command {
        PluginCommand::Discover { target } => {
            let (_, found): (Vec<_>, Vec<_>) =
                ouroboros_plugins::discover(&target)?.into_iter().unzip();
            console.show(&found, |page| found.iter().for_each(|one| render_manifest(page, one)));
            return Ok(Exit::Done);
        }
        PluginCommand::Inspect { name } => {
            let (plugin, events) = (store.get(&name)?, store.events(&name));
            let mut value = json!(plugin);
            value["audit"] = json!(events);
            console.show(&value, |page| {
                render_manifest(page, &plugin.manifest);
                render_trust(page.line(""), &plugin);
                for event in &events[events.len().saturating_sub(10)..] {
                    let [at, kind] = ["occurred_at", "event_type"]
                        .map(|key| event[key].as_str().unwrap_or_default());
                    page.styled(DIM, format!("  {at:.19}  {kind}"));
                }
            });
            return Ok(Exit::Done);
        }
        PluginCommand::List => {
            store.names().iter().map(|name| store.get(name)).collect::<Result<_, _>>()?
        }
        PluginCommand::Add { target, from: Some(source), .. } => {
            store.install(&source, &[target])?
        }
        PluginCommand::Add { target, plugin, .. } => store.install(&target, &plugin)?,
        PluginCommand::Trust { name, scope, granted_by } => {
            vec![store.trust(&name, &scope, &granted_by)?]
        }
        PluginCommand::Disable { name } => vec![store.disable(&name)?],
        PluginCommand::Remove { name } => {
            store.remove(&name)?;
            console.show(&json!({"removed": name}), |page| {
                page.line(format!("Removed {name}."));
            });
            return Ok(Exit::Done);
        }
        PluginCommand::Run { name, command, yes, arguments } => {
            let command = command.unwrap_or_default();
            let folder = std::env::current_dir()?;
            let call = store.prepare(&name, &command, &folder)?;
            if call.command.requires_confirmation && !yes {
                confirm(&name, &call).await?;
            }
            return run(&name, call, &arguments, console).await;
        }
    };
    console.show(&plugins, |page| {
        if plugins.is_empty() {
            page.line("No plugin is installed. Add one with `ouroboros plugin add FOLDER`.");
        }
        for plugin in &plugins {
            render_trust(page, plugin);
        }
    });
    Ok(Exit::Done)
}

async fn confirm(name: &str, call: &PluginCall<'_>) -> Result<()> {
    let question = text::printable(&format!("{} Go ahead?", call.command.summary)).into_owned();
    if Listener::stdin().is_terminal() && agrees(question).await? {
        return Ok(());
    }
    let command = &call.command.name;
    let hint = format!("Confirm with `ouroboros {name} --yes {command} …`.");
    Err(Error::paused(Problem::new(format!("`{command}` wants a confirmation"), hint)).into())
}

async fn run(
    name: &str,
    call: PluginCall<'_>,
    arguments: &[String],
    console: &Console,
) -> Result<Exit> {
    let command = call.command.name.clone();
    // Under `--json` our stdout holds one value, so the plugin's output becomes a field of that.
    let mut captured = Vec::new();
    let stdout: &mut dyn std::io::Write =
        if console.is_json() { &mut captured } else { &mut std::io::stdout() };
    let status =
        call.run(arguments, PluginOutput { stdout, stderr: &mut std::io::stderr() }).await?;

    let stdout = String::from_utf8_lossy(&captured);
    let result = json!({"plugin": name, "command": command, "status": status, "stdout": stdout});
    console.show(&result, |_| {});
    Ok(Exit::Own(status))
}

fn render_trust(page: &mut Page, plugin: &Plugin) {
    let is_trusted = plugin.trust_state == Trust::Trusted;
    page.span(
        if is_trusted { GOOD } else { UNSURE },
        format!("{:10}", text::name(&plugin.trust_state)),
    );
    page.span(BOLD, &plugin.name).line(format!(" {}", plugin.version));
    if !is_trusted {
        page.indented(10, DIM, plugin.consent_problem(&plugin.missing_required_scopes).hint);
    }
}

fn render_manifest(page: &mut Page, manifest: &PluginManifest) {
    page.span(BOLD, &manifest.name)
        .line(format!(" {}  {}", manifest.version, manifest.description));
    page.line(format!("  runs     {}", manifest.entrypoint.command));
    for command in &manifest.commands {
        page.line(format!(
            "  command  {} ({}): {}",
            command.name,
            text::name(&command.risk),
            command.summary
        ));
    }
    for asked in &manifest.permissions {
        let need = if asked.required { "required" } else { "optional" };
        page.span(
            PLAIN,
            format!("  scope    {} ({}, {need}) ", asked.scope, text::name(&asked.risk)),
        )
        .styled(DIM, &asked.reason);
    }
    for hook in &manifest.hooks {
        page.line(format!("  hook     {}: {}", text::name(&hook.name), hook.entrypoint.command));
    }
}
