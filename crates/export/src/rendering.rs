//! Runs a template, and those that it has files written from.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use minijinja::syntax::SyntaxConfig;
use minijinja::value::{Kwargs, Serde, ValueKind};
use minijinja::{Environment, Error, ErrorKind, UndefinedBehavior, Value};
use tributary_model::spelling::suggestion;
use tributary_model::wording::quoted;

use crate::escaping;

const MAX_FILES: usize = 500_000;
const MAX_BYTES: usize = 1 << 30;
/// For each file, so that no loop goes on for ever.
const MAX_INSTRUCTIONS: u64 = 500_000_000;

/// Reads a template by its path below the first one's folder.
type Load = Box<dyn Fn(&str) -> Result<String, String> + Send + Sync>;

/// A template, and the way to those that it names.
pub struct Templates {
    /// The one to start with.
    pub entry: String,
    /// Gives the text of each.
    pub load: Load,
}

/// Why there are no files.
#[derive(Debug)]
pub enum ExportError {
    /// The target cannot express the plan, for this reason.
    Refused(String),
    /// A template or a setting is wrong.
    Fault(String),
}

/// What templates have asked for.
#[derive(Default)]
struct Requests {
    /// A path, its template, and that one's variables.
    files: Vec<(String, String, Value)>,
    file_count: usize,
    settings: BTreeSet<String>,
    end: Option<ExportError>,
}

#[derive(Clone, Default)]
struct Shared(Arc<Mutex<Requests>>);

impl Shared {
    fn get(&self) -> MutexGuard<'_, Requests> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Stops the template, for a reason that its line would add nothing to.
    fn end(&self, reason: ExportError) -> Error {
        self.get().end = Some(reason);
        Error::from(ErrorKind::InvalidOperation)
    }
}

/// The text of each file, by its path with `/` between folders. None leads out of the export's folder.
pub fn render(
    Templates { entry, load }: Templates,
    view: serde_json::Value,
    settings: BTreeMap<String, String>,
) -> Result<BTreeMap<String, String>, ExportError> {
    let (shared, given) = (Shared::default(), Vec::from_iter(settings.keys().cloned()));
    let failed = |error: Error| shared.get().end.take().unwrap_or_else(|| fault(&error));
    let mut jinja = environment(load).map_err(failed)?;
    add_functions(&mut jinja, &shared, settings);
    for (key, value) in view.as_object().into_iter().flatten() {
        jinja.add_global(key.clone(), Serde(value));
    }
    let (mut files, mut bytes) = (BTreeMap::new(), 0);
    let mut due = vec![(escaping::printed_name(&entry).to_owned(), entry.clone(), Value::from(()))];
    while let Some((path, template, variables)) = due.pop() {
        let text =
            jinja.get_template(&template).and_then(|it| it.render(variables)).map_err(failed)?;
        due.append(&mut shared.get().files);
        bytes += text.len();
        if bytes > MAX_BYTES {
            return Err(ExportError::Fault("an export has at most 1 GiB".to_owned()));
        }
        let only_writes = template == entry && text.trim().is_empty();
        if !only_writes && files.insert(path.clone(), text).is_some() {
            return Err(ExportError::Fault(format!("the templates write {} twice", quoted(&path))));
        }
    }
    let mut folders = files.keys().flat_map(|path| path.match_indices('/').map(|it| &path[..it.0]));
    if let Some(path) = folders.find(|it| files.contains_key(*it)) {
        return Err(ExportError::Fault(format!(
            "the templates use {} as a file and as a folder",
            quoted(path)
        )));
    }
    let known = &shared.get().settings;
    let Some(unused) = given.iter().find(|it| !known.contains(*it)) else { return Ok(files) };
    Err(ExportError::Fault(format!(
        "this export has no setting {}{}; it has {}",
        quoted(unused),
        suggestion(unused, known.iter().map(String::as_str)),
        if known.is_empty() {
            "none".to_owned()
        } else {
            Vec::from_iter(known.iter().cloned()).join(", ")
        }
    )))
}

