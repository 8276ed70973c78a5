//! The tool for the repositories that interviews draw on.

use ouroboros_core::event::Registered;
use ouroboros_engine::Result;
use serde_json::json;

use crate::call::{ToolAction, ToolCall};
use crate::parameters::BrownfieldAction::{Query, Register, Scan, SetDefault, SetDefaults};
use crate::parameters::{BrownfieldAction, BrownfieldParameters};
use crate::reply::ToolReply;

const SHOWN_REPOSITORIES: usize = 100;

/// Every action ends by listing the repositories.
pub(super) fn brownfield(call: &mut ToolCall, given: &BrownfieldParameters) -> Result<ToolAction> {
    let action = match (given.action, &given.path) {
        (Some(SetDefault), None) if given.indices.is_some() => SetDefaults,
        (Some(action), _) => action,
        (None, Some(_)) => Register,
        (None, None) => Query,
    };
    let takes_path = matches!(action, Register | SetDefault);
    let unused = [
        ("path", given.path.is_some() && !takes_path),
        ("is_default", given.is_default.is_some() && !takes_path),
        ("name", given.name.is_some() && action != Register),
        ("desc", given.desc.is_some() && action != Register),
        ("scan_root", given.scan_root.is_some() && action != Scan),
        ("indices", given.indices.is_some() && action != SetDefaults),
    ];
    call.note_unused(&unused, "it goes with another `action`");
    let all = perform(call, action, given)?;

    // The numbers are those of the whole list, because `indices` refers to them.
    let mut lines = Vec::new();
    for (number, repository) in (1..).zip(&all) {
        let is_shown = call.sender.may_reach(&repository.path)
            && (repository.is_default || !given.default_only)
            && format!("{} {}", repository.name, repository.desc).contains(&given.text);
        if is_shown {
            let path = repository.path.display();
            let remark = if repository.is_default { " (default)" } else { "" };
            lines.push(format!("{number}. {} {path}{remark}", repository.name));
        }
    }

    let count = lines.len();
    let limit = given.limit.unwrap_or(SHOWN_REPOSITORIES);
    let page: Vec<_> = lines.into_iter().skip(given.offset).take(limit).collect();
    let reply = ToolReply::new(format!("{count} registered"), json!({"count": count}));
    Ok(reply.with_paragraph("repositories", page.join("\n")).into())
}

fn perform(
    call: &ToolCall,
    action: BrownfieldAction,
    given: &BrownfieldParameters,
) -> Result<Vec<Registered>> {
    let engine = &call.engine;
    match action {
        Query => engine.registry().list(),
        Scan => engine.registry().scan(&call.real_path(given.scan_root.as_deref())?),
        Register => {
            let path = call.real_path(given.path.as_deref())?;
            let is_default = given.is_default.unwrap_or(false);
            engine.registry().register(&path, given.name.clone(), given.desc.clone(), is_default)
        }
        SetDefault => {
            let path = call.real_path(given.path.as_deref())?;
            let mut defaults = Vec::new();
            for other in engine.registry().list()? {
                if other.is_default && other.path != path {
                    defaults.push(other.path.display().to_string());
                }
            }
            if given.is_default.unwrap_or(true) {
                defaults.push(path.display().to_string());
            }
            engine.registry().set_defaults(&defaults)
        }
        SetDefaults => {
            let words = given.indices.as_deref().unwrap_or_default().split([',', ' ']);
            let numbers: Vec<_> = words.filter(|word| !word.is_empty()).map(String::from).collect();
            engine.registry().set_defaults(&numbers)
        }
    }
}
