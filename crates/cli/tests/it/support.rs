//! A throwaway home and project, and a scripted agent for every role.

use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};

use serde_json::{Value, json};
use tempfile::TempDir;

pub(crate) const PROGRAM: &str = env!("CARGO_BIN_EXE_ouroboros");
pub(crate) const ROOT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../..");
const UNPRIVILEGED: &str = "unshare --map-user=1000 --map-group=1000";

pub(crate) struct Scratch {
    pub(crate) root: PathBuf,
    pub(crate) home: PathBuf,
    pub(crate) project: PathBuf,
    pub(crate) env: Vec<(String, String)>,
    _holder: TempDir,
}

pub(crate) struct Ran {
    pub(crate) status: i32,
    pub(crate) stdout: String,
    pub(crate) stderr: String,
}

impl Ran {
    pub(crate) fn of(child: Child) -> Self {
        let output = child.wait_with_output().unwrap();
        let [stdout, stderr] =
            [output.stdout, output.stderr].map(|b| String::from_utf8_lossy(&b).into_owned());
        Self { status: output.status.code().unwrap_or(-1), stdout, stderr }
    }

    #[track_caller]
    pub(crate) fn exits(self, status: i32) -> Self {
        assert_eq!(self.status, status, "{}\n{}", self.stderr, self.stdout);
        self
    }

    #[track_caller]
    pub(crate) fn says(self, words: &str) -> Self {
        assert!(self.has(words), "no `{words}` in:\n{}\n{}", self.stderr, self.stdout);
        self
    }

    #[track_caller]
    pub(crate) fn never_says(self, words: &str) -> Self {
        assert!(!self.has(words), "`{words}` in:\n{}\n{}", self.stderr, self.stdout);
        self
    }

    fn has(&self, words: &str) -> bool {
        self.stdout.contains(words) || self.stderr.contains(words)
    }

    #[track_caller]
    pub(crate) fn json(&self) -> Value {
        serde_json::from_str(&self.stdout)
            .unwrap_or_else(|e| panic!("{e}:\n{}\n{}", self.stdout, self.stderr))
    }

    #[track_caller]
    pub(crate) fn id(&self) -> String {
        self.json()["session_id"].as_str().unwrap().into()
    }

    #[track_caller]
    pub(crate) fn evidence(&self) -> String {
        let report = self.json();
        let criteria = report["criteria"].as_array().unwrap().iter();
        criteria
            .map(|criterion| criterion["evidence"].as_str().unwrap())
            .collect::<Vec<_>>()
            .join(" ")
    }
}

impl Scratch {
    pub(crate) fn new() -> Self {
        Self::with_folder("project")
    }

    pub(crate) fn with_folder(folder: &str) -> Self {
        let holder = tempfile::Builder::new().prefix("scratch-").tempdir().unwrap();
        let root = holder.path().canonicalize().unwrap();
        let (home, project, temp) = (root.join("home"), root.join(folder), root.join("tmp"));
        for folder in [&home, &project, &temp] {
            fs_err::create_dir_all(folder).unwrap();
        }
        let outer = |name| std::env::var(name).unwrap_or_default();
        let rustup = std::env::var("RUSTUP_HOME").unwrap_or_else(|_| outer("HOME") + "/.rustup");
        // Host detection must never find the developer's own agent.
        let hosts = root.join("hosts").display().to_string();
        let env = [
            ("HOME", home.display().to_string()),
            ("TMPDIR", temp.display().to_string()),
            ("PATH", outer("PATH")),
            ("RUSTUP_HOME", rustup),
            ("LANG", "C.UTF-8".into()),
            // The search for unpinned lines takes long, and has tests of its own.
            ("OUROBOROS_PROBE_SECONDS", "0".into()),
        ];
        let paths = ouroboros_agents::HOSTS.iter().map(|host| {
            let variable = host.path_key().replace("orchestrator.", "OUROBOROS_").to_uppercase();
            (variable, format!("{hosts}/{}", host.name))
        });
        let env = env.into_iter().map(|(name, value)| (name.into(), value)).chain(paths).collect();
        Self { root, home, project, env, _holder: holder }
    }

    pub(crate) fn with_program_on_path(mut self) -> Self {
        let folder = Path::new(PROGRAM).parent().unwrap().display();
        self.set_env("PATH", &format!("{folder}:{}", std::env::var("PATH").unwrap()));
        self
    }

    pub(crate) fn set_env(&mut self, name: &str, value: &str) {
        self.env.push((name.into(), value.into()));
    }

    /// A path from the project's folder, or an absolute one.
    pub(crate) fn write(&self, path: impl AsRef<Path>, content: impl AsRef<[u8]>) -> &Self {
        let path = self.project.join(path);
        fs_err::create_dir_all(path.parent().unwrap()).unwrap();
        fs_err::write(path, content).unwrap();
        self
    }

    pub(crate) fn read(&self, path: impl AsRef<Path>) -> String {
        fs_err::read_to_string(self.project.join(path)).unwrap()
    }

    pub(crate) fn state(&self, path: &str) -> PathBuf {
        self.home.join(".ouroboros").join(path)
    }

    pub(crate) fn seed(&self, criteria: &Value) -> &Self {
        self.write(
            "seed.yaml",
            json!({"goal": "Do the task", "acceptance_criteria": criteria}).to_string(),
        )
    }

