//! A load generator and bulk loader for OpenSearch. It shares the cores with the server, so it
//! builds search requests ahead, keeps connections open and parses no JSON.

use std::fs::{self, File};
use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::sync::Mutex;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use peer_drivers::{Schedule, dispatch, on_threads, run_load};
use serde_json::{Value, json};

const USAGE: &str = "usage: opensearch-client COMMAND
  bulk   HOST:PORT PATH CORPUS CONNECTIONS MAX_DOCUMENTS
  search HOST:PORT PATH BODIES CONNECTIONS [rate PER_SECOND | repeat SECONDS]";
const BULK_BYTES: usize = 4 << 20;

struct Connection {
    stream: BufReader<TcpStream>,
    header: String,
    body: Vec<u8>,
}

impl Connection {
    fn open(address: &str) -> Result<Self> {
        let stream = TcpStream::connect(address)?;
        stream.set_nodelay(true)?;
        Ok(Self {
            stream: BufReader::new(stream),
            header: String::new(),
            body: Vec::new(),
        })
    }

    /// Sends `request`, and fails unless the response's body contains `proof` of success.
    fn exchange(&mut self, request: &[u8], proof: &str) -> Result<()> {
        self.stream.get_mut().write_all(request)?;
        let mut length = None;
        loop {
            self.header.clear();
            let read = self.stream.read_line(&mut self.header)?;
            ensure!(read > 0, "the server closed the connection");
            match self.header.trim_end().split_once(": ") {
                Some((name, value)) if name.eq_ignore_ascii_case("content-length") => {
                    length = Some(value.parse()?);
                }
                None if self.header == "\r\n" => break,
                _ => {}
            }
        }
        self.body.resize(length.context("no content length")?, 0);
        self.stream.read_exact(&mut self.body)?;
        let body = str::from_utf8(&self.body)?;
        ensure!(body.contains(proof), "request failed: {body:.500}");
        Ok(())
    }
}

fn connect(address: &str, count: &str) -> Result<Vec<Connection>> {
    (0..count.parse()?)
        .map(|_: usize| Connection::open(address))
        .collect()
}

fn post(path: &str, body: &[u8]) -> Vec<u8> {
    let head = format!(
        "POST {path} HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json\r\n\
         Content-Length: {}\r\n\r\n",
        body.len()
    );
    [head.as_bytes(), body].concat()
}

fn bulk(connections: Vec<Connection>, path: &str, corpus: &str, limit: usize) -> Result<Value> {
    let input = Mutex::new((BufReader::with_capacity(1 << 20, File::open(corpus)?), 0));
    let next_batch = || -> Result<Vec<u8>> {
        let (reader, documents) = &mut *input.lock().expect("a worker panicked");
        let mut batch = Vec::with_capacity(BULK_BYTES + (1 << 20));
        while batch.len() < BULK_BYTES && *documents < limit && !reader.fill_buf()?.is_empty() {
            batch.extend_from_slice(b"{\"index\":{}}\n");
            reader.read_until(b'\n', &mut batch)?;
            *documents += 1;
        }
        Ok(batch)
    };
    on_threads(connections, |mut connection| {
        loop {
            let batch = next_batch()?;
            if batch.is_empty() {
                return Ok(());
            }
            connection.exchange(&post(path, &batch), r#""errors":false"#)?;
        }
    })?;
    Ok(json!({"documents": input.into_inner()?.1}))
}

fn search(
    connections: Vec<Connection>,
    path: &str,
    bodies: &str,
    schedule: Schedule,
) -> Result<Value> {
    let requests: Vec<_> = fs::read_to_string(bodies)?
        .lines()
        .map(|body| post(path, body.as_bytes()))
        .collect();
    let workers = connections
        .into_iter()
        .map(|mut connection| move |bytes: &Vec<u8>| connection.exchange(bytes, r#""failed":0}"#))
        .collect();
    run_load(&requests, workers, schedule)
}

fn main() -> Result<()> {
    dispatch(|arguments| match *arguments {
        ["bulk", address, path, corpus, count, limit] => {
            bulk(connect(address, count)?, path, corpus, limit.parse()?)
        }
        ["search", address, path, bodies, count, ref schedule @ ..] => {
            let schedule = match *schedule {
                [] => Schedule::Once,
                ["rate", rate] => Schedule::Rate(rate.parse()?),
                ["repeat", seconds] => Schedule::Repeat(Duration::from_secs(seconds.parse()?)),
                _ => bail!(USAGE),
            };
            search(connect(address, count)?, path, bodies, schedule)
        }
        _ => bail!(USAGE),
    })
}
