//! The certificate with which the server proves who it is.

use std::sync::Arc;

use tokio_rustls::TlsAcceptor;
use tokio_rustls::rustls::ServerConfig;
use tokio_rustls::rustls::crypto::ring;
use tokio_rustls::rustls::pki_types::pem::PemObject;
use tokio_rustls::rustls::pki_types::{CertificateDer, PrivateKeyDer};

use crate::error::{Result, bad_input, internal};
use crate::state::SourceFile;

/// A chain of certificates and its private key.
#[derive(Clone)]
pub struct Tls(pub(crate) TlsAcceptor);

impl Tls {
    /// Both files are PEM, and the server's own certificate comes first.
    pub fn new(chain: &SourceFile, key: &SourceFile) -> Result<Self> {
        let lacks = |file: &SourceFile, what| {
            bad_input(format!("{} holds no {what} in PEM form", file.name))
        };
        let certificates = CertificateDer::pem_slice_iter(&chain.bytes).map(|it| it.ok());
        let certificates = certificates.collect::<Option<Vec<_>>>().filter(|it| !it.is_empty());
        let certificates = certificates.ok_or_else(|| lacks(chain, "certificate"))?;
        let secret = PrivateKeyDer::from_pem_slice(&key.bytes);
        let secret = secret.map_err(|_| lacks(key, "unencrypted private key"))?;
        #[allow(
            deprecated,
            reason = "ring has no post-quantum key exchange, but it builds far sooner"
        )]
        let builder = ServerConfig::builder_with_provider(Arc::new(ring::default_provider()));
        let builder = builder.with_safe_default_protocol_versions().map_err(internal)?;
        let config = builder.with_no_client_auth().with_single_cert(certificates, secret);
        let config = config.map_err(|error| {
            bad_input(format!("{} and {} cannot be used together: {error}", chain.name, key.name))
        })?;
        Ok(Self(Arc::new(config).into()))
    }
}
