//! Managing plugins, and running their commands.

use anyhow::Result;
use ouroboros_core::document::Problem;
use ouroboros_core::text;
use ouroboros_engine::Error;
use ouroboros_plugins::{Manifest, Plugin, PluginStore, Trust};
use serde_json::json;

use crate::args::PluginCommand;
use crate::config::{environment, state_folder};
use crate::console::{BOLD, Console, DIM, Exit, GOOD, PLAIN, Page, UNSURE};
use crate::listen::{Listener, agrees};

pub(super) fn shelf() -> Result<PluginStore> {
    Ok(PluginStore::of(&std::path::absolute(state_folder(&environment())?)?))
}

pub(super) async fn plugin(command: PluginCommand, console: &Console) -> Result<Exit> {
    manage(command, console).await.map_err(|error| match error.downcast() {
        Ok(ouroboros_plugins::Error::Input(problem)) => problem.into(),
        Ok(ouroboros_plugins::Error::Blocked(problem)) => Error::Paused(problem).into(),
        Ok(other) => other.into(),
        Err(error) => error,
    })
}

async fn manage(command: PluginCommand, console: &Console) -> Result<Exit> {
    let shelf = shelf()?;
    let plugins = match command {
        PluginCommand::Discover { target } => {
            let (_, found): (Vec<_>, Vec<_>) =
                ouroboros_plugins::discover(&target)?.into_iter().unzip();
            console.show(&found, |page| found.iter().for_each(|one| manifest(page, one)));
            return Ok(Exit::Done);
        }
        PluginCommand::Inspect { name } => {
            let (plugin, events) = (shelf.get(&name)?, shelf.events(&name));
            let mut value = json!(plugin);
            value["audit"] = json!(events);
            console.show(&value, |page| {
                manifest(page, &plugin.manifest);
                standing(page.line(""), &plugin);
                for event in &events[events.len().saturating_sub(10)..] {
                    let [at, kind] = ["occurred_at", "event_type"]
                        .map(|key| event[key].as_str().unwrap_or_default());
                    page.styled(DIM, format!("  {at:.19}  {kind}"));
                }
            });
            return Ok(Exit::Done);
        }
        PluginCommand::List => {
            shelf.names().iter().map(|name| shelf.get(name)).collect::<Result<_, _>>()?
        }
        PluginCommand::Add { target, from: Some(source), .. } => {
            shelf.install(&source, &[target])?
        }
        PluginCommand::Add { target, plugin, .. } => shelf.install(&target, &plugin)?,
        PluginCommand::Trust { name, scope, granted_by } => {
            vec![shelf.trust(&name, &scope, &granted_by)?]
        }
        PluginCommand::Disable { name } => vec![shelf.disable(&name)?],
        PluginCommand::Remove { name } => {
            shelf.remove(&name)?;
            console.show(&json!({"removed": name}), |page| {
                page.line(format!("Removed {name}."));
            });
            return Ok(Exit::Done);
        }
        PluginCommand::Run { name, command, yes, arguments } => {
            return run(&shelf, [&name, &command.unwrap_or_default()], yes, &arguments, console)
                .await;
        }
    };
    console.show(&plugins, |page| {
        if plugins.is_empty() {
            page.line("No plugin is installed. Add one with `ouroboros plugin add FOLDER`.");
        }
        for plugin in &plugins {
            standing(page, plugin);
        }
    });
    Ok(Exit::Done)
}

async fn run(
    shelf: &PluginStore,
    [name, command]: [&str; 2],
    yes: bool,
    arguments: &[String],
    console: &Console,
) -> Result<Exit> {
    let folder = std::env::current_dir()?;
    let call = shelf.prepare(name, command, &folder)?;
    let question = text::printable(&format!("{} Go ahead?", call.command.summary)).into_owned();
    if call.command.requires_confirmation
        && !yes
        && !(Listener::stdin().is_terminal() && agrees(question).await?)
    {
        let hint = format!("Confirm with `ouroboros {name} --yes {command} …`.");
        return Err(
            Error::Paused(Problem::new(format!("`{command}` wants a confirmation"), hint)).into()
        );
    }
    let (mut kept, mut stdout) = (Vec::new(), std::io::stdout());
    let out: &mut dyn std::io::Write = if console.is_json() { &mut kept } else { &mut stdout };
    let status = call.run(arguments, [out, &mut std::io::stderr()]).await?;
    console.show(&json!({"plugin": name, "command": command, "status": status, "stdout": String::from_utf8_lossy(&kept)}), |_| {});
    Ok(Exit::Own(status))
}

fn standing(page: &mut Page, plugin: &Plugin) {
    let is_trusted = plugin.trust_state == Trust::Trusted;
    page.span(
        if is_trusted { GOOD } else { UNSURE },
        format!("{:10}", text::name(&plugin.trust_state)),
    );
    page.span(BOLD, &plugin.name).line(format!(" {}", plugin.version));
    if !is_trusted {
        page.indented(10, DIM, plugin.wants(&plugin.missing_required_scopes).hint);
    }
}

fn manifest(page: &mut Page, manifest: &Manifest) {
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
