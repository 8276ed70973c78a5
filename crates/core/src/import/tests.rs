use super::*;

fn imported(files: &[(&str, &str)]) -> Result<Imported, Problem> {
    let file =
        |(path, text): &(&str, &str)| SpecFile { path: (*path).into(), text: (*text).into() };
    import(&files.iter().map(file).collect::<Vec<_>>())
}

fn criteria(imported: &Imported) -> Vec<String> {
    let line = |(_, c): (_, &crate::seed::Criterion)| {
        format!("{} = {}", c.id.as_ref().unwrap(), c.description)
    };
    imported.seed.criteria().map(line).collect()
}

#[test]
fn spec_kit_keeps_ids_and_text() {
    let spec = "# Feature Specification: Bird log
**Status**: Draft
**Input**: User description: \"log birds\"
<!--
- **FR-000**: the template's own example
-->
## Clarifications
- Q: Which birds? → A: All
## Escenarios
### Historia 1 - Anotar (Prioridad: P1)
Anoto un ave.

**Escenarios**:
1. **Dado** un log, **cuando** anoto,
   **entonces** aparece
### Casos límite
- ¿Y sin nombre?
- Un nombre largo se corta
## Requisitos
### Funcionales
- **FR-001a** — It MUST keep `a|b`:
  - and nested: this
**Storage**
- **FR-002:** It MUST keep [NEEDS CLARIFICATION: how many?]

| ID | Text |
|---|---|
| NFR-001 | Starts at once |
### Entidades
- **Ave**: Lo que se ve
## Éxito
- **SC-001**: Half of all birders use it
## Out of Scope
- Bats
";
    let imported = imported(&[
        ("specs/001-birds/spec.md", spec),
        ("specs/001-birds/tasks.md", "- [x] T001 Do"),
    ])
    .unwrap();
    assert_eq!(
        criteria(&imported),
        [
            "US1.1 = **Dado** un log, **cuando** anoto, **entonces** aparece",
            "FR-001a = It MUST keep `a|b`:\n  - and nested: this",
            "FR-002 = It MUST keep [NEEDS CLARIFICATION: how many?]",
            "NFR-001 = Starts at once",
            "EC1 = Un nombre largo se corta",
        ]
    );
    let seed = &imported.seed;
    assert!(seed.goal.contains("Bird log") && seed.goal.contains("log birds"));
    assert_eq!(seed.texts("open_questions").collect::<Vec<_>>(), ["¿Y sin nombre?", "how many?"]);
    assert_eq!(seed.answers("requester_answers").collect::<Vec<_>>(), [("Which birds?", "All")]);
    assert_eq!(
        [&seed.ontology_schema.fields[0].name, &seed.exit_conditions[0].name],
        ["Ave", "SC-001"]
    );
    assert_eq!(seed.constraints, ["Out of Scope: Bats"]);
    let left: Vec<_> = imported.left_out.iter().map(|passage| passage.line).collect();
    assert_eq!(left, [Some(2), Some(13), Some(23), Some(26), None]);
}

#[test]
fn an_openspec_change_gives_a_criterion_for_each_scenario() {
    let delta = "## ADDED Requirements
### Requirement: 대시 제거
앞뒤의 대시를 지운다.
#### Scenario: Padded
- **WHEN** it is `-a-`
- **THEN** it prints
```
### Requirement: not a heading
```
## REMOVED Requirements
### Requirement: Shouting
**Reason**: rude
";
    let files = [
        (
            "changes/trim/proposal.md",
            "## Why\nUgly links.\n## What Changes\n- Trim\n## Impact\nNone",
        ),
        (
            "changes/trim/design.md",
            "## Goals / Non-Goals\n**Goals:**\n- Speed\n\n**Non-Goals:**\n- Unicode",
        ),
        ("changes/trim/specs/url/slug/spec.md", delta),
    ];
    let imported = imported(&files).unwrap();
    assert_eq!(
        criteria(&imported),
        [
            "url/slug/대시 제거/Padded = 대시 제거\n앞뒤의 대시를 지운다.\n\
             Scenario: Padded\n- **WHEN** it is `-a-`\n\
             - **THEN** it prints\n```\n### Requirement: not a heading\n```",
            "url/slug/Shouting/removed = This behaviour is removed: Shouting\n**Reason**: rude",
        ]
    );
    assert_eq!(
        (&*imported.seed.goal, &*imported.seed.constraints),
        ("Ugly links.\n\n- Trim", &["Non-Goals: Unicode".to_owned()][..])
    );
}

#[test]
fn kiro_is_read_in_any_language() {
    let spec = "# 需求文档\n## 简介\n记账工具。\n## 术语\n- **账目**：一笔收支\n## 需求\n### 需求 2：记账\n\
        **用户故事：** 我想记账\n#### 验收标准\n1. WHEN 金额为空，系统\n   应拒绝\n\n2.2. THE 系统 SHALL 保存\n";
    for name in ["requirements.md", "copy.md"] {
        let imported = imported(&[(name, spec)]).unwrap();
        assert_eq!(
            criteria(&imported),
            ["2.1 = WHEN 金额为空，系统应拒绝", "2.2 = THE 系统 SHALL 保存"]
        );
        assert_eq!((&*imported.seed.goal, imported.left_out.len()), ("记账工具。", 0));
    }
}

#[test]
fn a_bug_is_a_fact_and_not_a_goal() {
    let spec = "# Bugfix\n## Introduction\nIt crashes.\n### Now\n1.1 WHEN empty THEN it crashes\n\
        ### Then\n2.1 WHEN empty THEN it SHALL say so\n2.2 It SHALL exit\nwith 2\n\
        ### Still\n3.1 It SHALL CONTINUE TO add";
    let imported = imported(&[("bugfix.md", spec)]).unwrap();
    assert_eq!(
        criteria(&imported)[1..],
        ["2.2 = It SHALL exit with 2", "3.1 = It SHALL CONTINUE TO add"]
    );
    assert_eq!(
        imported.seed.criteria().map(|(_, c)| c.preserves).collect::<Vec<_>>(),
        [false, false, true]
    );
    assert_eq!(imported.seed.answers("repo_facts").count(), 1);
}

#[test]
fn other_markdown_is_no_specification() {
    for text in
        ["", "# Notes\n## Step 1\n1. Install it\n2. Run it", "- UTF-8 only\n- ISO-8601 dates"]
    {
        assert!(
            imported(&[("notes.md", text)]).unwrap_err().cause.contains("were looked for"),
            "{text}"
        );
    }
}

#[test]
fn a_small_file_that_would_make_a_vast_seed_is_refused() {
    let scenarios = "#### Scenario: b\n- **WHEN** c\n".repeat(10_000);
    let text = format!("### Requirement: a\n{}\n{scenarios}", "It SHALL. ".repeat(20_000));
    let problem = import(&[SpecFile { path: "spec.md".into(), text }]).unwrap_err();
    assert!(problem.cause.contains("at most"), "{problem}");
}
