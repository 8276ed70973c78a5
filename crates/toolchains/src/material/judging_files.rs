//! Finds the files that commands call in order to judge, as opposed to the program that they judge.

use std::collections::BTreeSet;

use ouroboros_core::regex;
use ouroboros_core::text::possible_paths;

use crate::ALL;
use crate::conventions::is_test;
use crate::files::{ProjectFiles, Result, file_name, parent_folder};
use crate::folder::ProjectFolder;
use crate::shell::{self, Script, ScriptCall, SimpleCommand};

/// The scripts and expected results that `commands` reach, directly or through one another.
///
/// Scripts are followed as the base has them, so a worker cannot hide one by no longer calling it.
///
/// | A criterion's command      | `check.sh` is                                          |
/// |----------------------------|--------------------------------------------------------|
/// | `sh check.sh`              | itself the check, even if the criterion names it       |
/// | `sh check.sh \| grep -q 2` | a judge by its name, unless a criterion names it       |
/// | `sh check.sh input.txt`    | the program under test, because it is given some input |
pub fn judging_files(
    base: &dyn ProjectFiles,
    candidate: &dyn ProjectFiles,
    commands: &[JudgingCommand<'_>],
) -> Result<JudgingFiles> {
    let mut search = JudgingFileSearch {
        base,
        candidate,
        pending: Vec::new(),
        seen: BTreeSet::new(),
        found: JudgingFiles::default(),
    };
    for JudgingCommand { command, origin } in commands {
        let caller = match origin {
            CommandOrigin::StageOne => Caller::OnlyChecks,
            CommandOrigin::Criterion => Caller::WholeCommand,
            CommandOrigin::CriterionWithExpectedOutput => Caller::MayRunProgram,
        };
        search.follow(command, "", caller);
    }

    while let Some(script) = search.pending.pop() {
        search.read(&script)?;
        search.found.shell_texts.push(script.text);
    }
    Ok(search.found)
}

/// A command that decides something.
#[derive(Debug, Clone, Copy)]
pub struct JudgingCommand<'a> {
    pub command: &'a str,
    pub origin: CommandOrigin,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum CommandOrigin {
    /// One of the project's own checks. Whatever it runs is there to check.
    StageOne,
    /// A criterion's own command, of which only the exit status counts.
    Criterion,
    /// A criterion's own command whose output is compared, so that it may well be the program.
    CriterionWithExpectedOutput,
}

/// The result of [`judging_files`].
#[derive(Debug, Clone, Default)]
pub struct JudgingFiles {
    paths: BTreeSet<String>,
    /// The part of `paths` that are criteria's checks themselves, or the judges that those call.
    checks: BTreeSet<String>,
    /// Every command, script and recipe that was read on the way.
    shell_texts: Vec<String>,
}

impl JudgingFiles {
    pub fn contains(&self, path: &str) -> bool {
        self.paths.contains(path)
    }

    /// Whether a file is a criterion's check itself, or a judging script that such a check calls.
    pub fn is_itself_a_check(&self, path: &str) -> bool {
        self.checks.contains(path)
    }

    pub fn paths(&self) -> impl Iterator<Item = &str> {
        self.paths.iter().map(String::as_str)
    }

    pub(crate) fn shell_texts(&self) -> &[String] {
        &self.shell_texts
    }
}

/// Shell text that a tool runs when it is given a name, such as a script of `package.json`.
pub(crate) enum NamedScript {
    /// A script that exists to run tests, so that whatever it runs is there to check.
    Tests(String),
    /// Any other script. It is read as if it stood in place of the command that names it.
    Other(String),
    /// All the commands of a file, which may call the program under test as freely as tests do.
    Recipes { path: String, commands: Vec<String> },
}

impl NamedScript {
    /// The script of a manifest that has this `name`, which says whether it runs tests.
    pub(crate) fn new(name: &str, text: String) -> Self {
        if name.contains("test") { Self::Tests(text) } else { Self::Other(text) }
    }
}

/// What is known about a piece of shell text, and so about the scripts that it runs.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Caller {
    /// Every script that it runs is a judge.
    OnlyChecks,
    /// It is all of a criterion's command, and no output is expected of it.
    WholeCommand,
    /// It is the text of a script that is itself a check.
    CheckScript,
    /// It may run the program under test, so only a name can tell a judge from that.
    MayRunProgram,
}

