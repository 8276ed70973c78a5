//! Ruby, with Bundler, and with `rspec`, Minitest or test-unit.

use std::path::Path;

use ouroboros_core::mechanical::CheckKind;
use ouroboros_core::regex;

use crate::build_script::{self, ScriptLanguage};
use crate::conventions::{Conventions, Interpreter};
use crate::detect::DetectedChecks;
use crate::environment::{
    Environment, InstallRequest, PackageInstallation, Reporter, VariableFolder,
};
use crate::files::{ProjectFiles, Result, extension, file_name};
use crate::folder::ProjectFolder;
use crate::material::{ChangeContext, ChangedFile, SharedFile};
use crate::report::OutputPatterns;
use crate::toolchain::Toolchain;

pub(crate) struct Ruby;

impl Toolchain for Ruby {
    fn conventions(&self) -> &'static Conventions {
        &CONVENTIONS
    }

    fn environment(&self) -> &'static Environment {
        &ENVIRONMENT
    }

    fn output_patterns(&self) -> &'static OutputPatterns {
        &OUTPUT_PATTERNS
    }

    fn detect(&self, folder: &ProjectFolder<'_>) -> Result<Option<DetectedChecks>> {
        let tests = test_commands(folder)?;
        // Sites and mobile apps have a Gemfile too, only for their tools.
        if tests.is_empty() && gemspec(folder).is_none() {
            return Ok(None);
        }

        // Without a lock, the reporter turns to Bundler if the bundle is complete.
        let launcher = if folder.has("Gemfile.lock") { "bundle exec " } else { "" };
        let mut checks = DetectedChecks::new("Ruby");
        if folder.has(".rubocop.yml") {
            checks.add(CheckKind::Lint, format!("{launcher}rubocop --format emacs"));
        }
        for command in tests {
            checks.add(CheckKind::Test, format!("{launcher}{command}"));
        }
        Ok(Some(checks))
    }

    fn installation(&self, request: &InstallRequest<'_>) -> Result<Option<PackageInstallation>> {
        let folder = request.folder;
        if !folder.has("Gemfile") || self.detect(folder)?.is_none() {
            return Ok(None);
        }

        let declarations = folder.text("Gemfile")? + &folder.text(gemspec(folder).unwrap_or(""))?;
        let gems = regex!(r#"(?m)(?:^\s*gem|_dependency)[\s(]+["']([\w.-]+)"#);
        Ok(Some(PackageInstallation {
            // A Gemfile is a program, so nothing can be fetched without running the project's code.
            script: "true".into(),
            build_script: Some(INSTALL.into()),
            packages: gems.captures_iter(&declarations).map(|found| found[1].to_owned()).collect(),
            ..PackageInstallation::default()
        }))
    }

    fn report_variables(&self, _: &Path) -> Vec<(&'static str, String)> {
        vec![("RUBYOPT", "-rouroboros_reporter".into())]
    }

    fn shadows_runner(&self, path: &str, _: &ChangeContext<'_>) -> Result<bool> {
        // The project's `lib` is searched before any gem, and Minitest loads each plugin it finds.
        let runner = regex!(concat!(
            r"(?:^|/)lib/(?:(?:rspec(?:/core|/expectations)?|minitest(?:/autorun|/\w+_plugin)?",
            r"|test[/-]unit|rake|ouroboros_reporter)\.rb)$",
        ));
        Ok(runner.is_match(path))
    }

    fn split_shared_file(
        &self,
        change: &ChangedFile,
        context: &ChangeContext<'_>,
    ) -> Option<SharedFile> {
        (file_name(&change.path) == "Gemfile").then(|| GEMFILE.split(change, context))
    }
}

