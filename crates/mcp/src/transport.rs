//! Serving on standard input and output, or over HTTP.

use std::io;
use std::sync::Arc;

use axum::extract::{Request, State};
use axum::http::{StatusCode, header};
use axum::middleware::{self, Next};
use axum::response::{IntoResponse, Response};
use ouroboros_core::text;
use rmcp::ServiceExt;
use rmcp::service::ServerInitializeError;
use rmcp::transport::streamable_http_server::session::local::LocalSessionManager;
use rmcp::transport::{StreamableHttpServerConfig, StreamableHttpService};
use tokio::net::TcpListener;

use crate::server::McpServer;
use crate::stdio;

/// This leaves room for the largest Seed, escaped.
const LARGEST_BODY: usize = 4 << 20;
const LOCAL_HOSTS: [&str; 3] = ["localhost", "127.0.0.1", "[::1]"];

/// Who may call the server over HTTP.
pub struct HttpAccess {
    /// Without one, any program on this machine may.
    pub token: Option<String>,
    /// The names under which it is reached, besides those of this machine.
    pub hosts: Vec<String>,
    /// The web pages that may call it, besides those on this machine.
    pub origins: Vec<String>,
}

impl McpServer {
    /// Ends with its input, or with the process that started it.
    pub async fn serve_stdio(self) -> io::Result<()> {
        // Another process may hold our input open after the client has died.
        let orphaned = ouroboros_workspace::platform::orphaned();
        tokio::select! {
            // The parent must be noted before anything is answered, since it may end on that answer.
            biased;
            () = orphaned => Ok(()),
            served = self.serve_until_input_ends() => served,
        }
    }

    async fn serve_until_input_ends(self) -> io::Result<()> {
        let (transport, relay) = stdio::with_parse_errors();
        let serve = async {
            match Box::pin(self.serve(transport)).await {
                Ok(running) => running.waiting().await.map(drop).map_err(io::Error::other),
                Err(ServerInitializeError::ConnectionClosed(_)) => Ok(()),
                Err(error) => Err(io::Error::other(error)),
            }
        };
        let (served, ()) = tokio::join!(serve, relay);
        served
    }

    pub async fn serve_http(self, listener: TcpListener, access: HttpAccess) -> io::Result<()> {
        let local_origins = LOCAL_HOSTS.map(|host| format!("http://{host}:*"));
        let mut config = StreamableHttpServerConfig::default()
            .with_allowed_origins(local_origins.into_iter().chain(access.origins))
            .with_max_request_body_bytes(LARGEST_BODY);
        config.allowed_hosts.extend(access.hosts);

        // A stream would begin with an empty event, at which some clients drop what follows it.
        config.sse_retry = None;
        let mut sessions = LocalSessionManager::default();
        sessions.session_config.sse_retry = None;

        let service =
            StreamableHttpService::new(move || Ok(self.clone()), Arc::new(sessions), config);
        let mut router = axum::Router::new().nest_service("/mcp", service);
        if let Some(token) = access.token {
            let expected = text::digest(format!("Bearer {token}"));
            router = router.layer(middleware::from_fn_with_state(expected, require_token));
        }
        axum::serve(listener, router).await
    }
}

/// Hashes are compared, so that the time it takes says nothing of the token.
async fn require_token(State(expected): State<String>, request: Request, next: Next) -> Response {
    let given = request.headers().get(header::AUTHORIZATION);
    if given.is_some_and(|given| text::digest(given) == expected) {
        return next.run(request).await;
    }
    let challenge = [(header::WWW_AUTHENTICATE, "Bearer")];
    let advice = "Send the server's token as a bearer token.";
    (StatusCode::UNAUTHORIZED, challenge, advice).into_response()
}
