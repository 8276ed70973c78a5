//! One HTTP request to a model, and the events of its response.

use std::time::Duration;

use reqwest::header::{CONTENT_TYPE, RETRY_AFTER};
use reqwest::{Client, RequestBuilder, Response};
use serde_json::Value;

use super::protocol::Protocol;
use super::{Ending, Reply};
use crate::FaultKind;

/// If a server asks for a longer wait than this, it is a limit for the run to deal with.
const LONGEST_WAIT: Duration = Duration::from_secs(30);
const LONGEST_CONNECTING: Duration = Duration::from_secs(30);
const LARGEST_RESPONSE: usize = 64 << 20;

pub(super) fn client(silence: Duration) -> reqwest::Result<Client> {
    Client::builder()
        .user_agent(concat!("ouroboros/", env!("CARGO_PKG_VERSION")))
        .connect_timeout(LONGEST_CONNECTING)
        .read_timeout(silence)
        .build()
}

pub(super) async fn exchange(
    request: RequestBuilder,
    protocol: &dyn Protocol,
    address: &str,
) -> Result<Reply, HttpFailure> {
    let broken = |error| HttpFailure::of_connection(&error, address);
    let mut response = request.send().await.map_err(broken)?;
    if !response.status().is_success() {
        return Err(HttpFailure::of_response(response).await);
    }

    // A server may answer in one piece although it was asked to stream.
    let content_type = response.headers().get(CONTENT_TYPE);
    let is_whole =
        content_type.is_some_and(|kind| kind.as_bytes().starts_with(b"application/json"));
    let (mut reply, mut unread, mut size) = (Reply::default(), Vec::new(), 0);
    while let Some(chunk) = response.chunk().await.map_err(broken)? {
        size += chunk.len();
        if size > LARGEST_RESPONSE {
            return Err(FaultKind::Failed(format!("{address} sends a reply without end")).into());
        }
        for piece in chunk.split_inclusive(|byte| *byte == b'\n') {
            unread.extend_from_slice(piece);
            if !is_whole && piece.ends_with(b"\n") {
                read_event(&std::mem::take(&mut unread), protocol, &mut reply)?;
            }
        }
    }
    read_event(&unread, protocol, &mut reply)?;

    if is_whole && !reply.original.is_null() {
        reply.ending.get_or_insert(Ending::Complete);
    }
    if reply.ending.is_none() {
        let cause = format!("{address}: the response ended before the model's reply did");
        return Err(FaultKind::Unreachable(cause).into());
    }
    protocol.finish(&mut reply);
    Ok(reply)
}

/// Reads one line of server-sent events or of JSON lines, or a whole body.
fn read_event(bytes: &[u8], protocol: &dyn Protocol, reply: &mut Reply) -> Result<(), FaultKind> {
    let data = bytes.strip_prefix(b"data:").unwrap_or(bytes).trim_ascii();
    if data == b"[DONE]" {
        reply.ending.get_or_insert(Ending::Complete);
    }
    // Comments and the names of events say nothing that the data does not.
    let Ok(event) = serde_json::from_slice::<Value>(data) else { return Ok(()) };

    let own = (event["type"] == "error").then_some(&event);
    let mut errors = [&event["error"], &event["response"]["error"]].into_iter().chain(own);
    if let Some(error) = errors.find(|error| !error.is_null()) {
        return Err(fault_in(error, error["code"].as_u64(), &error.to_string()));
    }
    protocol.read(&event, reply);
    Ok(())
}

/// `error` is a text, or an object with a message. If it is neither, `body` is quoted.
fn fault_in(error: &Value, status: Option<u64>, body: &str) -> FaultKind {
    let message = error["message"].as_str().or(error.as_str()).unwrap_or(body);
    let message = status.map_or(message.into(), |status| format!("status {status}: {message}"));
    let code = error["code"].as_str().or(error["type"].as_str());
    FaultKind::classify(code.filter(|_| status.is_none()), status, &message)
}

/// Why a request failed, with the status of the response if one came.
pub(super) struct HttpFailure {
    pub(super) kind: FaultKind,
    pub(super) status: Option<u16>,
}

impl From<FaultKind> for HttpFailure {
    fn from(kind: FaultKind) -> Self {
        Self { kind, status: None }
    }
}

impl HttpFailure {
    fn of_connection(error: &reqwest::Error, address: &str) -> Self {
        // This is not tried again: that could pay twice for a reply that is still on its way.
        if error.is_timeout() && !error.is_connect() {
            return FaultKind::Failed(format!("{address} did not answer in time")).into();
        }
        let causes = std::iter::successors(Some(error as &dyn std::error::Error), |e| e.source());
        let cause = format!("{address}: {}", causes.last().unwrap_or(error));
        // A key with a line break in it, or an address that is none, stays wrong.
        if error.is_builder() { FaultKind::Failed(cause) } else { FaultKind::Unreachable(cause) }
            .into()
    }

    async fn of_response(response: Response) -> Self {
        let status = response.status().as_u16();
        let header = response.headers().get(RETRY_AFTER).and_then(|value| value.to_str().ok());
        let asked = header.and_then(crate::fault::retry_after_header);
        let body = response.text().await.unwrap_or_default();
        let json = serde_json::from_str::<Value>(&body).unwrap_or_default();
        let kind = fault_in(&json["error"], Some(status.into()), &body).resetting_in(asked);
        Self { kind, status: Some(status) }
    }

    /// The server's words, if it objects to the request itself and not to the key or the quota.
    pub(super) fn objection(&self) -> Option<&str> {
        match (&self.kind, self.status) {
            (FaultKind::Failed(message), Some(400 | 422)) => Some(message),
            _ => None,
        }
    }

    /// How long to wait before the next try, or nothing if there is to be none. The server's own
    /// figure replaces the `planned` one.
    pub(super) fn wait(&self, planned: Option<Duration>) -> Option<Duration> {
        let planned = planned?;
        match self.kind.resets_in() {
            Some(asked) => (asked <= LONGEST_WAIT).then_some(asked),
            None => Some(planned),
        }
    }
}
