//! `OpenSpec`: named requirements, each with scenarios, in a capability's spec or in the deltas of
//! a change.

use super::outline::{Outline, OutlineSection};
use super::{ParsedFile, SeedDraft};
use crate::regex;

pub(super) fn read(files: &[ParsedFile<'_>], draft: &mut SeedDraft) {
    let proposal = files.iter().find(|file| file.is_named("proposal.md"));
    if let Some(ParsedFile { outline, .. }) = proposal {
        // A proposal's first two sections say why, and what changes.
        let sections =
            (0..outline.sections.len()).filter(|at| outline.sections[*at].level == 2).take(2);
        draft.goal.extend(sections.flat_map(|at| outline.branch(at)).map(OutlineSection::take));
    }
    for ParsedFile { path, outline } in files.iter().filter(|file| file.is_spec()) {
        let folder = path.rsplit_once('/').map_or("", |(folder, _)| folder);
        let capability = folder
            .rsplit_once("specs/")
            .map_or_else(|| folder.rsplit('/').next(), |(_, name)| Some(name));
        let named: Vec<_> =
            (0..outline.sections.len()).filter_map(|at| Some((at, name(outline, at)?))).collect();
        if let Some((first, _)) = named.first().filter(|_| proposal.is_none()) {
            let purpose = outline.sections[..outline.parent(*first)]
                .iter()
                .find(|section| section.level == 2);
            draft.goal.extend(purpose.map(OutlineSection::take));
        }
        for (at, name) in named {
            let id = [capability.unwrap_or_default(), name].join("/");
            requirement(outline, at, name, id.trim_start_matches('/'), draft);
        }
        for section in &outline.sections {
            for item in section.items().filter(|_| section.level == 2) {
                if is_removal(section) {
                    draft.add_criterion(
                        &format!("{}/removed", capability.unwrap_or_default()),
                        &removed(item.take()),
                        "",
                    );
                } else if section.title.to_uppercase().starts_with("RENAMED") {
                    draft.assumptions.push(format!("Renamed {}", item.take()));
                }
            }
        }
    }
}

/// The requirement's name, if the heading at `at` is one. Kiro's have a number before the colon.
fn name(outline: &Outline, at: usize) -> Option<&str> {
    let found = regex!(r"^(\p{L}+)\s*[:：]\s*(.+)").captures(&outline.sections[at].title)?;
    let is_one = found[1].eq_ignore_ascii_case("requirement") || outline.branch(at).len() > 1;
    found.get(2).map(|name| name.as_str()).filter(|_| outline.sections[at].level == 3 && is_one)
}

fn requirement(outline: &Outline, at: usize, name: &str, id: &str, draft: &mut SeedDraft) {
    let (body, scenarios) = (outline.sections[at].take(), &outline.branch(at)[1..]);
    let whole = format!("{name}\n{body}").trim_end().to_owned();
    if is_removal(&outline.sections[outline.parent(at)]) {
        draft.add_criterion(&format!("{id}/removed"), &removed(&whole), "");
        return;
    } else if scenarios.is_empty() {
        draft.add_criterion(id, &whole, "");
    }
    for scenario in scenarios {
        let title = scenario
            .title
            .split_once([':', '：'])
            .map_or(&*scenario.title, |(_, name)| name.trim());
        let description = format!("{whole}\n{}\n{}", scenario.title, scenario.take());
        draft.add_criterion(&format!("{id}/{title}"), &description, "");
    }
}

fn is_removal(section: &OutlineSection) -> bool {
    section.title.to_uppercase().starts_with("REMOVED")
}

fn removed(what: &str) -> String {
    format!("This behaviour is removed: {what}")
}
