use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::json;

use super::*;
use crate::edit::Format::{self, Json, Markdown, Toml, Yaml};

/// Files as people have them. `§` is where a later edit of theirs goes.
const FILES: &[(Format, &str)] = &[
    (Json, "{\n  // mine\n  \"a\": \"é§\",\n}\n"),
    (Json, "{\"a\":\"§\",\"servers\":{\"x\":{\"command\":\"y\"}}}"),
    (Json, "{\n  \"servers\": null, /* none */\n  \"a\": \"§\"\n}\n"),
    (
        Json,
        "{\n  \"servers\": {\n    \"ouroboros\": {\"command\": \"uvx\"}, // theirs\n  },\n  \"a\": \"§\"\n}\n",
    ),
    (Toml, "a = '§' # mine\n\n[servers.x]\n  command = \"y\"\n\n# the end\n"),
    (Toml, "a = '§'\nservers = { x = { command = \"y\" } }\n"),
    (
        Toml,
        "a = '§'\n[servers.\"ouroboros\"]\ncommand = 'uvx'\n[servers.ouroboros.env]\nA = 'b'\n\n# mine\n[other]\n",
    ),
    (Yaml, "# mine\na: x§\nservers:\n"),
    (Yaml, "servers: {} # none\na: x§\n"),
    (Yaml, "servers: {x: {command: y}}\na: x§\n"),
    (Yaml, "---\na: x§\nb:\n...\n"),
    (
        Yaml,
        "servers:\n    # theirs\n    ouroboros:\n        args:\n        - uvx\n    x: {}\n\n# mine\na: x§\n",
    ),
    (Markdown, "# Mine§\n\n```\nunclosed\n"),
];

struct Bench {
    folder: tempfile::TempDir,
    part: Part,
}

impl Bench {
    fn new(format: Format, content: &str) -> Self {
        let part = if format == Markdown {
            Part::Section(format)
        } else {
            Part::Entry(format, vec!["servers".into(), "ouroboros".into()])
        };
        let bench = Self { folder: tempfile::tempdir().unwrap(), part };
        fs_err::write(bench.path(), content).unwrap();
        bench
    }

    fn path(&self) -> PathBuf {
        self.folder.path().join("file")
    }

    fn text(&self) -> String {
        fs_err::read_to_string(self.path()).unwrap()
    }

    fn put(&self, program: &str) -> Result<Outcome, String> {
        let entry = json!({"command": program, "args": ["a"], "env": {"A": "b"}, "timeout": 1});
        let content = if self.part == Part::Section(Markdown) {
            format!("{program}\n").into()
        } else {
            entry
        };
        let artefact =
            Artefact { path: self.path(), what: "server", part: self.part.clone(), content };
        Installer::open(self.folder.path(), false).unwrap().put(
            Host::named("pi").unwrap(),
            &artefact,
            true,
        )
    }

    fn remove(&self) {
        let changes = Installer::open(self.folder.path(), false).unwrap().remove(None);
        assert_eq!(changes[0].outcome, Outcome::Removed, "{changes:?}");
    }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 300, ..Default::default() })]

    #[test]
    fn setup_then_uninstall_restores_every_byte(
        (format, file) in prop::sample::select(FILES),
        [crlf, bom, unended, tabs, refreshed, edited] in any::<[bool; 6]>(),
        program in "/[ -~é]{1,20}",
    ) {
        let mut file = if unended { file.trim_end() } else { file }.replace('\n', if crlf { "\r\n" } else { "\n" });
        if tabs && format != Yaml {
            file = file.replace("  ", "\t");
        }
        file.insert_str(0, if bom { "\u{feff}" } else { "" });
        let bench = Bench::new(format, &file);
        let theirs = bench.part.read(&file).unwrap();
        prop_assert!(bench.put(&program).is_ok(), "{:?}", bench.put(&program));
        prop_assert_eq!(bench.put(&program), Ok(Outcome::Unchanged));
        prop_assert!(!(crlf && file.contains('\n') && bench.text().replace("\r\n", "").contains('\n')));
        if edited {
            fs_err::write(bench.path(), bench.text().replace('§', "§ and more")).unwrap();
        }
        if refreshed {
            prop_assert_eq!(bench.put("newer"), Ok(Outcome::Updated));
        }
        bench.remove();

        let after = bench.text();
        if edited {
            prop_assert_eq!(bench.part.read(&after).unwrap(), theirs);
            for words in ["§ and more", "mine", "Mine", "the end", "command", "\u{feff}"] {
                prop_assert_eq!(after.contains(words), file.replace('§', "§ and more").contains(words), "{}: {}", words, after);
            }
        } else {
            prop_assert_eq!(after, file);
        }
    }
}

#[test]
fn a_crash_between_the_record_and_the_file_is_finished_or_undone() {
    for finishes in [true, false] {
        let bench = Bench::new(Json, "{ }");
        bench.put("old").unwrap();
        let unrefreshed = bench.text();
        bench.put("new").unwrap();
        fs_err::write(bench.path(), unrefreshed).unwrap();
        fs_err::write(draft_of(&bench.path()), "{\"half").unwrap();
        if finishes {
            assert_eq!(bench.put("new"), Ok(Outcome::Updated));
        }
        bench.remove();
        assert_eq!((&*bench.text(), draft_of(&bench.path()).exists()), ("{ }", false));
    }
}

#[test]
fn a_file_that_does_not_parse_is_left_alone() {
    for (format, file) in [
        (Json, "{\"a\": 1 \"b\": 2}"),
        (Json, "{\"servers\": []}"),
        (Toml, "a = "),
        (Yaml, "a: b: c"),
        (Yaml, "- a"),
    ] {
        let bench = Bench::new(format, file);
        assert!(bench.put("p").is_err(), "{file}");
        assert_eq!(bench.text(), file);
    }
}

#[test]
fn a_record_of_format_1_is_undone_and_a_newer_one_is_refused() {
    let bench = Bench::new(Json, r#"{"servers": {"ouroboros": {"command": "ours"}}}"#);
    let record = include_str!("../../../cli/testdata/installed-1.json");
    let record = record.replace("/home/user/mcp.json", bench.path().to_str().unwrap());
    let file = bench.folder.path().join(RECORD_FILE);
    fs_err::write(&file, record.replace("\"format\": 1", "\"format\": 2")).unwrap();
    let refusal = Installer::open(bench.folder.path(), false).err().unwrap();
    assert!(refusal.to_string().contains("newer Ouroboros"), "{refusal}");

    fs_err::write(&file, record).unwrap();
    bench.remove();
    assert!(bench.text().contains("theirs") && !bench.text().contains("\"ours\""));
}