/// What a script that some command runs is there for.
#[derive(Clone, Copy, PartialEq, Eq)]
enum ScriptPurpose {
    ItselfACheck,
    Judge,
    ProgramUnderTest,
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
struct PendingScript {
    text: String,
    /// The folder of the file that holds the text. Scripts often find their helpers from there.
    folder: String,
    /// The folder in which it starts.
    runs_in: String,
    caller: Caller,
}

struct JudgingFileSearch<'a> {
    base: &'a dyn ProjectFiles,
    candidate: &'a dyn ProjectFiles,
    pending: Vec<PendingScript>,
    /// Scripts may call one another in a circle.
    seen: BTreeSet<PendingScript>,
    found: JudgingFiles,
}

impl JudgingFileSearch<'_> {
    fn follow(&mut self, text: &str, folder: &str, caller: Caller) {
        let (text, folder) = (text.to_owned(), folder.to_owned());
        self.add_pending(PendingScript { text, folder, runs_in: String::new(), caller });
    }

    /// Follows text that a tool runs in the folder of its project.
    fn follow_in(&mut self, project: &str, text: &str, caller: Caller) {
        let (text, folder) = (text.to_owned(), project.to_owned());
        self.add_pending(PendingScript { text, runs_in: folder.clone(), folder, caller });
    }

    fn add_pending(&mut self, script: PendingScript) {
        if self.seen.insert(script.clone()) {
            self.pending.push(script);
        }
    }

    fn read(&mut self, pending: &PendingScript) -> Result<()> {
        let script = Script::parse(&pending.text);
        let caller = match pending.caller {
            Caller::WholeCommand if !only_runs_checks(&script) => Caller::MayRunProgram,
            caller => caller,
        };

        let mut folder = pending.runs_in.clone();
        for command in &script.commands {
            let Some((program, arguments)) = command.program_and_arguments() else { continue };
            if let ("cd", [target]) = (program, arguments) {
                // Scripts that call one another must not lead ever deeper.
                let target = resolve(target, &folder, &pending.folder);
                folder = target.filter(|path| self.has_folder(path)).unwrap_or_default();
            }
            self.follow_named_scripts(file_name(program), arguments, &folder, caller)?;

            if let Some(script_call) = command.script_call()
                && let Some(path) = self.find(script_call.script, &folder, &pending.folder)
            {
                let purpose = purpose_of(&path, &script_call, command, caller);
                self.add(&path, purpose)?;
            }
        }

        // A word may be a program in another language, with the names of files inside it.
        for word in &script.words {
            for name in possible_paths(word).chain([word.as_str()]) {
                if let Some(path) = self.find(name, &folder, &pending.folder)
                    && (is_named_as_answer(&path) || is_test(&path))
                {
                    self.add(&path, ScriptPurpose::Judge)?;
                }
            }
        }
        Ok(())
    }

    fn follow_named_scripts(
        &mut self,
        program: &str,
        arguments: &[String],
        folder: &str,
        caller: Caller,
    ) -> Result<()> {
        let project = ProjectFolder::new(self.base, folder);
        for toolchain in ALL {
            for script in toolchain.named_scripts(program, arguments, &project)? {
                match script {
                    NamedScript::Tests(text) => {
                        self.follow_in(folder, &text, Caller::OnlyChecks);
                        self.follow_in(folder, &text, caller);
                    }
                    NamedScript::Other(text) => self.follow_in(folder, &text, caller),
                    NamedScript::Recipes { path, commands } => {
                        for command in commands {
                            self.follow_in(folder, &command, Caller::MayRunProgram);
                        }
                        self.found.paths.insert(project.path_of(&path));
                    }
                }
            }
        }
        Ok(())
    }

    /// Records a file that judges, and goes on to what it calls.
    fn add(&mut self, path: &str, purpose: ScriptPurpose) -> Result<()> {
        let (is_news, caller) = match purpose {
            ScriptPurpose::ProgramUnderTest => return Ok(()),
            ScriptPurpose::Judge => (!self.found.contains(path), Caller::MayRunProgram),
            ScriptPurpose::ItselfACheck => {
                (self.found.checks.insert(path.to_owned()), Caller::CheckScript)
            }
        };
        if !is_news {
            return Ok(());
        }
        self.found.paths.insert(path.to_owned());

        let text = self.base.text(path)?;
        if shell::is_script(path, &text) {
            self.follow(&text, parent_folder(path), caller);
        } else if purpose == ScriptPurpose::ItselfACheck {
            // No other language is parsed, so the names of files in it are all there is to go by.
            for name in possible_paths(&text) {
                if let Some(called) = self.find(name, parent_folder(path), "")
                    && (is_named_as_judge(&called) || is_named_as_answer(&called))
                {
                    self.add(&called, ScriptPurpose::Judge)?;
                }
            }
        }
        Ok(())
    }

    fn has_folder(&self, path: &str) -> bool {
        let has = |tree| ProjectFolder::new(tree, path).paths().next().is_some();
        has(self.base) || has(self.candidate)
    }

    /// The file of either tree that `word` names. A `cd` may have been in a subshell or a branch
    /// that was not taken, so the project's folder is tried as well as the current one.
    fn find(&self, word: &str, current_folder: &str, script_folder: &str) -> Option<String> {
        [resolve(word, current_folder, script_folder), resolve(word, "", "")]
            .into_iter()
            .flatten()
            .find(|path| self.base.has(path) || self.candidate.has(path))
    }
}

