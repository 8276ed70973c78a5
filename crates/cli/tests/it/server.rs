//! A scripted HTTP server on loopback.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpListener;
use std::sync::{Arc, Mutex};

use serde_json::{Value, json};

pub(crate) struct Server {
    pub(crate) url: String,
    requests: Arc<Mutex<Vec<Request>>>,
}

#[derive(Clone)]
pub(crate) struct Request {
    /// The request line and the headers.
    pub(crate) head: String,
    pub(crate) body: String,
}

impl Server {
    /// `answer` is given the request and how many came before it.
    pub(crate) fn start(
        answer: impl Fn(&Request, usize) -> (u16, Value) + Send + Sync + 'static,
    ) -> Self {
        Self::with_headers(move |request, earlier| {
            let (status, body) = answer(request, earlier);
            (status, "Retry-After: 0\r\n".into(), body)
        })
    }

    pub(crate) fn with_headers(
        answer: impl Fn(&Request, usize) -> (u16, String, Value) + Send + Sync + 'static,
    ) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let server = Self {
            url: format!("http://{}", listener.local_addr().unwrap()),
            requests: Arc::default(),
        };
        let (requests, answer) = (server.requests.clone(), Arc::new(answer));
        let serve = move |mut stream: std::net::TcpStream| {
            let (mut reader, mut head) = (BufReader::new(&stream), String::new());
            while reader.read_line(&mut head).ok()? > 2 {}
            let length = head.lines().find_map(|line| {
                line.to_lowercase().strip_prefix("content-length: ")?.parse().ok()
            });
            let is_chunked = head.contains("Transfer-Encoding: chunked");
            let mut bytes = Vec::new();
            reader.by_ref().take(length.unwrap_or(0)).read_to_end(&mut bytes).ok()?;
            while is_chunked && let Some(size @ 1..) = chunk_size(&mut reader) {
                reader.by_ref().take(size).read_to_end(&mut bytes).ok()?;
                reader.skip_until(b'\n').ok()?;
            }
            let body = String::from_utf8(bytes).ok()?;
            let request = Request { head, body };
            let earlier = {
                let mut requests = requests.lock().unwrap();
                requests.push(request.clone());
                requests.len() - 1
            };
            let (status, own, body) = answer(&request, earlier);
            let body = body.to_string();
            let headers = format!("Content-Type: application/json\r\n{own}Connection: close");
            write!(
                stream,
                "HTTP/1.1 {status} X\r\n{headers}\r\nContent-Length: {}\r\n\r\n{body}",
                body.len()
            )
            .ok()
        };
        std::thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                let serve = serve.clone();
                std::thread::spawn(move || serve(stream));
            }
        });
        server
    }

    /// Bash that defines `tell WORD`, which requests `/WORD` and waits for the answer.
    pub(crate) fn tell(&self) -> String {
        let port = self.url.rsplit(':').next().unwrap();
        format!(
            "tell() {{ {{ printf 'GET /%s HTTP/1.0\\r\\n\\r\\n' $1 >&3; cat <&3 >/dev/null; }} 3<>/dev/tcp/127.0.0.1/{port}; }}\n"
        )
    }

    /// The words that were told, in order.
    pub(crate) fn told(&self) -> Vec<String> {
        self.requests()
            .iter()
            .filter_map(|request| Some(request.head.split(' ').nth(1)?[1..].to_owned()))
            .collect()
    }

    pub(crate) fn requests(&self) -> Vec<Request> {
        self.requests.lock().unwrap().clone()
    }
}

/// A model's reply, in the protocol that the request's path belongs to.
pub(crate) fn model_says(request: &Request, reply: &Value) -> (u16, Value) {
    let text = reply.to_string();
    let message = json!({"role": "assistant", "content": text});
    let body = match request.head.split(' ').nth(1).unwrap() {
        path if path.ends_with("/messages") => {
            json!({"content": [{"type": "text", "text": text}], "usage": {"input_tokens": 100, "output_tokens": 20}})
        }
        path if path.contains("enerateContent") => {
            json!({"candidates": [{"content": {"parts": [{"text": text}]}}]})
        }
        path if path.ends_with("/api/chat") => json!({"message": message, "done": true}),
        _ => {
            json!({"choices": [{"message": message}], "usage": {"prompt_tokens": 100, "completion_tokens": 20}})
        }
    };
    (200, body)
}

fn chunk_size(reader: &mut impl BufRead) -> Option<u64> {
    u64::from_str_radix(&reader.lines().next()?.ok()?, 16).ok()
}
