//! Whom a client trusts, and the certificate that it shows.

use std::path::Path;
use std::sync::Arc;

use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::crypto::{self, CryptoProvider};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer, ServerName, UnixTime};
use rustls::{ClientConfig, DigitallySignedStruct, RootCertStore, SignatureScheme};

/// A chain, or a set of authorities.
pub type Certificates = Vec<CertificateDer<'static>>;

/// The authorities that may sign a server's certificate, and the client's own. By default it has neither.
#[derive(Clone, Default)]
pub struct Trust {
    /// The authorities.
    pub roots: Certificates,
    /// With the key's PEM.
    pub identity: Option<(Certificates, Vec<u8>)>,
}

/// All in a PEM text. The error names its file.
pub fn certificates(pem: &[u8], file: &dyn std::fmt::Display) -> Result<Certificates, String> {
    let all = CertificateDer::pem_slice_iter(pem).collect::<Result<Vec<_>, _>>();
    all.ok()
        .filter(|all| !all.is_empty())
        .ok_or_else(|| format!("{file} holds no certificate in PEM"))
}

impl Trust {
    /// The system's authorities, or those of `SSL_CERT_FILE` and `SSL_CERT_DIR`.
    pub fn of_system() -> Self {
        Self { roots: rustls_native_certs::load_native_certs().certs, identity: None }
    }

    /// The authorities in a PEM file.
    pub fn in_file(path: &Path) -> Result<Self, String> {
        let pem =
            std::fs::read(path).map_err(|it| format!("cannot read {}: {it}", path.display()))?;
        Ok(Self { roots: certificates(&pem, &path.display())?, identity: None })
    }

    /// Unless it `verifies`, it encrypts for whichever server answers.
    pub fn config(&self, verifies: bool) -> Result<ClientConfig, String> {
        let mut roots = RootCertStore::empty();
        roots.add_parsable_certificates(self.roots.iter().cloned());
        let builder = ClientConfig::builder_with_provider(provider());
        let builder = builder.with_safe_default_protocol_versions().map_err(unusable)?;
        let builder = builder.with_root_certificates(roots);
        let mut config = match &self.identity {
            Some((chain, key)) => {
                let key = PrivateKeyDer::from_pem_slice(key).map_err(|_| unusable(NO_KEY))?;
                builder.with_client_auth_cert(chain.clone(), key).map_err(unusable)?
            }
            None => builder.with_no_client_auth(),
        };
        if !verifies {
            config.dangerous().set_certificate_verifier(Arc::new(AnyServer(provider())));
        }
        Ok(config)
    }

    /// The same for HTTPS, which always verifies.
    pub fn for_http(&self) -> Result<ureq::tls::TlsConfig, String> {
        use ureq::tls::{Certificate, ClientCert, PrivateKey, RootCerts, TlsConfig};
        // The client would find a key that does not fit only when it connects.
        self.config(true)?;
        let owned = |all: &Certificates| -> Vec<_> {
            all.iter().map(|it| Certificate::from_der(it).to_owned()).collect()
        };
        let identity = self.identity.as_ref().map(|(chain, key)| {
            let key = PrivateKey::from_pem(key).map_err(|_| unusable(NO_KEY))?;
            Ok::<_, String>(ClientCert::new_with_certs(&owned(chain), key))
        });
        let builder = TlsConfig::builder().unversioned_rustls_crypto_provider(provider());
        let roots = RootCerts::new_with_certs(&owned(&self.roots));
        Ok(builder.root_certs(roots).client_cert(identity.transpose()?).build())
    }
}

const NO_KEY: &str = "it is no private key in PEM, or has a passphrase";

fn unusable(cause: impl std::fmt::Display) -> String {
    format!("cert and key cannot be used: {cause}")
}

/// The cryptography of every connection.
pub fn provider() -> Arc<CryptoProvider> {
    #[allow(deprecated, reason = "the other provider is a long build")]
    Arc::new(crypto::ring::default_provider())
}

/// The cause of a failed connection, with the remedy if it is a certificate.
pub fn with_remedy(cause: String) -> String {
    const REMEDIES: [(&str, &str); 6] = [
        ("UnsupportedCertVersion", "give the server a certificate with a subjectAltName"),
        ("CertificateRequired", "the server wants a client's certificate; give cert and key"),
        ("reset by peer", "if that stays so, check whether this port speaks TLS"),
        ("UnknownIssuer", "name the certificate that signed the server's with ca: FILE"),
        ("CaUsedAsEndEntity", "give the server a certificate with basicConstraints=CA:FALSE"),
        ("not valid for name", "the server's certificate needs this host in its subjectAltName"),
    ];
    match REMEDIES.iter().find(|(sign, remedy)| cause.contains(sign) && !cause.contains(remedy)) {
        Some((_, remedy)) => format!("{cause} ({remedy})"),
        None => cause,
    }
}

/// For PostgreSQL's `sslmode=prefer` and `require`, which check no certificate.
#[derive(Debug)]
struct AnyServer(Arc<CryptoProvider>);

impl ServerCertVerifier for AnyServer {
    fn verify_server_cert(
        &self,
        _: &CertificateDer,
        _: &[CertificateDer],
        _: &ServerName,
        _: &[u8],
        _: UnixTime,
    ) -> Result<ServerCertVerified, rustls::Error> {
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        let algorithms = &self.0.signature_verification_algorithms;
        crypto::verify_tls12_signature(message, certificate, signature, algorithms)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        let algorithms = &self.0.signature_verification_algorithms;
        crypto::verify_tls13_signature(message, certificate, signature, algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.0.signature_verification_algorithms.supported_schemes()
    }
}
