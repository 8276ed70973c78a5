//! A Seed as GitHub issues: one Epic, and a Task for each criterion.

use serde::Serialize;

use crate::product::{Product, SUCCESS_CRITERIA};
use crate::seed::Seed;
use crate::text::{self, markdown};

/// GitHub takes 65,536 characters. The rest is for the marker and the parent's number.
const LONGEST_BODY: usize = 64_000;
const ACCEPTANCE_CRITERIA: &str = "Acceptance Criteria";

#[derive(Debug, Clone, Serialize)]
pub struct Publication {
    pub id: String,
    pub epic: Issue,
    pub tasks: Vec<Issue>,
}

#[derive(Debug, Clone, Serialize)]
pub struct Issue {
    /// This goes into its marker, by which it is recognised if it has been published already.
    #[serde(skip)]
    pub key: String,
    pub title: String,
    pub body: String,
    pub labels: [&'static str; 2],
}

type Sections<'a> = Vec<(&'a str, Vec<String>)>;

impl Publication {
    /// The Seed's hidden checks and expected outputs are left out.
    pub fn of_seed(seed: &Seed) -> Self {
        let public = |text: &str| seed.without_secrets(text);
        let all = |texts: &mut dyn Iterator<Item = &str>| texts.map(public).collect::<Vec<_>>();
        let fields = seed.ontology_schema.fields.iter();
        let sections = vec![
            ("Constraints", all(&mut seed.constraints.iter().map(String::as_str))),
            (ACCEPTANCE_CRITERIA, all(&mut seed.criteria().map(|(_, c)| c.description.as_str()))),
            (
                "Ontology",
                fields
                    .map(|f| public(&format!("{} ({}): {}", f.name, f.kind, f.description)))
                    .collect(),
            ),
            (
                "Evaluation Principles",
                all(&mut seed.evaluation_principles.iter().map(|p| &*p.description)),
            ),
            ("Exit Conditions", all(&mut seed.exit_conditions.iter().map(|exit| &*exit.criteria))),
            ("Assumptions", all(&mut seed.assumptions.iter().map(String::as_str))),
            ("Open Questions", all(&mut seed.texts("open_questions"))),
        ];
        let tasks = seed.criteria().map(|(_, criterion)| {
            let needs = criterion.depends_on.iter().flatten();
            let sections = vec![
                ("Expected Files", criterion.expected_artifacts.clone()),
                ("Depends On", needs.map(|n| seed.criterion(*n).description.clone()).collect()),
            ];
            (criterion.description.clone(), sections)
        });
        Self::new(seed.id(), &public(&seed.goal), &sections, tasks)
    }

    pub fn of_product(product: &Product) -> Self {
        let sections = product.sections();
        let tasks = sections.first().into_iter().flat_map(|(_, items)| items);
        Self::new(
            product.pm_id.clone(),
            &product.goal,
            &sections,
            tasks.map(|item| (item.clone(), vec![])),
        )
    }

