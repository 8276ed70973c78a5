use std::time::Duration;

use ouroboros_workspace::{End, Finished, Mechanism, ProcessSpec, Sandbox, SandboxPolicy};

/// Every mechanism that works on this machine, and none at all.
fn sandboxes() -> impl Iterator<Item = Sandbox> {
    let probe = |wanted| Some(Sandbox::probe(&[wanted])).filter(|s| s.mechanism() == wanted);
    Mechanism::ALL.into_iter().filter_map(probe)
}

async fn run(sandbox: &Sandbox, policy: &SandboxPolicy, script: &str, seconds: u64) -> Finished {
    let job = ProcessSpec {
        argv: ["bash", "-c", script].map(String::from).into(),
        env: [("PATH".into(), std::env::var("PATH").unwrap())].into(),
        stdin: String::new(),
        timeout: Duration::from_secs(seconds),
        silence: None,
    };
    sandbox.run(&job, policy, &mut |_| {}).await.unwrap()
}

#[tokio::test]
async fn a_process_that_hangs_floods_or_reads_is_ended() {
    for sandbox in sandboxes() {
        for (script, seconds, end) in [
            ("sleep 600", 1, End::TimedOut(Duration::from_secs(1))),
            ("yes", 300, End::Flooded),
            ("cat; exit 7", 300, End::Exited(7)),
        ] {
            let finished = run(&sandbox, &SandboxPolicy::default(), script, seconds).await;
            assert_eq!(finished.end, end, "{script} in {sandbox:?}");
            assert!(finished.stdout.len() < 17 << 20);
        }
    }
}

/// Node writes this way, and gives up the rest when it exits.
#[cfg(target_os = "linux")]
#[tokio::test]
async fn a_long_output_is_whole_though_its_writer_does_not_wait() {
    let script = "cat; dd if=/dev/zero bs=900000 count=1 oflag=nonblock";
    for sandbox in sandboxes() {
        let finished = run(&sandbox, &SandboxPolicy::default(), script, 300).await;
        assert_eq!(finished.stdout.len(), 900_000, "{} in {sandbox:?}", finished.stderr);
    }
}

#[cfg(target_os = "linux")]
#[tokio::test]
async fn no_descendant_outlives_its_job() {
    for sandbox in sandboxes() {
        let folder = tempfile::tempdir().unwrap();
        let lock = folder.path().join("lock");
        let policy =
            SandboxPolicy { writable: vec![folder.path().into()], ..SandboxPolicy::default() };
        let script = format!(
            "setsid flock {0} sleep 600 & while flock -n {0} true; do sleep 0.05; done",
            lock.display()
        );
        assert_eq!(run(&sandbox, &policy, &script, 60).await.end, End::Exited(0));
        let freed = std::process::Command::new("flock").arg("-w30").arg(&lock).arg("true").status();
        assert!(freed.unwrap().success(), "{sandbox:?}");
    }
}

#[tokio::test]
async fn only_the_checkout_is_written_and_secrets_are_not_read() {
    for sandbox in sandboxes().filter(|sandbox| sandbox.mechanism() != Mechanism::None) {
        let scratch = tempfile::tempdir().unwrap();
        let root = scratch.path().canonicalize().unwrap();
        let [project, state, checkout] =
            ["project", "state", "state/checkout"].map(|p| root.join(p));
        for folder in [&project, &checkout] {
            fs_err::create_dir_all(folder).unwrap();
        }
        for file in ["project/seed", "state/key", "token"] {
            fs_err::write(root.join(file), "secret").unwrap();
        }
        fs_err::write(root.join("open"), "public").unwrap();
        let mount = sandbox.place(&checkout, &project);
        let policy = SandboxPolicy {
            cwd: Some(mount.target.clone()),
            checkout: Some(mount),
            hidden: vec![project.clone(), state, root.join("token")],
            ..SandboxPolicy::default()
        };
        let script = format!(
            "echo ok >made; cd {}; cat open token project/seed state/key
             for file in open new project/seed state/key; do echo changed >$file; done",
            root.display()
        );
        assert_eq!(run(&sandbox, &policy, &script, 60).await.stdout, "public", "{sandbox:?}");
        let read = |file| fs_err::read_to_string(root.join(file)).unwrap_or_default();
        let files = ["state/checkout/made", "open", "new", "project/seed", "state/key"];
        assert_eq!(files.map(read), ["ok\n", "public", "", "secret", "secret"], "{sandbox:?}");
    }
}