fn purpose_of(
    path: &str,
    script_call: &ScriptCall<'_>,
    command: &SimpleCommand,
    caller: Caller,
) -> ScriptPurpose {
    let has_judges_name = is_named_as_judge(path) || is_test(path);
    // A script that is given something to work on is the program, whatever its name.
    let looks_like_judge = has_judges_name && !script_call.has_input;

    match caller {
        Caller::OnlyChecks => ScriptPurpose::Judge,
        Caller::WholeCommand | Caller::CheckScript if looks_like_judge && command.stands_alone => {
            ScriptPurpose::ItselfACheck
        }
        // A check hands its helpers what they are to judge, as in `sh assert.sh "$got" 2`.
        Caller::CheckScript if has_judges_name && command.stands_alone => ScriptPurpose::Judge,
        Caller::WholeCommand | Caller::CheckScript | Caller::MayRunProgram => {
            if looks_like_judge || is_test(path) {
                ScriptPurpose::Judge
            } else {
                ScriptPurpose::ProgramUnderTest
            }
        }
    }
}

/// Whether a criterion's command leaves all the judging to what it runs.
///
/// `cd app && ./check.sh` does. `./check.sh; test $? = 3` does not: it judges by itself, and so
/// `check.sh` may be the program under test.
fn only_runs_checks(script: &Script) -> bool {
    let is_preparation = |command: &&SimpleCommand| {
        let program = command.program_and_arguments().map(|(program, _)| program);
        matches!(program, Some("cd" | "chmod" | "set"))
    };
    let runs_judge = |command: &SimpleCommand| {
        // The shell's own `test` has a judge's name too, but is no file.
        let script = command.script_call().map(|call| call.script);
        script.is_some_and(|script| script.contains(['.', '/']) && is_named_as_judge(script))
    };

    let work: Vec<_> = script.commands.iter().filter(|command| !is_preparation(command)).collect();
    script.is_plain_sequence && (work.len() == 1 || work.into_iter().all(runs_judge))
}

/// The path from the project's folder that `word` stands for, unless it leads outside.
///
/// What the shell works out at the start of a path, as in `"$(dirname "$0")/lib.sh"`, is taken to
/// be the folder of the script.
fn resolve(word: &str, current_folder: &str, script_folder: &str) -> Option<String> {
    let (start, rest) = match word.strip_prefix(shell::EXPANSION) {
        Some(rest) => (script_folder, rest),
        None if word.starts_with('/') => return None,
        None => (current_folder, word),
    };

    let mut parts = Vec::new();
    for part in start.split('/').chain(rest.split('/')) {
        match part {
            "" | "." => {}
            ".." => {
                parts.pop()?;
            }
            name => parts.push(name),
        }
    }
    Some(parts.join("/"))
}

fn is_named_as_judge(path: &str) -> bool {
    let words = regex!(concat!(
        r"(?i)(?:^|[/_.-])",
        r"(?:checks?|verify|smoke|accept(?:ance)?|run_?tests?|self_?test|tests?",
        r"|assert(?:s|ions)?|ci|lint|grade)",
        r"(?:[/_.-]|$)",
    ));
    words.is_match(path)
}

fn is_named_as_answer(path: &str) -> bool {
    regex!(r"(?i)(?:^|[/_.-])(?:expected|golden|want)(?:[/_.-]|$)").is_match(path)
}
