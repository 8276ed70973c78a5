//! The skills. The Claude Code plugin's files are the one source for every host.

/// What a host's model is told to do when the user types `ooo NAME`.
pub struct Skill {
    /// What follows `ooo`.
    pub name: &'static str,
    pub aliases: &'static [&'static str],
    source: &'static str,
}

macro_rules! skill {
    ($name:literal in $folder:literal $(, $alias:literal)*) => {
        Skill {
            name: $name,
            aliases: &[$($alias),*],
            source: include_str!(concat!(
                "../../../integrations/claude-plugin/skills/", $folder, "/SKILL.md"
            )),
        }
    };
    ($name:literal $(, $alias:literal)*) => { skill!($name in $name $(, $alias)*) };
}

/// Four have longer names in the plugin, because Claude Code has commands of the short ones.
pub static SKILLS: &[Skill] = &[
    skill!("ooo"),
    skill!("welcome"),
    skill!("tutorial"),
    skill!("help" in "ouroboros-help"),
    skill!("setup"),
    skill!("config" in "ouroboros-config"),
    skill!("update"),
    skill!("interview", "socratic"),
    skill!("seed", "crystallize"),
    skill!("run" in "ouroboros-run", "execute"),
    skill!("evaluate", "eval"),
    skill!("revise"),
    skill!("rebase"),
    skill!("apply"),
    skill!("pr"),
    skill!("qa"),
    skill!("auto"),
    skill!("evolve"),
    skill!("ralph"),
    skill!("status" in "ouroboros-status", "drift"),
    skill!("unstuck", "stuck", "lateral"),
    skill!("cancel", "kill", "abort"),
    skill!("resume-session"),
    skill!("pm"),
    skill!("publish"),
    skill!("brownfield"),
];

const PREFIX: &str = "ouroboros-";

impl Skill {
    pub fn named(word: &str) -> Option<&'static Self> {
        let word = word.to_lowercase();
        let word = word.trim_start_matches(PREFIX);
        SKILLS.iter().find(|skill| skill.name == word || skill.aliases.contains(&word))
    }

    pub fn description(&self) -> &'static str {
        self.source.lines().find_map(|line| line.strip_prefix("description: ")).unwrap_or_default()
    }

    pub fn body(&self) -> &'static str {
        self.source.split_once("\n---\n\n").map_or("", |(_, body)| body)
    }

    /// Its name among a host's other skills.
    pub fn folder(&self) -> String {
        format!("{PREFIX}{}", self.name)
    }

    /// The `SKILL.md` in that folder.
    pub fn file(&self) -> String {
        format!(
            "---\nname: {}\ndescription: {}\n---\n\n{}",
            self.folder(),
            self.description(),
            self.body()
        )
    }
}

#[cfg(test)]
mod tests {
    use ouroboros_core::document::Node;

    use super::*;

    #[test]
    fn each_skill_is_valid_and_is_found_by_all_its_names() {
        for skill in SKILLS {
            let front = Node::parse(skill.file().split("---").nth(1).unwrap()).unwrap().to_json();
            assert_eq!(front["description"], skill.description());
            for word in skill.aliases.iter().chain([&skill.name]).filter(|word| **word != "ooo") {
                assert!(skill.description().contains(&format!("\"ooo {word}\"")), "{word}");
            }
        }
        assert_eq!(SKILLS.len(), 26);
        assert!(SKILLS.iter().map(|skill| skill.file().len()).sum::<usize>() <= 30_000);
    }
}