/// The innermost error says what is wrong, and the innermost place where.
fn fault(error: &Error) -> ExportError {
    let mut error = error;
    while let Some(cause) =
        std::error::Error::source(error).and_then(|it| it.downcast_ref::<Error>())
    {
        error = cause;
    }
    let place = error.name().zip(error.line()).map(|(name, line)| format!("{name}, line {line}: "));
    let what = error.detail().map_or_else(|| error.kind().to_string(), str::to_owned);
    ExportError::Fault(place.unwrap_or_default() + &what)
}

fn invalid(why: impl Into<String>) -> Error {
    Error::new(ErrorKind::InvalidOperation, why.into())
}

fn check_path(path: &str) -> Result<(), Error> {
    let is_plain =
        |part: &str| !["", ".", ".."].contains(&part) && !part.contains(['\\', ':', '\0']);
    match path.split('/').all(is_plain) {
        true => Ok(()),
        false => Err(invalid(format!("{} is not a plain path below the folder", quoted(path)))),
    }
}

fn environment(load: Load) -> Result<Environment<'static>, Error> {
    let mut jinja = Environment::new();
    let mut syntax = SyntaxConfig::builder();
    jinja.set_syntax(
        syntax.trim_blocks(true).lstrip_blocks(true).keep_trailing_newline(true).build()?,
    );
    jinja.set_undefined_behavior(UndefinedBehavior::SemiStrict);
    jinja.set_debug(true);
    jinja.set_fuel(Some(MAX_INSTRUCTIONS));
    jinja.set_loader(move |name| {
        check_path(name).and_then(|()| load(name).map(Some).map_err(invalid))
    });
    jinja.set_auto_escape_callback(escaping::language_of);
    jinja.set_formatter(escaping::format);
    jinja.add_filter("identifier", escaping::identifier);
    jinja.add_filter("quoted", |text: &str| quoted(text));
    jinja.add_filter("bytes", |text: &str| text.len());
    jinja.add_filter("fingerprint", |text: &str| {
        format!("{:016x}", tributary_connectors::fnv(text.bytes()))
    });
    jinja.add_test("word", escaping::is_word);
    jinja.add_test("made_of", |text: &str, more: &str| {
        text.chars().all(|it| it.is_ascii_alphanumeric() || more.contains(it))
    });
    Ok(jinja)
}

fn add_functions(jinja: &mut Environment, shared: &Shared, settings: BTreeMap<String, String>) {
    let nothing = || Value::from_safe_string(String::new());
    let own = shared.clone();
    jinja.add_function("write", move |path: String, template: String, variables: Kwargs| {
        check_path(&path)?;
        let mut requests = own.get();
        requests.file_count += 1;
        requests.files.push((path, template, variables.into()));
        match requests.file_count > MAX_FILES {
            true => Err(invalid(format!("an export has at most {MAX_FILES} files"))),
            false => Ok(nothing()),
        }
    });
    let own = shared.clone();
    jinja.add_function("refuse", move |reason: String| {
        Err::<Value, _>(own.end(ExportError::Refused(reason)))
    });
    let own = shared.clone();
    jinja.add_function("setting", move |name: &str, default: Option<Value>| {
        own.get().settings.insert(name.to_owned());
        let default = default.unwrap_or(Value::from(()));
        let Some(text) = settings.get(name) else { return Ok(default) };
        like(&default, text).map_err(|it| {
            own.end(ExportError::Fault(format!("--set {name} takes {it}, not {}", quoted(text))))
        })
    });
}

/// Reads a setting as a value of its default's kind. The error says what that is.
fn like(default: &Value, text: &str) -> Result<Value, &'static str> {
    match default.kind() {
        ValueKind::String | ValueKind::None if text.trim().is_empty() => Err("some text"),
        ValueKind::Bool => text.parse::<bool>().map(Value::from).or(Err("true or false")),
        ValueKind::Number => text.parse::<u32>().map(Value::from).or(Err("a whole number")),
        ValueKind::Seq => Ok(text.split(',').map(str::trim).filter(|it| !it.is_empty()).collect()),
        _ => Ok(text.into()),
    }
}
