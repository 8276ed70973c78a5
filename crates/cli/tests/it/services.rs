//! `setup` and `services` in mechanical.toml.

use serde_json::json;

use crate::support::{Scratch, file_criterion};

const OVERRIDES: &str = ".ouroboros/mechanical.toml";

/// This is the example of docs/project-checks.md.
const POSTGRES: &str = r#"
[services.postgres]
start = '''
PATH="$(pg_config --bindir):$PATH"
initdb --no-sync --auth trust --username app "$DATA" &&
  postgres -D "$DATA" -p "$PORT" -k "" -c fsync=off
'''
ready = "pg_isready -h 127.0.0.1 -p $PORT"
env = { DATABASE_URL = "postgresql://app@127.0.0.1:$PORT/postgres" }
"#;

const LEDGER: &str = r#"
import os, subprocess

def sql(statement):
    psql = ["psql", os.environ["DATABASE_URL"], "-XAtq", "-c", statement]
    return subprocess.check_output(psql, text=True).strip()

def book(account, cents):
    sql("create table if not exists entries (account int, cents int)")
    sql(f"insert into entries values ({account:d}, {cents:d})")

def balance(account):
    return int(sql(f"select sum(cents) from entries where account = {account:d}"))
"#;

const LEDGER_TEST: &str = "
import unittest, ledger

class Ledger(unittest.TestCase):
    def test_balance(self):
        for account, cents in (1, 500), (1, -200), (2, 70):
            ledger.book(account, cents)
        self.assertEqual(ledger.balance(1), 300)
";

#[test]
fn a_service_with_a_real_postgresql_is_approved_and_its_broken_variant_rejected() {
    let scratch = Scratch::new();
    if !scratch.has("test -x \"$(pg_config --bindir)/initdb\"") || !scratch.has_sandbox() {
        return;
    }
    scratch
        .write(OVERRIDES, POSTGRES)
        .write("ledger.py", LEDGER)
        .write("test_ledger.py", LEDGER_TEST)
        .commit();

    scratch.write("ledger.py", LEDGER.replace("sum(cents)", "coalesce(sum(cents), 0)"));
    scratch.verify().exits(0).says("1 test passes");
    scratch.write("ledger.py", LEDGER.replace("where account =", "where account >="));
    scratch.verify().exits(1).says("newly failing: test_ledger.Ledger.test_balance");
}

#[test]
fn a_service_that_does_not_come_up_is_named_and_is_no_failed_test() {
    for (service, words) in [
        ("start = 'echo waiting; sleep 600'\ntimeout = 1", "`db` was not ready after 1 s: waiting"),
        ("start = 'true'\nready = 'sleep 600'\ntimeout = 1", "`db` was not ready after 1 s"),
        ("start = 'no-such-server'", "`db` ended before it was ready"),
    ] {
        let scratch = Scratch::new();
        scratch.write(OVERRIDES, format!("test = 'true'\n[services.db]\n{service}")).commit();
        scratch.write("a.c", "").verify().exits(3).says(words).never_says("pre-existing");
    }
}

#[test]
fn setup_prepares_each_checkout_once_and_what_it_makes_is_not_the_workers_work() {
    let scratch = Scratch::new();
    let overrides = "setup = 'echo made >> generated.txt; echo more >> tracked'\n\
                     lint = 'true'\ntest = '[ \"$(cat generated.txt tracked)\" = made ]'";
    scratch.write(OVERRIDES, overrides).write("tracked", "");
    scratch.seed(&json!([file_criterion("copy", &[])])).commit().worker("cp generated.txt copy");

    let report = scratch.run_checks_only().exits(0).json();
    assert_eq!(report["changed_files"], json!(["copy"]));
    assert_eq!(report["mechanical"][2]["standing"], "passed");
}

#[test]
fn setup_gets_none_of_the_users_secrets_and_its_failure_pauses_a_run() {
    let mut scratch = Scratch::new();
    scratch.set_env("PLAIN_VARIABLE", "leaked");
    let overrides = "setup = 'echo \"error: got [$PLAIN_VARIABLE]\"; false'\ntest = 'true'";
    scratch.write(OVERRIDES, overrides).seed(&json!([file_criterion("a", &[])])).commit();

    let ran = scratch.worker("touch a").run_checks_only().exits(4);
    ran.says("`setup` failed: error: got []").says("nothing has been spent").says("detect --ask");
}