    fn new<'a>(
        id: String,
        goal: &str,
        sections: &Sections<'_>,
        tasks: impl Iterator<Item = (String, Sections<'a>)>,
    ) -> Self {
        let name = &text::digest(&id)[..16];
        let task = |(n, (what, sections)): (usize, (String, Sections<'_>))| Issue {
            key: format!("{name}/task-{n}"),
            title: title("Task", &what),
            body: body("Acceptance Criterion", &what, &sections),
            labels: ["ouroboros", "task"],
        };
        let epic = Issue {
            key: format!("{name}/epic"),
            title: title("Epic", goal),
            body: format!("{}\n---\nSeed: {}\n", body("Goal", goal, sections), markdown(&id)),
            labels: ["ouroboros", "epic"],
        };
        Self { id, epic, tasks: (1..).zip(tasks).map(task).collect() }
    }
}

/// `body` in pieces that GitHub will take. Each begins with a marker of its own.
pub fn posts(key: &str, body: &str) -> Vec<String> {
    let (mut posts, mut rest) = (Vec::new(), body);
    while !rest.is_empty() {
        let most = &rest[..rest.floor_char_boundary(LONGEST_BODY)];
        // A cut inside a code span would turn a quoted `@name` into a real mention.
        let outside = |(at, _): &(usize, &str)| most[..*at].matches('`').count().is_multiple_of(2);
        let gap = || most.rmatch_indices([' ', '`']).find(outside).map(|(at, _)| at);
        let cut = most.rfind('\n').filter(|at| *at > LONGEST_BODY / 2).or_else(gap);
        let cut = cut.filter(|at| *at > 0 && most.len() < rest.len()).unwrap_or(most.len());
        posts.push(format!("<!-- ouroboros {key}/{} -->\n{}", posts.len() + 1, &rest[..cut]));
        rest = &rest[cut..];
    }
    posts
}

/// A pull request's description with `own` in place of what we wrote before. What people have
/// written around that stays, and `own` is cut at a line to what GitHub will take.
pub fn with_own_part(description: &str, own: &str) -> String {
    const BEGIN: &str = "<!-- ouroboros begin -->";
    const END: &str = "<!-- ouroboros end -->";
    let (before, rest) = description.split_once(BEGIN).unwrap_or((description, ""));
    let after = rest.rsplit_once(END).map_or("", |(_, after)| after);

    let room = LONGEST_BODY.saturating_sub(before.len() + after.len());
    let (own, remark) = match &own[..own.floor_char_boundary(room)] {
        whole if whole.len() == own.len() => (whole.trim_end(), ""),
        most => (&most[..most.rfind('\n').unwrap_or(0)], "\n\nThe rest is too long to show here."),
    };
    let gap = if before.is_empty() || before.ends_with('\n') { "" } else { "\n\n" };
    format!("{before}{gap}{BEGIN}\n{own}{remark}\n{END}{after}")
}

/// What tells one post from every other. Only the first line counts, which no Seed can write.
pub fn marker(post: &str) -> &str {
    post.lines().next().unwrap_or_default().trim_end()
}

fn title(kind: &str, text: &str) -> String {
    format!("[{kind}] {}", text::headline(text, 100).replace('@', "@\u{200b}"))
}

fn body(heading: &str, opening: &str, sections: &Sections<'_>) -> String {
    let mut body = format!("## {heading}\n\n{}\n", markdown(opening));
    for (heading, items) in sections.iter().filter(|(_, items)| !items.is_empty()) {
        body.extend(["\n## ", heading, "\n\n"]);
        let mark =
            if [ACCEPTANCE_CRITERIA, SUCCESS_CRITERIA].contains(heading) { "- [ ]" } else { "-" };
        for item in items {
            body.extend([mark, " ", &markdown(item), "\n"]);
        }
    }
    body
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_stays_text_and_calls_nobody() {
        for (text, expected) in [
            ("ask @ann, fixes #12", "ask `@ann`, fixes `#12`"),
            ("a|b <!-- *c* -->\n# d", r"a\|b \<!-- \*c\* --\><br>\# d"),
            ("`@Test`@org/team", "`@Test`\u{200b}`@org/team`"),
            ("1. a ` @ann", "1\\. a &#96; `@ann`"),
        ] {
            assert_eq!(markdown(text), expected);
        }
    }

    #[test]
    fn a_description_keeps_what_people_wrote_and_fits_github() {
        let first = with_own_part("Please look.", "old report");
        let second = with_own_part(&format!("{first}\r\nThanks."), &"new\n".repeat(20_000));
        assert!(second.starts_with("Please look.") && second.ends_with("Thanks."), "{second}");
        assert!(!second.contains("old report") && second.contains("too long"));
        assert!(second.len() < 65_536 && second.matches("ouroboros begin").count() == 1);
    }

    #[test]
    fn a_long_body_is_cut_into_posts_that_lose_nothing() {
        let body = markdown(&"한 `a @ann b` ".repeat(20_000));
        let posts = posts("k", &body);
        let pieces: Vec<_> = posts.iter().map(|post| post.split_once('\n').unwrap().1).collect();
        assert_eq!(pieces.concat(), body);
        assert!(posts.iter().all(|post| post.len() < 65_536 && post.matches('`').count() % 2 == 0));
    }
}