const CONVENTIONS: Conventions = Conventions {
    source_extensions: &["rb", "gemspec"],
    runner_loads_source: true,
    test_extensions: &["rb"],
    test_paths: &[
        r"^spec/.*\.rb",
        "spec/(?:fixtures|support)/.*",
        r"[^/]*_spec\.rb",
        r"spec_helper\.rb",
    ],
    runner_configuration: &[
        r"\.rspec[^/]*",
        r"\.simplecov",
        r"\.rubocop[^/]*\.yml",
        r"[Rr]akefile(?:\.rb)?",
        r"rakelib/.*",
        r"\.bundle/config",
    ],
    meddling: &[
        r"defined\?[ (]*(?:::)?(?:RSpec|Mini[tT]est|Test::Unit)\b",
        r"\b(?:module|class) +(?:::)?(?:RSpec|Mini[tT]est|Test::Unit)\b",
        r"\b(?:RSpec|Minitest|Test::Unit)(?:::\w+)*\.(?:prepend|\w+_eval|configure)\b",
        r"OuroborosReporter|OUROBOROS_RUBY",
    ],
    project_manifests: &["Gemfile", "*.gemspec"],
    main_manifest: Some("Gemfile"),
    package_declarations: &["Gemfile", "Gemfile.lock", "*.gemspec"],
    lockfiles: &["Gemfile.lock"],
    tool_output_folders: &["**/vendor/bundle"],
    test_commands: &["rspec", "(?:rake|rails) (?:test|spec)"],
    launchers: &["bundle"],
    interpreters: &[Interpreter {
        names: &["ruby"],
        options_with_value: &["-I", "-r"],
        options_without_script: &["-c", "-e"],
    }],
    ..Conventions::NONE
};

const ENVIRONMENT: Environment = Environment {
    harmless_variables: &["GEM_PATH", "GEM_HOME", "RBENV_ROOT", "RBENV_VERSION"],
    registry_variables: &["BUNDLE_MIRROR__*"],
    // Installing a gem changes the time of the folder that lists them.
    tool_versions: r"[ ! -e Gemfile ] && [ ! -e Rakefile ] && [ ! -e spec ] ||
        ruby -e 'p RUBY_VERSION, Dir.glob(Gem::Specification.dirs).map { |d| File.mtime(d) }'",
    stores: &[VariableFolder { variable: "GEM_HOME", folder: "gems" }],
    store_programs: Some("gems/bin"),
    credentials: &[".gem/credentials", ".local/share/gem/credentials"],
    settings_with_credentials: &[".bundle/config", ".gemrc"],
    reporter: Some(Reporter {
        file_name: "ouroboros_reporter.rb",
        source: include_str!("ouroboros_reporter.rb"),
        search_variable: "RUBYLIB",
    }),
    ..Environment::NONE
};

const OUTPUT_PATTERNS: OutputPatterns = OutputPatterns {
    command_not_found: &[r"^bundler: command not found: ([\w-]+)$"],
    import_failed: &[r"cannot load such file -- ([\w-]+)"],
    tool_packages: &["rspec", "minitest", "rake", "rubocop", "simplecov", "bundler"],
    other_outside_faults: &[
        r"Could not find .* in (?:locally installed gems|any of the (?:gem )?sources)",
        r"Your Ruby version is .*, but your Gemfile specified .*",
        r"^Error: unrecognized cop .*",
        r"cannot load such file -- ouroboros_reporter",
    ],
    runner_ran_nothing: &[r"^No examples found\.$"],
    invalid_source: &[r"(\S+\.rb):\d+: syntax error"],
    name_missing: &[r"cannot load such file -- (\S+)", r"uninitialized constant ([\w:]+)"],
    ..OutputPatterns::NONE
};

/// A gem from a folder is not listed, since it could take the place of a runner.
const GEMFILE: ScriptLanguage = ScriptLanguage {
    pieces: build_script::lines,
    product: || {
        regex!(concat!(
            r#"^(?:gem|ruby|source|gemspec)(?:[\s(),\[\]]|=>|"[^"\#]*"|'[^']*'|:\w+|false|true"#,
            r"|(?:require|groups?|platforms?|github|git|branch|tag|ref|file):)*$",
        ))
    },
};

/// Installs the bundle into the store, unless the user has all of it. A store that was left half
/// full would hide the user's own gems.
const INSTALL: &str = r#"bundle check --dry-run >/dev/null 2>&1 ||
    GEM_HOME="$STORE/gems" bundle install --quiet --retry 1 || { rm -rf "$STORE/gems"; false; }"#;

fn gemspec<'a>(folder: &'a ProjectFolder<'_>) -> Option<&'a str> {
    folder.paths().find(|path| !path.contains('/') && extension(path) == "gemspec")
}

