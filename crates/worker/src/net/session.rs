//! Opens a connection between two workers: TLS, the version, and the proof of the token.

use std::sync::Arc;
use std::time::Duration;

use futures_util::{SinkExt, StreamExt};
use ring::hmac;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{PrivateKeyDer, ServerName};
use rustls::{ClientConfig, RootCertStore, ServerConfig};
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::TcpStream;
use tokio_rustls::{TlsAcceptor, TlsConnector};
use tokio_util::codec::{Framed, LengthDelimitedCodec};
use tributary_connectors::trust::{Trust, provider};
use tributary_model::wording::quoted;
use tributary_protocol::{OLDEST_VERSION, Peer, VERSION};

use super::Frame;
use crate::error::{Error, Result};
use crate::settings::{Identity, Settings};

/// For each step of opening. At 16 kbit/s and a round trip of 1.5 s, TLS takes about 5 s.
const STEP_TIME: Duration = Duration::from_secs(10);
/// The largest frame before the login, and after it.
const FRAME_BYTES: [usize; 2] = [8 << 10, (16 << 20) - 1];

pub(super) trait Stream: AsyncRead + AsyncWrite + Unpin + Send {}
impl<T: AsyncRead + AsyncWrite + Unpin + Send> Stream for T {}

pub(super) type Connection = Framed<Box<dyn Stream>, LengthDelimitedCodec>;

/// What all of a worker's connections have in common.
pub(super) struct Credentials {
    node: String,
    token: hmac::Key,
    /// A worker with a certificate talks to no other without TLS.
    tls: Option<(TlsAcceptor, TlsConnector)>,
}

/// The operator's authorities take the place of the public ones.
fn roots(trust: Option<Trust>) -> RootCertStore {
    let Some(trust) = trust else {
        return webpki_roots::TLS_SERVER_ROOTS.iter().cloned().collect();
    };
    let mut roots = RootCertStore::empty();
    roots.add_parsable_certificates(trust.roots);
    roots
}

fn tls(identity: &Identity, trust: Option<Trust>) -> Result<(TlsAcceptor, TlsConnector)> {
    let unusable = |cause: &dyn std::fmt::Display| {
        Error(format!("cannot use {}: {cause}", identity.key.display()))
    };
    let (chain, key) = (
        Trust::in_file(&identity.certificate).map_err(Error)?.roots,
        PrivateKeyDer::from_pem_file(&identity.key),
    );
    let server =
        ServerConfig::builder_with_provider(provider()).with_safe_default_protocol_versions();
    let server = server.map_err(Error::new)?.with_no_client_auth();
    let mut server = server
        .with_single_cert(chain, key.map_err(|it| unusable(&it))?)
        .map_err(|it| unusable(&it))?;
    server.send_tls13_tickets = 0;
    let client =
        ClientConfig::builder_with_provider(provider()).with_safe_default_protocol_versions();
    let client =
        client.map_err(Error::new)?.with_root_certificates(roots(trust)).with_no_client_auth();
    Ok((Arc::new(server).into(), Arc::new(client).into()))
}

async fn step<T>(work: impl Future<Output = std::io::Result<T>>) -> Result<T> {
    let outcome = tokio::time::timeout(STEP_TIME, work).await;
    outcome.map_err(|_| Error::new("it does not answer"))?.map_err(Error::new)
}

async fn say(connection: &mut Connection, frame: Frame) -> Result<()> {
    step(connection.send(tokio_util::bytes::Bytes::from(frame.encode(&[])))).await
}

async fn hear(connection: &mut Connection) -> Result<Option<Frame>> {
    let bytes = step(async { connection.next().await.transpose() }).await?;
    Ok(bytes.and_then(|bytes| Some(Frame::decode(&bytes)?.0)))
}

/// Both sides greet at once, so that one with TLS and one without fail at once. Returns the other's challenge.
async fn greet(stream: Box<dyn Stream>, challenge: [u8; 16]) -> Result<(Connection, [u8; 16])> {
    let mut codec = LengthDelimitedCodec::builder();
    let mut connection =
        codec.length_field_length(3).max_frame_length(FRAME_BYTES[0]).new_framed(stream);
    say(&mut connection, Frame::Greeting { version: VERSION, challenge }).await?;
    match hear(&mut connection).await {
        Ok(Some(Frame::Greeting { version: OLDEST_VERSION.., challenge })) => {
            Ok((connection, challenge))
        }
        Ok(Some(Frame::Greeting { .. })) => Err(Error::new("it runs a release that is too old")),
        Ok(_) => Err(Error::new("it does not answer as a worker does")),
        Err(cause) => Err(Error(format!(
            "{cause}; if that stays so, check that both have --tls-cert or neither"
        ))),
    }
}

