//! `tributary infer`.

use std::path::{Path, PathBuf};
use std::time::Duration;

use clap::Args;
use tributary_connectors::Access;
use tributary_connectors::{Files, Inferred, Sample, broker};
use tributary_formats::column_as_yaml;
use tributary_model::wording::counted;

use crate::console::Console;
use crate::failure::{Failure, Verdict};
use crate::flags::seconds;

#[derive(Args)]
pub(crate) struct Flags {
    /// A file of CSV or JSON Lines, which may be gzipped, or mqtt[s]://HOST[:PORT]/TOPIC
    source: String,

    /// Stop after so many rows
    #[arg(long, value_name = "N", default_value_t = 10_000, value_parser = clap::value_parser!(u32).range(1..=1_000_000))]
    rows: u32,

    #[command(flatten)]
    topic: TopicFlags,
}

#[derive(Args, Default, PartialEq)]
#[command(next_help_heading = "For a topic")]
struct TopicFlags {
    /// Listen for so long [default: 10]
    #[arg(long = "for", value_name = "SECONDS", value_parser = seconds(0.001..=1e6))]
    duration: Option<Duration>,

    /// Log in as this user [default: $TRIBUTARY_MQTT_USER, with $TRIBUTARY_MQTT_PASSWORD]
    #[arg(long, value_name = "NAME")]
    user: Option<String>,

    /// The secret that is the password: $TRIBUTARY_SECRET_NAME, or a file under --secrets
    #[arg(long, value_name = "NAME", requires = "user")]
    secret: Option<String>,

    /// The folder that has a file for each secret
    #[arg(long, value_name = "DIR", requires = "secret")]
    secrets: Option<PathBuf>,

    /// Trust these certificates (PEM) to sign the broker's [default: the system's]
    #[arg(long, value_name = "FILE")]
    ca: Option<String>,

    /// Show this certificate (PEM) to the broker
    #[arg(long, value_name = "FILE", requires = "key")]
    cert: Option<String>,

    /// The certificate's private key (PEM)
    #[arg(long, value_name = "FILE", requires = "cert")]
    key: Option<String>,
}

const USUAL_DURATION: Duration = Duration::from_secs(10);

pub(crate) fn run(flags: &Flags, console: &Console) -> Result<Verdict, Failure> {
    let (sample, remedy) = if flags.source.contains("://") {
        (flags.listen(console)?, "; check the topic, or listen longer with --for")
    } else if flags.topic == TopicFlags::default() {
        (Sample::of_file(Path::new(&flags.source), flags.rows as usize)?, "")
    } else {
        return Err(Failure("--for, --user and --ca are for a topic, and this is a file".into()));
    };
    let (columns, rows) = sample.schema();
    if columns.is_empty() {
        return Err(Failure(format!("{} gave no row with a value{remedy}", flags.source)));
    }
    let of_records = counted(sample.records(), "line");
    console.say(
        "note",
        &format!(
            "{} from {} in {of_records}",
            counted(columns.len(), "column"),
            counted(rows, "row")
        ),
    );
    let line = |Inferred { column, extraction, remark }: &Inferred| {
        let remark = remark.as_ref().map(|it| format!("  # {it}")).unwrap_or_default();
        format!("\n  - {}{remark}", column_as_yaml(column, extraction))
    };
    console.result(&format!("schema:{}", columns.iter().map(line).collect::<String>()), false)?;
    Ok(Verdict::Valid)
}

impl Flags {
    fn listen(&self, console: &Console) -> Result<Sample, Failure> {
        let TopicFlags { duration, user, secret, secrets, ca, cert, key } = &self.topic;
        let mut settings = broker(&self.source).map_err(Failure)?;
        if settings.topic.is_empty() {
            return Err(Failure("the address needs a topic, as in mqtt://HOST/sensors/+".into()));
        } else if !settings.is_tls && ca.as_ref().or(cert.as_ref()).is_some() {
            return Err(Failure(
                "a certificate is for TLS; start the address with mqtts://".into(),
            ));
        }
        let identity = cert.clone().zip(key.clone()).map(Into::into);
        settings.access = Access {
            user: user.clone(),
            password: secret.clone(),
            token: None,
            ca: ca.clone(),
            identity,
        };
        let files = Files::new(None)?.with_secrets(secrets.clone())?;
        let limits = (self.rows as usize, duration.unwrap_or(USUAL_DURATION));
        console.step("listening");
        Ok(Sample::of_topic(&settings, &files, limits, &|notice| console.say("warning", notice))?)
    }
}
