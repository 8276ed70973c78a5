//! The templates, and a run's page, which the report and the dashboard share.

use std::sync::LazyLock;

use base64::prelude::{BASE64_STANDARD, Engine as _};
use minijinja::syntax::SyntaxConfig;
use minijinja::value::Serde;
use minijinja::{Environment, HtmlEscape, UndefinedBehavior};
use ouroboros_core::log::OrLog;
use ouroboros_core::verdict::Stage;
use ouroboros_core::{regex, text};
use ouroboros_engine::{CheckVisibility, Inspection, Reader, Result, SpendLine};
use serde_json::{Value, json};

use crate::words::{self, Tone};
use crate::{diff, figures};

macro_rules! embedded {
    ($($name:literal),*) => { [$(($name, include_str!(concat!("../templates/", $name)))),*] };
}

static TEMPLATES: LazyLock<Environment<'static>> = LazyLock::new(|| {
    let sources = embedded![
        "base.html",
        "parts.html",
        "run.html",
        "verdict.html",
        "progress.html",
        "criteria.html",
        "stages.html",
        "diff.html",
        "diff.css",
        "spending.html",
        "lineage.html",
        "problem.html",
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
    templates.add_filter("counted", |count: usize, noun: &str| text::counted(count, noun));
    templates.add_filter("criteria", |numbers: Vec<usize>| text::criteria(&numbers));
    templates.add_filter("grouped", |number: u64| text::grouped(number));
    templates.add_filter("sentence", text::capitalised);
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
    render("run.html", run_page(reader, &reader.inspect(id, checks)?)?)
}

pub(crate) fn common_context(run: &Inspection) -> Value {
    json!({"run": run, "gauges": figures::gauges(run, 0), "version": env!("CARGO_PKG_VERSION")})
}

pub(crate) fn run_page(reader: &Reader, run: &Inspection) -> Result<Value> {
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
    let phases = words::phases(run).into_iter();
    page["phases"] = phases
        .map(|(phase, standing)| json!([phase, words::phase_in_plain_words(phase), standing]))
        .collect();

    let rows = |lines: &[SpendLine]| lines.iter().map(figures::spend_row).collect::<Vec<_>>();
    page["spend_rows"] = json!({
        "by_role": rows(&run.spending.by_role),
        "by_tier": rows(&run.spending.by_tier),
        "in_all": figures::spend_row(&run.spending.in_all),
    });

    if let Some(vote) = run.report.consensus.as_ref().and_then(Stage::done) {
        let (reason, vendors) = (vote.trigger.reason(), vote.independence.sentence());
        page["about_the_vote"] = format!("Because {reason}. {vendors}").into();
    }
    page["project_name"] =
        run.report.folder.file_name().unwrap_or_default().to_string_lossy().into();
    page["is_branch_missing"] = reader.is_branch_missing(&run.report)?.into();
    add_lineage(run, &mut page);
    Ok(page)
}

fn add_lineage(run: &Inspection, page: &mut Value) {
    let personas = run.lineage.generations.iter().map(|generation| {
        generation.personas.iter().copied().map(words::persona).collect::<Value>()
    });
    page["personas"] = personas.collect();
    page["why_stopped"] = run.lineage.stop_reason.map(words::why_stopped).into();
    page["plots"] = json!(words::plots(&run.lineage));
}

pub(crate) fn render(template: &str, mut context: Value) -> Result<String> {
    // Markup is escaped by the templates. This drops escape codes, and what would reorder a line.
    text::rewrite_each(&mut context, &|said| text::printable(said).into());
    Ok(TEMPLATES.get_template(template)?.render(Serde(&context))?)
}
