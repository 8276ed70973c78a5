use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::json;

use super::replace::draft_of;
use super::*;
use crate::edit::FileFormat::{self, Json, Markdown, Toml, Yaml};

/// Files as people have them. `§` is where a later edit of theirs goes.
const FILES: &[(FileFormat, &str)] = &[
    (Json, "{\n  // mine\n  \"a\": \"é§\",\n}\n"),
    (Json, "{\"a\":\"§\",\"servers\":{\"x\":{\"command\":\"y\"}}}"),
    (Json, "{\n  \"servers\": null, /* none */\n  \"a\": \"§\"\n}\n"),
    (
        Json,
        "{\n  \"servers\": {\n    \"ouroboros\": {\"command\": \"uvx\"}, // theirs\n  \
         },\n  \"a\": \"§\"\n}\n",
    ),
    (Toml, "a = '§' # mine\n\n[servers.x]\n  command = \"y\"\n\n# the end\n"),
    (Toml, "a = '§'\nservers = { x = { command = \"y\" } }\n"),
    (
        Toml,
        "a = '§'\n[servers.\"ouroboros\"]\ncommand = 'uvx'\n\
         [servers.ouroboros.env]\nA = 'b'\n\n# mine\n[other]\n",
    ),
    (Yaml, "# mine\na: x§\nservers:\n"),
    (Yaml, "servers: {} # none\na: x§\n"),
    (Yaml, "servers: {x: {command: y}}\na: x§\n"),
    (Yaml, "---\na: x§\nb:\n...\n"),
    (
        Yaml,
        "servers:\n    # theirs\n    ouroboros:\n        args:\n        - uvx\n    x: {}\n\n\
         # mine\na: x§\n",
    ),
    (Markdown, "# Mine§\n\n```\nunclosed\n"),
];

struct HostFile {
    folder: tempfile::TempDir,
    part: FilePart,
}

impl HostFile {
    fn new(format: FileFormat, content: &str) -> Self {
        let part = if format == Markdown {
            FilePart::Section(format)
        } else {
            FilePart::Entry(format, vec!["servers".into(), "ouroboros".into()])
        };
        let host_file = Self { folder: tempfile::tempdir().unwrap(), part };
        fs_err::write(host_file.path(), content).unwrap();
        host_file
    }

    fn path(&self) -> PathBuf {
        self.folder.path().join("file")
    }

    fn text(&self) -> String {
        fs_err::read_to_string(self.path()).unwrap()
    }

    fn put(&self, program: &str) -> Result<InstallOutcome, String> {
        let entry = json!({"command": program, "args": ["a"], "env": {"A": "b"}, "timeout": 1});
        let content = if self.part == FilePart::Section(Markdown) {
            format!("{program}\n").into()
        } else {
            entry
        };
        let artefact = Artefact {
            path: self.path(),
            kind: ArtefactKind::Server,
            part: self.part.clone(),
            content,
        };
        let mut installer = Installer::open(self.folder.path(), InstallMode::Write).unwrap();
        installer.put(Host::named("pi").unwrap(), &artefact, ForeignEntries::TakeOver)
    }

    fn remove(&self) {
        let changes = Installer::open(self.folder.path(), InstallMode::Write).unwrap().remove(None);
        assert_eq!(changes[0].outcome, InstallOutcome::Removed, "{changes:?}");
    }
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(1),
        cases: 300,
        ..Default::default()
    })]

    #[test]
    fn setup_then_uninstall_restores_every_byte(
        (format, file) in prop::sample::select(FILES),
        [crlf, bom, unended, tabs, refreshed, edited] in any::<[bool; 6]>(),
        program in "/[ -~é]{1,20}",
    ) {
        let file = if unended { file.trim_end() } else { file };
        let mut file = file.replace('\n', if crlf { "\r\n" } else { "\n" });
        if tabs && format != Yaml {
            file = file.replace("  ", "\t");
        }
        file.insert_str(0, if bom { "\u{feff}" } else { "" });
        let host_file = HostFile::new(format, &file);
        let theirs = host_file.part.read(&file).unwrap();
        prop_assert!(host_file.put(&program).is_ok(), "{:?}", host_file.put(&program));
        prop_assert_eq!(host_file.put(&program), Ok(InstallOutcome::Unchanged));
        let has_bare_newline = host_file.text().replace("\r\n", "").contains('\n');
        prop_assert!(!(crlf && file.contains('\n') && has_bare_newline));
        if edited {
            fs_err::write(host_file.path(), host_file.text().replace('§', "§ and more")).unwrap();
        }
        if refreshed {
            prop_assert_eq!(host_file.put("newer"), Ok(InstallOutcome::Updated));
        }
        host_file.remove();

        let after = host_file.text();
        if edited {
            prop_assert_eq!(host_file.part.read(&after).unwrap(), theirs);
            for words in ["§ and more", "mine", "Mine", "the end", "command", "\u{feff}"] {
                let is_theirs = file.replace('§', "§ and more").contains(words);
                prop_assert_eq!(after.contains(words), is_theirs, "{}: {}", words, after);
            }
        } else {
            prop_assert_eq!(after, file);
        }
    }
}

#[test]
fn a_crash_between_the_record_and_the_file_is_finished_or_undone() {
    for finishes in [true, false] {
        let host_file = HostFile::new(Json, "{ }");
        host_file.put("old").unwrap();
        let unrefreshed = host_file.text();
        host_file.put("new").unwrap();
        fs_err::write(host_file.path(), unrefreshed).unwrap();
        fs_err::write(draft_of(&host_file.path()), "{\"half").unwrap();
        if finishes {
            assert_eq!(host_file.put("new"), Ok(InstallOutcome::Updated));
        }
        host_file.remove();
        assert_eq!((&*host_file.text(), draft_of(&host_file.path()).exists()), ("{ }", false));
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
        let host_file = HostFile::new(format, file);
        assert!(host_file.put("p").is_err(), "{file}");
        assert_eq!(host_file.text(), file);
    }
}

#[test]
fn a_record_of_format_1_is_undone_and_a_newer_one_is_refused() {
    let host_file = HostFile::new(Json, r#"{"servers": {"ouroboros": {"command": "ours"}}}"#);
    let record = include_str!("../../../cli/testdata/installed-1.json");
    let record = record.replace("/home/user/mcp.json", host_file.path().to_str().unwrap());
    let file = host_file.folder.path().join(RECORD_FILE);
    fs_err::write(&file, record.replace("\"format\": 1", "\"format\": 2")).unwrap();
    let refusal = Installer::open(host_file.folder.path(), InstallMode::Write).err().unwrap();
    assert!(refusal.to_string().contains("newer Ouroboros"), "{refusal}");

    fs_err::write(&file, record).unwrap();
    host_file.remove();
    assert!(host_file.text().contains("theirs") && !host_file.text().contains("\"ours\""));
}
