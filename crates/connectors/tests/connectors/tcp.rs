//! Lines from a server.

use std::io::{ErrorKind, Write};
use std::net::{TcpListener, TcpStream};

use socket2::{Domain, SockRef, Socket, Type};
use tributary_connectors::Tcp;

use super::*;

/// A port that is held, and refuses connections until it listens.
fn closed_port() -> Socket {
    let socket = Socket::new(Domain::IPV4, Type::STREAM, None).unwrap();
    socket.bind(&"127.0.0.1:0".parse::<std::net::SocketAddr>().unwrap().into()).unwrap();
    socket
}

fn client_of(server: &Socket, reconnect: bool) -> Live {
    let address = server.local_addr().unwrap().as_socket().unwrap().to_string();
    Live::open(
        &source(Input::Tcp(Tcp { address, format: None, reconnect })),
        &schema(AIR),
        &Files::new(None).unwrap(),
    )
    .unwrap()
}

fn connected(reconnect: bool) -> (TcpListener, TcpStream, Live) {
    let server = closed_port();
    server.listen(4).unwrap();
    let (mut live, server) = (client_of(&server, reconnect), TcpListener::from(server));
    let stream = accept(&server, &mut live);
    (server, stream, live)
}

fn accept(server: &TcpListener, live: &mut Live) -> TcpStream {
    let mut stream = None;
    server.set_nonblocking(true).unwrap();
    wait_until(|| {
        assert_eq!(live.next(Duration::ZERO).unwrap(), SourceEvent::Quiet);
        stream = server.accept().ok();
        stream.is_some()
    });
    stream.unwrap().0
}

#[test]
fn rows_are_heard_as_they_come_until_the_server_closes() {
    let (_server, mut stream, mut live) = connected(false);
    stream.write_all(b"place;level;ts\r\na;1,5;1\r").unwrap();
    assert_eq!(rows(&hear(&mut live, 1)), ["1|a|1.5"]);
    stream.write_all(b"\n\"open;1;2\r\nb;").unwrap();
    assert!(hear(&mut live, 1)[0].complaints[0].ends_with("line 3: this quote is never closed"));
    assert_eq!(live.next(Duration::from_millis(20)).unwrap(), SourceEvent::Quiet);
    stream.write_all(b";3").unwrap();
    drop(stream);
    assert_eq!(rows(&hear(&mut live, 1)), ["3|b|∅"]);
    assert_eq!(
        [live.next(DEADLINE).unwrap(), live.next(DEADLINE).unwrap()],
        [SourceEvent::End, SourceEvent::End]
    );
}

#[test]
fn each_connection_shows_its_own_layout() {
    let (server, mut stream, mut live) = connected(true);
    stream.write_all(b"ts,level,town\n1,2,3\n").unwrap();
    drop(stream);
    let pieces = hear(&mut live, 2);
    assert!(malformed(&pieces) == 2 && pieces[0].complaints[0].contains("no column \"place\""));
    accept(&server, &mut live).write_all(b"hello\n{\"ts\":2,\"place\":\"b\"}\n").unwrap();
    assert_eq!(rows(&hear(&mut live, 2)), ["2|b|∅"]);
}

#[test]
fn an_outage_is_told_once_and_a_torn_row_is_not_passed_on() {
    let server = closed_port();
    let mut live = client_of(&server, false);
    hear_notice(&mut live, "trying again");
    assert_eq!(live.next(Duration::from_millis(600)).unwrap(), SourceEvent::Quiet);
    server.listen(4).unwrap();
    let server = TcpListener::from(server);
    let mut stream = accept(&server, &mut live);
    stream.write_all(b"1,a,1\n2,b,12").unwrap();
    assert_eq!(rows(&hear(&mut live, 1)), ["1|a|1.0"]);
    SockRef::from(&stream).set_linger(Some(Duration::ZERO)).unwrap();
    drop(stream);
    assert!(hear(&mut live, 1)[0].complaints[0].contains("broke in the middle"));
    hear_notice(&mut live, "reset");
    accept(&server, &mut live).write_all(b"3,c,3\n").unwrap();
    assert_eq!(rows(&hear(&mut live, 1)), ["3|c|3.0"]);
}

#[test]
fn a_caller_that_does_not_read_holds_the_server_back() {
    let (_server, mut stream, mut live) = connected(false);
    SockRef::from(&stream).set_send_buffer_size(4096).unwrap();
    stream.set_write_timeout(Some(Duration::from_millis(100))).unwrap();
    let line = format!("1,{},2\n", "x".repeat(500));
    let refused =
        (0..100_000).find_map(|sent| Some((sent, stream.write_all(line.as_bytes()).err()?)));
    let (sent, error) = refused.expect("the server was never held back");
    assert_eq!(error.kind(), ErrorKind::WouldBlock);
    assert_eq!(rows(&hear(&mut live, sent)).len(), sent);
}