    pub(crate) fn commit(&self) -> &Self {
        self.sh("git init -qb main; git add -A; git -c user.name=t -c user.email=t@example.invalid commit -qm c").exits(0);
        self
    }

    /// Makes `script` the worker, with its prompt in `$PROMPT`. Other roles give their
    /// [`Self::reply`].
    pub(crate) fn worker(&self, script: &str) -> &Self {
        let agent = format!(
            "PROMPT=$(cat)\nif [ $OUROBOROS_ROLE != worker ]; then . '{}/roles/'$OUROBOROS_ROLE; exit; fi\n{script}\nexit 0",
            self.root.display()
        );
        let command = ["bash".into(), self.root.join("agent.sh")];
        let config = json!({"orchestrator": {"runtime_backend": "command", "command": command}});
        self.write(self.root.join("agent.sh"), agent)
            .write(self.state("config.yaml"), config.to_string())
    }

    pub(crate) fn role(&self, role: &str, script: &str) -> &Self {
        self.write(self.root.join("roles").join(role), script)
    }

    pub(crate) fn reply(&self, role: &str, reply: &Value) -> &Self {
        self.role(role, &say(reply))
    }

    pub(crate) fn configure(&self, key: &str, value: &str) -> &Self {
        self.run(&["config", "set", key, value]).exits(0);
        self
    }

    pub(crate) fn command(&self, program: &str) -> Command {
        let mut command = Command::new(program);
        command.current_dir(&self.project).env_clear().envs(self.env.clone());
        command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    }

    /// The program, for a test that sends it signals. Under `nohup` it would inherit an ignored
    /// SIGHUP, which Perl can restore and a shell cannot.
    pub(crate) fn program_to_signal(&self) -> Command {
        let mut command = self.command("perl");
        command.args(["-e", "$SIG{HUP} = 'DEFAULT'; exec @ARGV", PROGRAM]);
        command
    }

    pub(crate) fn sh(&self, script: &str) -> Ran {
        Ran::of(
            self.command("bash").args(["-c", script]).env("OUROBOROS", PROGRAM).spawn().unwrap(),
        )
    }

    /// Runs `script` as a user who owns the files, but whom their modes bind even if we are root.
    pub(crate) fn sh_unprivileged(&self, script: &str) -> Ran {
        self.write("../unprivileged", script).sh(&format!("{UNPRIVILEGED} bash ../unprivileged"))
    }

    pub(crate) fn can_drop_privileges(&self) -> bool {
        self.has(&format!("{UNPRIVILEGED} true"))
    }

    pub(crate) fn run(&self, arguments: &[&str]) -> Ran {
        Ran::of(self.command(PROGRAM).args(arguments).spawn().unwrap())
    }

    pub(crate) fn run_checks_only(&self) -> Ran {
        self.run(&["run", "seed.yaml", "--checks-only", "--no-auto-evolve", "--json"])
    }

    /// Verifies the files as they are against the last commit.
    pub(crate) fn verify(&self) -> Ran {
        self.run(&["verify", "--base", "HEAD"])
    }

    /// The payloads of one type of event in a run's journal.
    pub(crate) fn events(&self, id: &str, kind: &str) -> Vec<Value> {
        let events = self.run(&["status", "execution", id, "--events", "--json"]).exits(0).json();
        events
            .as_array()
            .unwrap()
            .iter()
            .filter(|event| event["type"] == kind)
            .map(|event| event["data"].clone())
            .collect()
    }

    /// Whether `probe` succeeds. Without the tool a test is left out, except in CI.
    pub(crate) fn has(&self, probe: &str) -> bool {
        let has = self.sh(probe).status == 0;
        assert!(has || std::env::var_os("OUROBOROS_TEST_ALL").is_none(), "`{probe}` fails");
        if !has {
            println!("left out, because `{probe}` fails");
        }
        has
    }

    /// The processes whose command line names this scratch folder.
    pub(crate) fn processes(&self) -> Vec<String> {
        let all = Command::new("ps").args(["-A", "-ww", "-o", "args="]).output().unwrap().stdout;
        String::from_utf8_lossy(&all)
            .lines()
            .filter(|line| line.contains(self.root.to_str().unwrap()))
            .map(String::from)
            .collect()
    }

    pub(crate) fn has_sandbox(&self) -> bool {
        self.has("bwrap --unshare-all --ro-bind / / --proc /proc true")
    }
}

/// Waits for something that is sure to happen. The limit only keeps a broken test from hanging.
#[track_caller]
pub(crate) fn eventually(mut happened: impl FnMut() -> bool) {
    for _ in 0..3_000 {
        if happened() {
            return;
        }
        std::thread::sleep(std::time::Duration::from_millis(20));
    }
    panic!("it never happened");
}

/// A criterion that is met when the file `name` exists.
pub(crate) fn file_criterion(name: &str, depends_on: &[usize]) -> Value {
    json!({"description": format!("{name} exists"), "verify_command": format!("test -e {name}"), "depends_on": depends_on})
}

/// Bash that prints `reply`.
pub(crate) fn say(reply: &Value) -> String {
    format!("cat <<'END'\n{reply}\nEND\n")
}

/// A judge that finds each of `count` criteria met.
pub(crate) fn content_judge(count: usize) -> Value {
    let criteria: Vec<_> =
        (1..=count).map(|n| json!({"number": n, "reason": "It does.", "finding": "met"})).collect();
    json!({"criteria": criteria, "goal_alignment": 1, "uncertainty": 0.1, "score": 0.9})
}
