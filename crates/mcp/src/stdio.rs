//! Standard input and output, with an answer to each line that is not JSON.
//!
//! The SDK passes over such a line in silence, and its sender would wait for ever.

use std::io;

use ouroboros_core::log::OrLog;
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader, DuplexStream, Stdout};
use tokio::sync::Mutex;

const PARSE_ERROR: i32 = -32_700;
const PIPE_BYTES: usize = 64 << 10;

/// The SDK's input and output, and the work of relaying them, which ends when it drops them.
pub(crate) fn with_parse_errors() -> ((DuplexStream, DuplexStream), impl Future<Output = ()>) {
    let (to_server, servers_input) = tokio::io::duplex(PIPE_BYTES);
    let (from_server, servers_output) = tokio::io::duplex(PIPE_BYTES);
    let relay = async move {
        let stdout = Mutex::new(tokio::io::stdout());
        let requests = async {
            relay_requests(to_server, &stdout).await.or_log("no more requests are read");
            std::future::pending().await
        };
        let ended = tokio::select! {
            ended = relay_replies(from_server, &stdout) => ended,
            ended = requests => ended,
        };
        ended.or_log("no more replies are sent");
    };
    ((servers_input, servers_output), relay)
}

async fn relay_requests(mut server: DuplexStream, stdout: &Mutex<Stdout>) -> io::Result<()> {
    let mut lines = BufReader::new(tokio::io::stdin()).split(b'\n');
    while let Some(line) = lines.next_segment().await? {
        let line = line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&line).trim_ascii();
        match serde_json::from_slice::<Value>(line) {
            Ok(_) => server.write_all(&[line, b"\n"].concat()).await?,
            Err(_) if line.is_empty() => {}
            Err(error) => send(parse_error(line, &error).to_string().as_bytes(), stdout).await?,
        }
    }
    Ok(())
}

async fn relay_replies(server: DuplexStream, stdout: &Mutex<Stdout>) -> io::Result<()> {
    let mut lines = BufReader::new(server).split(b'\n');
    while let Some(line) = lines.next_segment().await? {
        send(&line, stdout).await?;
    }
    Ok(())
}

async fn send(line: &[u8], stdout: &Mutex<Stdout>) -> io::Result<()> {
    let mut stdout = stdout.lock().await;
    stdout.write_all(&[line, b"\n"].concat()).await?;
    stdout.flush().await
}

/// Fields that are only skipped are checked less strictly. So a request whose fault lies inside a
/// text, such as half of a surrogate pair, still gives its id.
fn parse_error(line: &[u8], error: &serde_json::Error) -> Value {
    #[derive(Deserialize)]
    struct Identified {
        id: Value,
    }
    let request = serde_json::from_str::<Identified>(&String::from_utf8_lossy(line));
    let error = json!({"code": PARSE_ERROR, "message": format!("Parse error: {error}")});
    json!({"jsonrpc": "2.0", "id": request.ok().map(|request| request.id), "error": error})
}
