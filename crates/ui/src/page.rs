//! Pages and Markdown, from the templates that the report and the dashboard share.

use std::sync::LazyLock;

use base64::prelude::{BASE64_STANDARD, Engine as _};
use minijinja::syntax::SyntaxConfig;
use minijinja::value::Serde;
use minijinja::{Environment, HtmlEscape, UndefinedBehavior};
use ouroboros_core::log::OrLog;
use ouroboros_core::{regex, text};
use ouroboros_engine::{CheckVisibility, Inspection, Reader, Result};
use serde_json::{Value, json};

use crate::diff;
use crate::words::{self, Tone};

macro_rules! embedded {
    ($($name:literal),*) => { [$(($name, include_str!(concat!("../templates/", $name)))),*] };
}

static TEMPLATES: LazyLock<Environment<'static>> = LazyLock::new(|| {
    let sources = embedded![
        "base.html",
        "parts.html",
        "run.html",
        "criteria.html",
        "diff.html",
        "diff.css",
        "lineage.html",
        "sessions.html",
        "log.html",
        "settings.html",
        "style.css",
        "report.md"
    ];
    let mut templates = Environment::new();
    templates.set_undefined_behavior(UndefinedBehavior::SemiStrict);
    let syntax = SyntaxConfig::builder().trim_blocks(true).lstrip_blocks(true).build();
    templates.set_syntax(syntax.expect("the default delimiters"));
    templates.set_loader(move |name| {
        Ok(sources.iter().find(|(known, _)| *known == name).map(|(_, source)| source.to_string()))
    });
    templates.add_filter("tone", |word: &str| text::name(&Tone::of(word)));
    templates.add_filter("signed", words::signed);
    templates.add_filter("clip", |text: &str, most: usize| text::headline(text, most));
    templates.add_filter("md", |text: &str| text::markdown(text.trim()));
    templates.add_filter("cell", text::markdown_cell);
    templates.add_filter("prose", |text: &str| {
        let escaped = HtmlEscape(text).to_string();
        let marked = regex!("`([^`\n]+)`").replace_all(&escaped, "<code>$1</code>");
        minijinja::Value::from_safe_string(marked.into_owned())
    });
    templates
});

/// One self-contained page.
pub fn html(reader: &Reader, id: &str, checks: CheckVisibility) -> Result<String> {
    render("run.html", run_page(reader, &reader.inspect(id, checks)?))
}

/// A pull request's description.
pub fn markdown(reader: &Reader, id: &str, checks: CheckVisibility) -> Result<String> {
    render("report.md", common_context(&reader.inspect(id, checks)?)).map(|page| page + "\n")
}

/// The same for people who have neither this machine nor the right to see its hidden checks.
pub fn pull_request_body(reader: &Reader, id: &str) -> Result<String> {
    let mut run = reader.inspect(id, CheckVisibility::Hidden)?;
    // The line about copies of what was left out has a path of this machine.
    let copies = run.report.left_out_folder.take().map(|folder| folder.display().to_string());
    run.not_checked.retain(|line| copies.as_ref().is_none_or(|folder| !line.contains(folder)));
    run.next_step.clear();
    let mut context = common_context(&run);
    context["has_own_title"] = true.into();
    reader.make_public(&run.report.session_id, &mut context)?;
    render("report.md", context).map(|page| page + "\n")
}

fn common_context(run: &Inspection) -> Value {
    json!({"run": run, "gauges": words::gauges(run, 0), "version": env!("CARGO_PKG_VERSION")})
}

pub(crate) fn run_page(reader: &Reader, run: &Inspection) -> Value {
    let id = &run.report.session_id;
    let mut page = common_context(run);
    diff::add_to_page(reader, id, &mut page);

    let image = |path| {
        let bytes = fs_err::read(path).or_log("a screenshot is left out of the page")?;
        Some(BASE64_STANDARD.encode(bytes))
    };
    let images =
        run.report.criteria.iter().map(|c| c.screenshots.iter().filter_map(image).collect());
    page["screenshots"] = json!(images.collect::<Vec<Vec<_>>>());

    let ends = run.timeline.iter().flat_map(|lane| &lane.stretches).map(|stretch| stretch.end);
    page["seconds"] = ends.fold(0.001, f64::max).into();
    page["phases"] = json!(words::phases(run));
    page["plots"] = json!(words::plots(&run.lineage));
    page["workers"] = json!(reader.active_attempts(id));
    page
}

pub(crate) fn render(template: &str, mut context: Value) -> Result<String> {
    // Markup is escaped by the templates. This drops escape codes, and what would reorder a line.
    text::rewrite_each(&mut context, &|said| text::printable(said).into());
    Ok(TEMPLATES.get_template(template)?.render(Serde(&context))?)
}
