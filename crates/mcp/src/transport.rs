//! Serving on standard input and output, or over HTTP.

use std::io;
use std::sync::Arc;

use axum::extract::Request;
use axum::http::{StatusCode, header};
use axum::middleware::{self, Next};
use axum::response::IntoResponse;
use ouroboros_core::text;
use rmcp::ServiceExt;
use rmcp::transport::streamable_http_server::session::local::LocalSessionManager;
use rmcp::transport::{StreamableHttpServerConfig, StreamableHttpService};
use tokio::net::TcpListener;

use crate::Server;

/// Room for the largest Seed, escaped.
const LARGEST_BODY: usize = 4 << 20;

pub struct Http {
    pub token: String,
    /// Besides those of this machine.
    pub hosts: Vec<String>,
    pub origins: Vec<String>,
}

impl Server {
    /// Ends with its input, or with the process that started it.
    pub async fn serve_stdio(self) -> io::Result<()> {
        let served = async {
            match Box::pin(self.serve(rmcp::transport::stdio())).await {
                Ok(running) => running.waiting().await.map(drop).map_err(io::Error::other),
                Err(rmcp::service::ServerInitializeError::ConnectionClosed(_)) => Ok(()),
                Err(error) => Err(io::Error::other(error)),
            }
        };
        tokio::select! {
                    served = served => served,
                    // Another process may hold our input open after the client has died.
        () = ouroboros_workspace::platform::orphaned() => Ok(()),
                }
    }

    pub async fn serve_http(
        self,
        listener: TcpListener,
        Http { token, hosts, origins }: Http,
    ) -> io::Result<()> {
        let local = ["localhost", "127.0.0.1", "[::1]"];
        let mut config = StreamableHttpServerConfig::default()
            .with_allowed_origins(
                local.map(|host| format!("http://{host}:*")).into_iter().chain(origins),
            )
            .with_max_request_body_bytes(LARGEST_BODY);
        config.allowed_hosts.extend(hosts);
        let service = StreamableHttpService::new(
            move || Ok(self.clone()),
            Arc::new(LocalSessionManager::default()),
            config,
        );
        // Hashes are compared, so that the time it takes says nothing of the token.
        let expected = text::digest(format!("Bearer {token}"));
        let guard = middleware::from_fn(move |request: Request, next: Next| {
            let is_known = request
                .headers()
                .get(header::AUTHORIZATION)
                .is_some_and(|given| text::digest(given) == expected);
            let refusal = (
                StatusCode::UNAUTHORIZED,
                [(header::WWW_AUTHENTICATE, "Bearer")],
                "Send the server's token as a bearer token.",
            );
            async move { if is_known { next.run(request).await } else { refusal.into_response() } }
        });
        axum::serve(listener, axum::Router::new().nest_service("/mcp", service).layer(guard)).await
    }
}
