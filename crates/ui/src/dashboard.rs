//! The same views in a browser: read-only, on loopback, and only for whoever has the address.

use std::io;
use std::sync::Arc;

use axum::Router;
use axum::extract::{Path, Query, Request, State};
use axum::http::{HeaderMap, HeaderValue, StatusCode, header};
use axum::middleware::{self, Next};
use axum::response::{Html, IntoResponse, Response};
use axum::routing::get;
use ouroboros_core::id::SessionId;
use ouroboros_core::text;
use ouroboros_engine::{CheckVisibility, Error, Reader, Record, Result};
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::net::TcpListener;

use crate::{Preferences, page, words};

const ROWS_PER_PAGE: usize = 100;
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
        let script =
            ([(header::CONTENT_TYPE, "text/javascript")], include_str!("../templates/live.js"));
        let router = Router::new()
            .route("/{token}/", get(sessions))
            .route("/{token}/settings", get(settings))
            .route("/{token}/live.js", get(script))
            .route("/{token}/run/{id}", get(run))
            .route("/{token}/log/{id}", get(log))
            .layer(middleware::from_fn_with_state(
                (dashboard.clone(), port),
                require_local_host_and_token,
            ))
            .with_state(dashboard);
        axum::serve(listener, router).await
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
            context["live"] = json!({"root": format!("/{}/", self.token), "stamp": stamp});
            Ok(Html(page::render(template, context)?).into_response())
        });
        page.unwrap_or_else(|error| match error {
            Error::Input(_) => (StatusCode::NOT_FOUND, error.to_string()).into_response(),
            _ => (StatusCode::INTERNAL_SERVER_ERROR, error.to_string()).into_response(),
        })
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
    Path((_, id)): Path<(String, SessionId)>,
    headers: HeaderMap,
) -> Response {
    let reader = &dashboard.reader;
    dashboard.answer(
        &headers,
        "run.html",
        &json!((reader.is_running(&id), reader.active_attempts(&id))),
        || Ok(page::run_page(reader, &reader.inspect(&id, dashboard.checks)?)),
    )
}

async fn log(
    State(dashboard): DashboardState,
    Path((_, id)): Path<(String, String)>,
    Query(search): Query<ListQuery>,
    headers: HeaderMap,
) -> Response {
    dashboard.answer(&headers, "log.html", &Value::Null, || {
        let history = dashboard.reader.job_events(&id)?;
        let row = |Record { at, event, .. }: &Record| {
            [at.strftime("%T").to_string(), event.name(), words::event_summary(event)]
        };
        let rows = history.records.iter().rev().map(row);
        let mut context =
            paged(rows.filter(|row| text::holds_words(&row.join(" "), &search.q)), &search);
        context["id"] = history.session.as_str().into();
        Ok(context)
    })
}

async fn settings(State(dashboard): DashboardState, headers: HeaderMap) -> Response {
    let settings = dashboard.preferences.list();
    let stamp = json!(settings.as_ref().ok());
    dashboard.answer(&headers, "settings.html", &stamp, || {
        Ok(json!({"settings": settings.map_err(Error::Input)?}))
    })
}

fn paged(rows: impl Iterator<Item = impl serde::Serialize>, search: &ListQuery) -> Value {
    let mut rows = rows.skip(search.skipped());
    let shown: Vec<_> = rows.by_ref().take(ROWS_PER_PAGE).collect();
    json!({"rows": shown, "q": search.q, "page": search.page, "has_more": rows.next().is_some()})
}
