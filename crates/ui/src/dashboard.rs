//! The same views in a browser: read-only, on loopback, and only for whoever has the address.

use std::io;
use std::sync::{Arc, Mutex, PoisonError};

use axum::extract::{Path, Query, Request, State};
use axum::http::{HeaderMap, HeaderValue, StatusCode, header};
use axum::middleware::{self, Next};
use axum::response::{Html, IntoResponse, Redirect, Response};
use axum::routing::get;
use axum::{Extension, Router};
use jiff::Timestamp;
use ouroboros_core::text;
use ouroboros_engine::{CheckVisibility, Error, KnownTrees, Reader, Result};
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::net::TcpListener;

use crate::log_line::LogLine;
use crate::{Preferences, page};

const ROWS_PER_PAGE: usize = 100;
/// The page of a run that has ended is built anew this often. Its branch or its folder can be
/// removed with no event to say so.
const RESTING_SECONDS: i64 = 30;
const HEADERS: [(header::HeaderName, &str); 4] = [
    (
        header::CONTENT_SECURITY_POLICY,
        "default-src 'none'; script-src 'self'; connect-src 'self'; img-src data:; \
         style-src 'unsafe-inline'; form-action 'self'; frame-ancestors 'none'",
    ),
    (header::REFERRER_POLICY, "no-referrer"),
    (header::CACHE_CONTROL, "no-store"),
    (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
];

pub struct Dashboard {
    pub reader: Reader,
    pub preferences: Box<dyn Preferences>,
    pub checks: CheckVisibility,
    /// The first part of every path. A cookie would also go to every other port of this machine.
    pub token: String,
}

type DashboardState = State<Arc<Dashboard>>;

#[derive(Deserialize, Default)]
#[serde(default)]
struct ListQuery {
    q: String,
    page: u16,
}

impl ListQuery {
    fn skipped(&self) -> usize {
        usize::from(self.page) * ROWS_PER_PAGE
    }
}

impl Dashboard {
    pub async fn serve(self, listener: TcpListener) -> io::Result<()> {
        let port = listener.local_addr()?.port();
        let dashboard = Arc::new(self);
        let script = |source: &'static str| ([(header::CONTENT_TYPE, "text/javascript")], source);
        let router = Router::new()
            .route("/{token}", get(Redirect::temporary(&dashboard.root())))
            .route("/{token}/", get(sessions))
            .route("/{token}/settings", get(settings))
            .route("/{token}/live.js", get(script(include_str!("../templates/live.js"))))
            .route("/{token}/morph.js", get(script(include_str!("../templates/morph.js"))))
            .route("/{token}/idiomorph.js", get(script(include_str!("../vendor/idiomorph.min.js"))))
            .route("/{token}/run/{id}", get(run))
            .route("/{token}/log/{id}", get(log))
            .layer(Extension(Arc::<Mutex<KnownTrees>>::default()))
            .layer(middleware::map_response_with_state(dashboard.clone(), explain_bad_address))
            .layer(middleware::from_fn_with_state(
                (dashboard.clone(), port),
                require_local_host_and_token,
            ))
            .with_state(dashboard);
        axum::serve(listener, router).await
    }

    fn root(&self) -> String {
        format!("/{}/", self.token)
    }

    /// Renders a page, or answers "not modified" if neither the journal nor `stamp` has changed
    /// since the browser got it. Comparing those is cheap, and building a page is not.
    fn answer(
        &self,
        headers: &HeaderMap,
        template: &str,
        stamp: &Value,
        context: impl FnOnce() -> Result<Value>,
    ) -> Response {
        let page = self.reader.last_event_number().and_then(|mark| {
            let stamp = format!("\"{}\"", &text::fingerprint(&(mark, stamp))[..16]);
            if headers.get(header::IF_NONE_MATCH).is_some_and(|known| *known == stamp) {
                return Ok(StatusCode::NOT_MODIFIED.into_response());
            }
            let mut context = context()?;
            context["live"] = json!({"root": self.root(), "stamp": stamp});
            Ok(Html(page::render(template, context)?).into_response())
        });
        page.unwrap_or_else(|error| self.failure(&error))
    }

    fn failure(&self, error: &Error) -> Response {
        let status = match error {
            Error::Input(_) => StatusCode::NOT_FOUND,
            _ => StatusCode::INTERNAL_SERVER_ERROR,
        };
        self.problem(status, &error.to_string())
    }

    /// A page that says what is wrong and leads back. The real one replaces it once it can.
    fn problem(&self, status: StatusCode, cause: &str) -> Response {
        let context = json!({
            "cause": cause,
            "is_missing": status.is_client_error(),
            "live": {"root": self.root(), "stamp": ""},
        });
        match page::render("problem.html", context) {
            Ok(page) => (status, Html(page)).into_response(),
            Err(error) => (status, format!("{cause}\n{error}")).into_response(),
        }
    }
}

/// The router refuses an unknown path or a malformed query with a bare text, or with none.
async fn explain_bad_address(State(dashboard): DashboardState, response: Response) -> Response {
    let kind = response.headers().get(header::CONTENT_TYPE);
    let is_page = kind.is_some_and(|kind| kind.as_bytes().starts_with(b"text/html"));
    match response.status() {
        status @ (StatusCode::NOT_FOUND | StatusCode::BAD_REQUEST) if !is_page => {
            dashboard.problem(status, "The dashboard has no page at this address.")
        }
        _ => response,
    }
}

async fn require_local_host_and_token(
    State((dashboard, port)): State<(Arc<Dashboard>, u16)>,
    request: Request,
    next: Next,
) -> Response {
    let host = request.headers().get(header::HOST);
    let is_local = |name| host.is_some_and(|host| *host == format!("{name}:{port}"));
    let token = request.uri().path().split('/').nth(1).unwrap_or_default();
    // Hashes are compared, so that the time it takes says nothing of the token.
    if !["127.0.0.1", "localhost"].into_iter().any(is_local)
        || text::digest(token) != text::digest(&dashboard.token)
    {
        let refusal = "Open the whole address that `ouroboros dashboard` printed.";
        return (StatusCode::FORBIDDEN, refusal).into_response();
    }
    let mut response = next.run(request).await;
    response
        .headers_mut()
        .extend(HEADERS.map(|(name, value)| (name, HeaderValue::from_static(value))));
    response
}

async fn sessions(
    State(dashboard): DashboardState,
    Query(search): Query<ListQuery>,
    headers: HeaderMap,
) -> Response {
    let found = dashboard.reader.summaries(&search.q, search.skipped() + ROWS_PER_PAGE + 1);
    let stamp = json!(found.as_ref().ok());
    dashboard.answer(&headers, "sessions.html", &stamp, || Ok(paged(found?.into_iter(), &search)))
}

async fn run(
    State(dashboard): DashboardState,
    Path((_, typed)): Path<(String, String)>,
    headers: HeaderMap,
) -> Response {
    let reader = &dashboard.reader;
    let id = match reader.run_id(&typed) {
        Ok(id) => id,
        Err(error) => return dashboard.failure(&error),
    };

    // While it runs, its clock and its workers go on between two events.
    let (is_running, second) = (reader.is_running(&id), Timestamp::now().as_second());
    let stamp = json!((is_running, if is_running { second } else { second / RESTING_SECONDS }));
    dashboard.answer(&headers, "run.html", &stamp, || {
        page::run_page(reader, &reader.inspect(&id, dashboard.checks)?)
    })
}

async fn log(
    State(dashboard): DashboardState,
    Extension(trees): Extension<Arc<Mutex<KnownTrees>>>,
    Path((_, id)): Path<(String, String)>,
    Query(search): Query<ListQuery>,
    headers: HeaderMap,
) -> Response {
    dashboard.answer(&headers, "log.html", &Value::Null, || {
        let history = dashboard.reader.job_events(&id)?;
        let mut trees = trees.lock().unwrap_or_else(PoisonError::into_inner);
        let subjects = dashboard.reader.check_subjects(&history, &mut trees);
        let lines = history.records.iter().map(|record| LogLine::of(record, &subjects));
        let found = lines.enumerate().rev().filter(|(_, line)| line.matches(&search.q));
        let mut context = paged(found, &search);
        context["id"] = history.session.as_str().into();
        Ok(context)
    })
}

async fn settings(State(dashboard): DashboardState, headers: HeaderMap) -> Response {
    match dashboard.preferences.list() {
        Ok(settings) => {
            let context = json!({"settings": settings});
            dashboard.answer(&headers, "settings.html", &context, || Ok(context.clone()))
        }
        Err(problem) => dashboard.problem(StatusCode::INTERNAL_SERVER_ERROR, &problem.to_string()),
    }
}

fn paged(rows: impl Iterator<Item = impl serde::Serialize>, search: &ListQuery) -> Value {
    let mut rows = rows.skip(search.skipped());
    let shown: Vec<_> = rows.by_ref().take(ROWS_PER_PAGE).collect();
    json!({"rows": shown, "q": search.q, "page": search.page, "has_more": rows.next().is_some()})
}
