//! A plain HTTP server on loopback that passes requests on to a registry, or does something else.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex};

#[derive(Clone)]
pub struct Request {
    /// With its query.
    pub path: String,
    pub authorization: String,
    pub range: String,
    /// That of a POST.
    pub form: String,
}

#[derive(Clone)]
pub enum Answer {
    Pass,
    Status(u16, String),
    /// A status with this header line.
    Header(u16, String),
    /// To the same path on this host.
    Redirect(String),
    /// A 401 that names the token service on this host.
    Challenge(String),
    /// Nothing, until the client hangs up.
    Silence,
    /// A body that never ends.
    Endless,
    /// A body that comes a byte at a time, and never ends.
    Drip,
    /// The real answer, with one bit of its body changed.
    Alter,
    /// The real answer, without its last bytes.
    Truncate,
    /// For a CONNECT to any host: a tunnel to the registry.
    Tunnel,
}

pub struct Relay {
    /// With its port.
    pub host: String,
    seen: Arc<Mutex<Vec<Request>>>,
}

impl Request {
    pub fn is_for_blob(&self) -> bool {
        self.path.contains("/blobs/")
    }
}

impl Relay {
    /// `upstream` is the host of a registry.
    pub fn start(upstream: &str, decide: impl Fn(&Request) -> Answer + Send + Sync + 'static) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let relay = Self { host: listener.local_addr().unwrap().to_string(), seen: Arc::default() };
        let seen = relay.seen.clone();
        let decide = Arc::new(move |request: &Request| {
            seen.lock().unwrap().push(request.clone());
            decide(request)
        });
        let upstream = upstream.to_owned();
        std::thread::spawn(move || {
            for client in listener.incoming().flatten() {
                let (upstream, decide) = (upstream.clone(), decide.clone());
                std::thread::spawn(move || serve(client, &upstream, &*decide));
            }
        });
        relay
    }

    pub fn count(&self, is_counted: impl Fn(&Request) -> bool) -> usize {
        self.seen.lock().unwrap().iter().filter(|request| is_counted(request)).count()
    }
}

fn serve(mut client: TcpStream, upstream: &str, decide: &dyn Fn(&Request) -> Answer) -> io::Result<()> {
    let mut reader = BufReader::new(&client);
    // Anything else is a try of TLS.
    if !reader.fill_buf()?.first().is_some_and(u8::is_ascii_uppercase) {
        return Ok(());
    }
    let head: Vec<String> =
        reader.by_ref().lines().map_while(Result::ok).take_while(|line| !line.is_empty()).collect();
    let header = |start: &str| head.iter().find_map(|line| line.strip_prefix(start)).unwrap_or_default();
    let request = Request {
        path: head[0].split(' ').nth(1).unwrap().into(),
        authorization: header("authorization: ").into(),
        range: header("range: ").into(),
        form: io::read_to_string(reader.take(header("content-length: ").parse().unwrap_or(0)))?,
    };
    let real = || -> io::Result<Vec<u8>> {
        let (mut server, mut answer) = (TcpStream::connect(upstream)?, Vec::new());
        write!(server, "{}\r\nconnection: close\r\n\r\n", head.join("\r\n"))?;
        server.read_to_end(&mut answer).map(|_| answer)
    };
    let start = |status: u16| format!("HTTP/1.1 {status} Test\r\nconnection: close\r\n");
    let answer = match decide(&request) {
        Answer::Pass => real()?,
        Answer::Status(status, body) => format!("{}\r\n{body}", start(status)).into(),
        Answer::Header(status, line) => format!("{}{line}\r\n\r\n", start(status)).into(),
        Answer::Redirect(host) => {
            format!("{}location: http://{host}{}?signature=signed-url\r\n\r\n", start(307), request.path)
                .into()
        }
        Answer::Challenge(host) => {
            format!("{}www-authenticate: Bearer realm=\"http://{host}/token\"\r\n\r\n", start(401)).into()
        }
        Answer::Silence => return client.read_to_end(&mut Vec::new()).map(drop),
        Answer::Endless => {
            write!(client, "{}\r\n", start(200))?;
            return io::copy(&mut io::repeat(b' '), &mut client).map(drop);
        }
        Answer::Drip => {
            write!(client, "{}\r\n", start(200))?;
            loop {
                client.write_all(b" ")?;
                std::thread::sleep(std::time::Duration::from_millis(200));
            }
        }
        Answer::Alter => {
            let mut answer = real()?;
            // In a gzip stream this is the time stamp, so that only the digest can tell.
            let body = memchr::memmem::find(&answer, b"\r\n\r\n").unwrap() + 4;
            answer[body + 4] ^= 1;
            answer
        }
        Answer::Tunnel => {
            let mut server = TcpStream::connect(upstream)?;
            let (mut from, mut to) = (client.try_clone()?, server.try_clone()?);
            client.write_all(b"HTTP/1.1 200 OK\r\n\r\n")?;
            std::thread::spawn(move || io::copy(&mut from, &mut to));
            return io::copy(&mut server, &mut client).map(drop);
        }
        Answer::Truncate => real().map(|answer| answer[..answer.len() - 10].into())?,
    };
    client.write_all(&answer)
}
