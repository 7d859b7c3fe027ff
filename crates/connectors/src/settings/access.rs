//! Logins and certificates. A scenario is stored and shown, so it only names its secrets.

use serde::{Deserialize, Serialize};
use tributary_text::Fault;
use tributary_text::document::{FlowMap, Value};

use super::Endpoint;

/// How a worker and a server know each other. It holds the names of secrets, never their values.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Access {
    /// Who logs in.
    pub user: Option<String>,
    /// A secret.
    pub password: Option<String>,
    /// A secret.
    pub token: Option<String>,
    /// A file of the certificates that may sign the server's. If absent, the system's.
    pub ca: Option<String>,
    /// The files of the worker's own certificate and of its key.
    pub identity: Option<[String; 2]>,
}

impl Access {
    /// A server's address, and the files that logging in to it reads.
    pub(crate) fn endpoints(&self, address: &str) -> Vec<Endpoint> {
        let files =
            self.ca.iter().chain(self.identity.iter().flatten()).cloned().map(Endpoint::File);
        files.chain([Endpoint::Address(address.to_owned())]).collect()
    }
}

/// From the keys `user`, `password`, `token`, `ca`, `cert` and `key`.
pub(crate) fn read(
    [user, password, token, ca, cert, key]: [Option<Value>; 6],
) -> Result<Access, Fault> {
    let text = |it: Option<Value>, what| it.map(|it| it.text(what).map(str::to_owned)).transpose();
    if let Some(alone) = cert.xor(key) {
        return Err(alone.fault("a client's certificate needs both cert and key"));
    }
    if let Some(pasted) = key.filter(|key| key.key().contains("PRIVATE KEY")) {
        return Err(pasted.fault("key is the path of a file on the worker, not the key itself"));
    }
    Ok(Access {
        user: text(user, "a user")?,
        password: secret(password, "password")?,
        token: secret(token, "token")?,
        ca: text(ca, "the path of ca")?,
        identity: text(cert, "the path of cert")?
            .zip(text(key, "the path of key")?)
            .map(Into::into),
    })
}

/// The name in `{secret: NAME}`. No message repeats what stands there instead.
pub(crate) fn secret(given: Option<Value>, key: &str) -> Result<Option<String>, Fault> {
    let Some(given) = given else { return Ok(None) };
    let name = given.get("secret").filter(|_| given.children().count() == 2);
    let Some(name) = name.and_then(|it| it.text("").ok()) else {
        let place =
            "the worker takes its value from TRIBUTARY_SECRET_NAME, or from a file under --secrets";
        return Err(given.fault(format!(
            "a scenario holds no {key}; write {key}: {{secret: NAME}}, and {place}"
        )));
    };
    let is_plain = |byte: u8| byte.is_ascii_alphanumeric() || b"_-".contains(&byte);
    match name.len() <= 100 && name.bytes().all(is_plain) {
        true => Ok(Some(name.to_owned())),
        false => Err(given.fault("a secret's name is up to 100 letters, digits, _ and -")),
    }
}

pub(crate) fn write(map: &mut FlowMap, access: &Access) {
    access.user.iter().for_each(|user| map.text("user", user));
    push_secret(map, "password", access.password.as_deref());
    push_secret(map, "token", access.token.as_deref());
    access.ca.iter().for_each(|path| map.text("ca", path));
    if let Some([cert, key]) = &access.identity {
        map.text("cert", cert);
        map.text("key", key);
    }
}

pub(crate) fn push_secret(map: &mut FlowMap, key: &str, name: Option<&str>) {
    name.inspect(|name| map.map(key, |map| map.text("secret", name)));
}
