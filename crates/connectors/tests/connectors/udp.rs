//! Datagrams at a port.

use std::net::UdpSocket;

use super::*;

fn listening(address: &str) -> Result<Live, Error> {
    let input = serde_json::from_value(serde_json::json!({"Udp": {"listen": address}})).unwrap();
    Live::open(&source(input), &schema(AIR), &Files::new(None).unwrap())
}

/// A port that was free, and a device that sends to it.
fn port_and_device() -> (String, UdpSocket) {
    let [port, device] = [(); 2].map(|()| UdpSocket::bind("127.0.0.1:0").unwrap());
    device.connect(port.local_addr().unwrap()).unwrap();
    (port.local_addr().unwrap().to_string(), device)
}

#[test]
fn every_query_hears_each_datagram_and_the_last_frees_the_port() {
    let (address, device) = port_and_device();
    let mut queries = [(); 2].map(|()| listening(&address).unwrap());
    for datagram in ["1,a,1.5\n2,b,", "", r#"{"ts": 3, "place": "c"}"#, "x,d,1"] {
        device.send(datagram.as_bytes()).unwrap();
    }
    for query in &mut queries {
        let pieces = hear(query, 4);
        assert_eq!(rows(&pieces), ["1|a|1.5", "2|b|∅", "3|c|∅"]);
        let complaint = &pieces.last().unwrap().complaints[0];
        assert!(complaint.starts_with("a datagram from 127.0.0.1:"), "{complaint}");
    }
    assert!(UdpSocket::bind(&address).is_err());
    drop(queries);
    wait_until(|| UdpSocket::bind(&address).is_ok());
}

#[test]
fn a_query_that_is_behind_is_told_how_many_datagrams_it_lost() {
    let (address, device) = port_and_device();
    let [mut slow, mut quick] = [(); 2].map(|()| listening(&address).unwrap());
    // With its overhead each takes 32 KiB, so 512 fill an inbox.
    let datagram = format!("1,{},2", "a".repeat((32 << 10) - 128 - 4));
    let mut send = |count| {
        for _ in 0..count {
            device.send(datagram.as_bytes()).unwrap();
            hear(&mut quick, 1);
        }
    };
    send(516);
    hear_notice(&mut slow, "4 datagrams were dropped");
    // Further losses do not keep it from its rows.
    send(3);
    assert!(matches!(slow.next(DEADLINE).unwrap(), SourceEvent::Rows(_)));
}

#[test]
fn a_port_that_is_taken_is_refused() {
    let taken = UdpSocket::bind("127.0.0.1:0").unwrap();
    assert_refused(listening(&taken.local_addr().unwrap().to_string()), "it is in use");
}