/// What a login signs. With both nodes in it, a proof is of no use at another worker.
fn claim(challenge: [u8; 16], from: &str, to: &str) -> Vec<u8> {
    postcard::to_stdvec(&(challenge, from, to)).unwrap_or_default()
}

impl Credentials {
    pub(super) fn of(settings: &Settings) -> Result<Self> {
        let token = hmac::Key::new(
            hmac::HMAC_SHA256,
            settings.token.as_deref().unwrap_or_default().as_bytes(),
        );
        let tls = settings.identity.as_ref().map(|it| tls(it, settings.trust()?));
        Ok(Self { node: settings.node.clone(), token, tls: tls.transpose()? })
    }

    pub(super) async fn connect(
        &self,
        Peer { node, address, ping_ms, .. }: &Peer,
    ) -> Result<Connection> {
        let tcp = step(TcpStream::connect(address.as_str())).await?;
        tcp.set_nodelay(true).map_err(Error::new)?;
        let stream: Box<dyn Stream> = match &self.tls {
            None => Box::new(tcp),
            Some((_, connector)) => {
                let host = address.rsplit_once(':').map_or("", |it| it.0).trim_matches(['[', ']']);
                let name = ServerName::try_from(host.to_owned()).map_err(Error::new)?;
                let stream = step(connector.connect(name, tcp)).await;
                Box::new(
                    stream
                        .map_err(|cause| Error(format!("TLS has failed: {}", steady(&cause.0))))?,
                )
            }
        };
        let (mut connection, challenge) = greet(stream, [0; 16]).await?;
        let proof = hmac::sign(&self.token, &claim(challenge, &self.node, node)).as_ref().to_vec();
        let login =
            Frame::Login { from: self.node.clone(), to: node.clone(), ping_ms: *ping_ms, proof };
        say(&mut connection, login).await?;
        connection.codec_mut().set_max_frame_length(FRAME_BYTES[1]);
        Ok(connection)
    }

    /// Also returns the other's node, and how often it pings.
    pub(super) async fn accept(
        &self,
        tcp: impl Stream + 'static,
    ) -> Result<(Connection, String, Duration)> {
        let stream: Box<dyn Stream> = match &self.tls {
            None => Box::new(tcp),
            Some((acceptor, _)) => Box::new(step(acceptor.accept(tcp)).await?),
        };
        let mut challenge = [0; 16];
        getrandom::fill(&mut challenge).map_err(Error::new)?;
        let (mut connection, _) = greet(stream, challenge).await?;
        let refusal = match hear(&mut connection).await? {
            Some(Frame::Login { from, to, ping_ms, proof })
                if hmac::verify(&self.token, &claim(challenge, &from, &to), &proof).is_ok() =>
            {
                if to == self.node {
                    connection.codec_mut().set_max_frame_length(FRAME_BYTES[1]);
                    return Ok((connection, from, Duration::from_millis(ping_ms)));
                }
                format!("the worker at this address is that of {}", quoted(&self.node))
            }
            _ => "it has another token".to_owned(),
        };
        say(&mut connection, Frame::Refusal(refusal.clone())).await?;
        // Closing with bytes unread would reset the connection, and lose the refusal.
        step(async {
            while let Some(Ok(_)) = connection.next().await {}
            Ok(())
        })
        .await?;
        Err(Error(refusal))
    }
}

/// A cause without the present time, which rustls puts into those about a certificate's dates.
pub(crate) fn steady(cause: &str) -> String {
    match cause.split_once(": verification time") {
        Some((start, _)) => format!("{start}; renew it, or check this machine's clock"),
        None => cause.to_owned(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_authority_takes_the_place_of_the_public_ones() {
        let folder = tempfile::tempdir().unwrap();
        let arguments = "req -x509 -newkey ed25519 -nodes -subj /CN=ca -keyout ca.key -out ca.pem";
        let mut openssl = std::process::Command::new("openssl");
        assert!(
            openssl
                .args(arguments.split(' '))
                .current_dir(&folder)
                .output()
                .unwrap()
                .status
                .success()
        );
        assert_eq!(roots(Trust::in_file(&folder.path().join("ca.pem")).ok()).len(), 1);
        assert!(roots(None).len() > 50);
    }
}