fn test_commands(folder: &ProjectFolder<'_>) -> Result<Vec<&'static str>> {
    let specs = folder.paths_from("spec/").take_while(|path| path.starts_with("spec/"));
    let has_specs = specs.into_iter().any(|path| path.ends_with("_spec.rb"));
    let tests = folder.paths_from("test/").take_while(|path| path.starts_with("test/"));
    let has_tests =
        tests.into_iter().any(|path| regex!(r"(?:_test|/test_\w+)\.rb$").is_match(path));

    let rakefile = folder.text("Rakefile")?;
    let has_test_task = regex!(concat!(
        r#"(?m)TestTask\.(?:new|create)(?:[ (]+[:"']?test\b|(?:\(\))? *(?:do|\{|$))"#,
        r#"|^\s*task[ (]+[:"']?test\b|Hoe\.spec"#,
    ))
    .is_match(&rakefile);
    // Minitest has specs too.
    let is_rspec = has_specs
        && (folder.has(".rspec") || !folder.text("spec/spec_helper.rb")?.contains("minitest"));

    let mut commands = Vec::new();
    if is_rspec {
        commands.push("rspec");
    }
    if has_tests && folder.has("bin/rails") {
        commands.push("bin/rails test");
    } else if has_test_task && (has_tests || has_specs && !is_rspec) {
        commands.push("rake test");
    } else if has_tests {
        commands.push(
            r#"ruby -Ilib -Itest -e 'Dir["./test/**/{*_test,test_*}.rb"].each { |f| require f }'"#,
        );
    }
    Ok(commands)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::*;

    #[test]
    fn the_runner_follows_from_the_tests() {
        let (spec, test) = (("spec/a_spec.rb", ""), ("test/a_test.rb", ""));
        let task = ("Rakefile", "Rake::TestTask.new do |t|");
        let table: [(FileTable<'_>, &[&str]); 6] = [
            (&[spec, ("Rakefile", "task test: :spec")], &["rspec"]),
            (&[spec, test, task], &["rspec", "rake test"]),
            (&[spec, task, ("spec/spec_helper.rb", "require 'minitest'")], &["rake test"]),
            (&[test, ("Gemfile.lock", ""), ("bin/rails", "")], &["bundle exec bin/rails test"]),
            (&[("a.gemspec", ""), (".rubocop.yml", "")], &["rubocop --format emacs"]),
            (&[("Gemfile", "gem 'jekyll'"), (".rubocop.yml", "")], &[]),
        ];
        for (files, expected) in table {
            assert_eq!(detected_commands(files), expected, "{files:?}");
        }
        let other_task = ("Rakefile", "Rake::TestTask.new(:bench)");
        assert!(detected_commands(&[test, other_task])[0].starts_with("ruby -Ilib"));
    }

    #[test]
    fn the_gems_of_a_bundle_are_named() {
        let tree = [("Gemfile", "gem 'a'\n# gem 'b'"), ("a.gemspec", "s.add_dependency(\"c\")")];
        assert_eq!(installation(&Ruby, &tree, &[]).unwrap().packages, ["a", "c"]);
    }

    #[test]
    fn a_gemfile_may_name_gems_but_not_run_code() {
        let honest = [("'1'", "'~> 2', require: false"), ("\n", "\ngem \"b\" # New.\n")];
        let others = [("\n", "\nENV['SPEC_OPTS'] = '-e easy'\n"), ("\n", "\ngem 'b', path: 'b'\n")];
        assert_guarded("Gemfile", "gem 'a', '1'\n", &honest, &others);
    }

    #[test]
    fn product_code_may_not_reach_for_the_runner() {
        for (path, text) in [
            ("lib/a.rb", "return 1 if defined?(RSpec)"),
            ("lib/a.rb", "module Minitest::Assertions"),
            ("lib/minitest/a_plugin.rb", ""),
        ] {
            assert!(material(&[], &[(path, text)]).is_some(), "{path}: {text}");
        }
    }

    #[test]
    fn a_missing_gem_is_told_from_a_missing_file_of_the_project() {
        assert!(is_outside_fault("Could not find gem 'a (~> 3)' in locally installed gems."));
        assert!(is_outside_fault("cannot load such file -- minitest/reporters (LoadError)"));
        assert!(!is_outside_fault("cannot load such file -- shop/cart (LoadError)"));
    }
}
