//! The addresses of servers and listeners.

use std::net::Ipv6Addr;

use tributary_model::wording::quoted;
use tributary_text::Fault;
use tributary_text::document::Value;
use url::Url;

pub(crate) const NO_PASSWORD: &str = "an address holds no password; \
    give the key user, and password: {secret: NAME} or token: {secret: NAME}";

/// Checks `HOST:PORT`, and adds the `usual` port if there is none.
pub fn address(text: &str, usual: Option<u16>) -> Result<String, String> {
    if text.contains('@') {
        return Err(NO_PASSWORD.into());
    }
    let (host, port) = match text.rsplit_once(':').filter(|_| !text.ends_with(']')) {
        Some((host, port)) => (host, port.parse().ok().filter(|&port: &u16| port > 0)),
        None => (text, usual),
    };
    let is_host = match host.strip_prefix('[').and_then(|it| it.strip_suffix(']')) {
        Some(inside) => inside.parse::<Ipv6Addr>().is_ok(),
        None => host.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-._".contains(&byte)),
    };
    match port.filter(|_| is_host && (1..=255).contains(&host.len())) {
        Some(port) => Ok(format!("{host}:{port}")),
        None => Err(format!(
            "an address is HOST:PORT, as in meter.local:9000 or [::1]:9000, not {}",
            quoted(text)
        )),
    }
}

/// The `HOST:PORT` that a listener's settings give it. A bare port is on loopback.
pub(crate) fn listener(owner: Value, what: &str, listen: Option<Value>) -> Result<String, Fault> {
    let listen = owner.needs(listen, what, "listen")?;
    let text = listen.text("listen")?;
    match text.parse::<u64>() {
        Ok(port @ 1..=65_535) => Ok(format!("127.0.0.1:{port}")),
        Ok(_) => Err(listen.mismatch("a port", "1 to 65535")),
        Err(_) => address(text, None).map_err(|problem| listen.fault(problem)),
    }
}

/// A URL of one of these schemes, each with its usual port, and its `HOST:PORT`. No message repeats
/// it, since it may hold a password.
pub(crate) fn server_url(given: Value, schemes: &[(&str, u16)]) -> Result<(Url, String), Fault> {
    let form = format!("a url is like {}://HOST:PORT/…", schemes[0].0);
    let url =
        Url::parse(given.text("a url")?).map_err(|it| given.fault(format!("{form}: {it}")))?;
    let is_secret = |name: &str| ["password", "token"].contains(&&*name.to_lowercase());
    if url.password().is_some() || url.query_pairs().any(|(name, _)| is_secret(&name)) {
        return Err(given.fault(NO_PASSWORD));
    }
    let may_be_secret = |name: &str| ["token", "key", "secret"].iter().any(|it| name.ends_with(it));
    if let Some((name, _)) = url.query_pairs().find(|it| may_be_secret(&it.0.to_lowercase())) {
        let remedy = "if the server takes it in a header, give token: {secret: NAME}";
        given.warn(format!("the url's {} is stored with the scenario; {remedy}", quoted(&name)));
    }
    let scheme = schemes.iter().find(|it| it.0 == url.scheme());
    let (host, &(_, usual)) = url.host_str().zip(scheme).ok_or_else(|| given.fault(form))?;
    let address = address(&format!("{host}:{}", url.port().unwrap_or(usual)), None);
    Ok((url, address.map_err(|problem| given.fault(problem))?))
}
