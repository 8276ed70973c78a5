//! `OpenSpec`: named requirements, each with scenarios, in a capability's spec or in a change's deltas.

use super::outline::{Outline, Part};
use super::{Harvest, Sheet};
use crate::regex;

pub(super) fn read(sheets: &[Sheet<'_>], harvest: &mut Harvest) {
    let proposal = sheets.iter().find(|sheet| sheet.is("proposal.md"));
    if let Some(Sheet { outline, .. }) = proposal {
        // Why, and what changes.
        let sections = (0..outline.0.len()).filter(|at| outline.0[*at].level == 2).take(2);
        harvest.goal.extend(sections.flat_map(|at| outline.branch(at)).map(Part::take));
    }
    for Sheet { path, outline } in sheets.iter().filter(|sheet| sheet.is_spec()) {
        let folder = path.rsplit_once('/').map_or("", |(folder, _)| folder);
        let capability = folder
            .rsplit_once("specs/")
            .map_or_else(|| folder.rsplit('/').next(), |(_, name)| Some(name));
        let named: Vec<_> =
            (0..outline.0.len()).filter_map(|at| Some((at, name(outline, at)?))).collect();
        if let Some((first, _)) = named.first().filter(|_| proposal.is_none()) {
            let purpose = outline.0[..outline.parent(*first)].iter().find(|part| part.level == 2);
            harvest.goal.extend(purpose.map(Part::take));
        }
        for (at, name) in named {
            let id = [capability.unwrap_or_default(), name].join("/");
            requirement(outline, at, name, id.trim_start_matches('/'), harvest);
        }
        for part in &outline.0 {
            for item in part.items().filter(|_| part.level == 2) {
                if is_removal(part) {
                    harvest.criterion(
                        &format!("{}/removed", capability.unwrap_or_default()),
                        &removed(item.take()),
                        "",
                    );
                } else if part.title.to_uppercase().starts_with("RENAMED") {
                    harvest.assumptions.push(format!("Renamed {}", item.take()));
                }
            }
        }
    }
}

/// The requirement's name, if the heading at `at` is one. Kiro's have a number before the colon.
fn name(outline: &Outline, at: usize) -> Option<&str> {
    let found = regex!(r"^(\p{L}+)\s*[:：]\s*(.+)").captures(&outline.0[at].title)?;
    let is_one = found[1].eq_ignore_ascii_case("requirement") || outline.branch(at).len() > 1;
    found.get(2).map(|name| name.as_str()).filter(|_| outline.0[at].level == 3 && is_one)
}

fn requirement(outline: &Outline, at: usize, name: &str, id: &str, harvest: &mut Harvest) {
    let (body, scenarios) = (outline.0[at].take(), &outline.branch(at)[1..]);
    let whole = format!("{name}\n{body}").trim_end().to_owned();
    if is_removal(&outline.0[outline.parent(at)]) {
        harvest.criterion(&format!("{id}/removed"), &removed(&whole), "");
        return;
    } else if scenarios.is_empty() {
        harvest.criterion(id, &whole, "");
    }
    for scenario in scenarios {
        let title = scenario
            .title
            .split_once([':', '：'])
            .map_or(&*scenario.title, |(_, name)| name.trim());
        let description = format!("{whole}\n{}\n{}", scenario.title, scenario.take());
        harvest.criterion(&format!("{id}/{title}"), &description, "");
    }
}

fn is_removal(part: &Part) -> bool {
    part.title.to_uppercase().starts_with("REMOVED")
}

fn removed(what: &str) -> String {
    format!("This behaviour is removed: {what}")
}
