use std::io::{Read, Write};

use axum::{
    Extension,
    body::Body,
    routing::{get, post},
};
use bytes::Bytes;
use futures::{FutureExt, stream};
use tokio::io::{AsyncReadExt, AsyncWriteExt, DuplexStream};

use super::*;
use crate::operator::tls;

const CAPACITY: Capacity = Capacity { connections: 4, grace: Duration::from_millis(100) };
const GET: &str = "GET / HTTP/1.1\r\nhost: a\r\n\r\n";
const GET_SLOW: &str = "GET /slow HTTP/1.1\r\nhost: a\r\n\r\n";
const HTTP2_PREFACE: &str = "PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n";

fn routes() -> Router {
    let endless = || Body::from_stream(stream::repeat(Ok::<_, Infallible>(Bytes::from_static(&[0; 1024]))));
    let slow = async |Extension(connection): Extension<Arc<Connection>>| {
        connection.our_turn(sleep(Duration::from_secs(20))).await;
    };
    Router::new()
        .route("/", get("ok").merge(post(async |body: Bytes| body)))
        .route("/endless", get(async move || endless()))
        .route("/slow", get(slow))
}

async fn connect(server: &mut Server, sends: &str) -> DuplexStream {
    let (mut client, stream) = tokio::io::duplex(64 << 10);
    client.write_all(sends.as_bytes()).await.unwrap();
    server.admit(stream).await;
    client
}

async fn status_line(client: &mut DuplexStream) -> String {
    let mut reply = [0; 1024];
    let length = client.read(&mut reply).await.unwrap();
    String::from_utf8_lossy(&reply[..length]).lines().next().unwrap_or("closed").into()
}

fn is_closed(client: &mut DuplexStream) -> bool {
    client.read_to_end(&mut Vec::new()).now_or_never().is_some()
}

/// How long the newest connection lasts.
async fn seconds_until_dropped(server: &mut Server) -> u64 {
    let start = Instant::now();
    server.open.pop().unwrap().1.await.unwrap();
    start.elapsed().as_secs()
}

#[tokio::test(start_paused = true)]
async fn a_client_is_dropped_wherever_it_stalls() {
    let cases = [
        ("", 10),
        ("GET / HTTP/1.1\r\nho", 10),
        (HTTP2_PREFACE, 10),
        ("POST / HTTP/1.1\r\nhost: a\r\ncontent-length: 9\r\n\r\nhalf", 30),
        ("GET /endless HTTP/1.1\r\nhost: a\r\n\r\n", 30),
        (GET, 120),
    ];
    let mut server = Server::new(routes(), None, CAPACITY);
    for (sends, seconds) in cases {
        let _client = connect(&mut server, sends).await;
        assert_eq!(seconds_until_dropped(&mut server).await, seconds, "{sends:?}");
    }
    let mut server = Server::new(routes(), Some(tls::acceptor(Arc::default())), CAPACITY);
    for sends in ["", "\x16\x03\x01"] {
        let _client = connect(&mut server, sends).await;
        assert_eq!(seconds_until_dropped(&mut server).await, 10, "{sends:?}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_trickle_of_bytes_buys_no_time() {
    let mut server = Server::new(routes(), None, CAPACITY);
    for (sends, seconds) in [("GET /", 10), ("POST / HTTP/1.1\r\nhost: a\r\ncontent-length: 999\r\n\r\n", 30)] {
        let mut client = connect(&mut server, GET).await;
        assert_eq!(status_line(&mut client).await, "HTTP/1.1 200 OK");
        client.write_all(sends.as_bytes()).await.unwrap();
        tokio::spawn(async move {
            while client.write_all(b"a").await.is_ok() {
                sleep(Duration::from_secs(1)).await;
            }
        });
        assert_eq!(seconds_until_dropped(&mut server).await, seconds, "{sends:?}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_connection_in_use_is_kept() {
    let mut server = Server::new(routes(), None, CAPACITY);
    let mut client = connect(&mut server, "").await;
    for _ in 0..5 {
        client.write_all(GET.as_bytes()).await.unwrap();
        assert_eq!(status_line(&mut client).await, "HTTP/1.1 200 OK");
        sleep(Duration::from_secs(100)).await;
    }
}

#[tokio::test(start_paused = true)]
async fn endless_headers_are_refused() {
    let mut server = Server::new(routes(), None, CAPACITY);
    let mut client = connect(&mut server, &format!("GET / HTTP/1.1\r\nlong: {}", "a".repeat(2 * BUFFER))).await;
    assert_eq!(status_line(&mut client).await, "HTTP/1.1 431 Request Header Fields Too Large");
}

#[tokio::test(start_paused = true)]
async fn at_the_cap_the_longest_silent_client_makes_room_unless_it_waits_for_us() {
    let mut server = Server::new(routes(), None, CAPACITY);
    let mut clients = Vec::new();
    for sends in [GET_SLOW, "", "", ""] {
        clients.push(connect(&mut server, sends).await);
        sleep(Duration::from_secs(1)).await;
    }
    clients[1].write_all(GET.as_bytes()).await.unwrap();
    assert_eq!(status_line(&mut clients[1]).await, "HTTP/1.1 200 OK");

    let mut newcomer = connect(&mut server, GET).await;
    assert_eq!(status_line(&mut newcomer).await, "HTTP/1.1 200 OK");
    assert_eq!(clients.iter_mut().map(is_closed).collect::<Vec<_>>(), [false, false, true, false]);
}

#[tokio::test(start_paused = true)]
async fn a_flood_neither_passes_the_cap_nor_drops_a_client_before_it_is_answered() {
    for sends in ["", GET_SLOW] {
        let mut server = Server::new(routes(), None, CAPACITY);
        let mut flood = Vec::new();
        for _ in 0..20 {
            flood.push(connect(&mut server, sends).await);
        }
        let mut probe = connect(&mut server, GET).await;
        for _ in 0..20 {
            flood.push(connect(&mut server, sends).await);
        }
        assert_eq!(status_line(&mut probe).await, "HTTP/1.1 200 OK");
        assert_eq!(flood.iter_mut().map(is_closed).filter(|is_closed| !is_closed).count(), CAPACITY.connections);
    }
}

fn spawned() -> std::net::TcpStream {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = Server::new(routes(), None, CAPACITY).spawn("test", listener).unwrap();
    let client = std::net::TcpStream::connect(address).unwrap();
    client.set_read_timeout(Some(Duration::from_secs(60))).unwrap();
    client
}

/// The blocking calls hold the only thread of the test's runtime.
#[tokio::test]
async fn it_answers_while_the_runtime_that_started_it_is_blocked() {
    let (mut client, mut reply) = (spawned(), [0; 15]);
    client.write_all(GET.as_bytes()).unwrap();
    client.read_exact(&mut reply).unwrap();
    assert_eq!(&reply, b"HTTP/1.1 200 OK");
}

#[tokio::test]
async fn it_speaks_http2_in_the_clear() {
    let client = spawned();
    client.set_nonblocking(true).unwrap();
    let stream = TokioIo::new(tokio::net::TcpStream::from_std(client).unwrap());
    let (mut sender, driver) = hyper::client::conn::http2::handshake(TokioExecutor::new(), stream).await.unwrap();
    tokio::spawn(driver);
    let response = sender.send_request(Request::get("http://a/").body(Body::empty()).unwrap()).await.unwrap();
    assert_eq!(axum::body::to_bytes(Body::new(response.into_body()), 9).await.unwrap(), "ok");
}
