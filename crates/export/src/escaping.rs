//! Keeps a value a value, in the language of the file that it is printed into.

use std::fmt::Write;

use minijinja::{AutoEscape, Error, ErrorKind, Output, State, Value, escape_formatter};

/// A template's name without `.jinja`, which is the name of what it prints.
pub(crate) fn printed_name(template: &str) -> &str {
    let bare = [".jinja", ".jinja2", ".j2"].iter().find_map(|it| template.strip_suffix(it));
    bare.unwrap_or(template)
}

pub(crate) fn language_of(template: &str) -> AutoEscape {
    let extension = printed_name(template).rsplit('.').next().unwrap_or_default();
    AutoEscape::Custom(match &*extension.to_ascii_lowercase() {
        "yaml" | "yml" | "json" | "toml" => "json".into(),
        "sql" => "sql".into(),
        "service" => "systemd".into(),
        "sh" | "bash" => "shell".into(),
        "csv" => "csv".into(),
        "html" | "xml" | "svg" => return AutoEscape::Html,
        _ => return AutoEscape::None,
    })
}

pub(crate) fn format(out: &mut Output, state: &mut State, value: &Value) -> Result<(), Error> {
    let AutoEscape::Custom(language) = state.auto_escape().clone() else {
        return escape_formatter(out, state, value);
    };
    let invalid = |why: String| Error::new(ErrorKind::InvalidOperation, why);
    let text = match (&*language, value.as_str()) {
        _ if value.is_safe() || value.is_undefined() => value.to_string(),
        ("json", _) => json(&serde_json::to_string(value).map_err(|it| invalid(it.to_string()))?),
        ("sql", Some(text)) => sql(text),
        ("systemd", Some(text)) => systemd(text),
        ("shell", Some(text)) => format!("'{}'", text.replace('\'', r"'\''")),
        ("csv", Some(text)) => csv(text),
        _ if value.is_number() => value.to_string(),
        _ if value.kind() == minijinja::value::ValueKind::Bool => value.is_true().to_string(),
        _ => {
            return Err(invalid(format!(
                "a value of the kind {} has no spelling in {language}",
                value.kind()
            )));
        }
    };
    Ok(out.write_str(&text)?)
}

/// JSON lets characters through that YAML forbids, or takes for the end of a line.
fn json(text: &str) -> String {
    let is_odd =
        |it: char| it.is_control() || "\u{2028}\u{2029}\u{feff}\u{fffe}\u{ffff}".contains(it);
    escaped(text, |it| is_odd(it).then(|| format!("\\u{:04x}", u32::from(it))))
}

/// Always on one line, so that a `;` at the end of a line ends a statement.
fn sql(text: &str) -> String {
    let text = text.replace('\'', "''");
    if !text.contains(char::is_control) {
        return format!("'{text}'");
    }
    let code =
        |it: char| (it.is_control() || it == '\\').then(|| format!("\\{:04x}", u32::from(it)));
    format!("U&'{}'", escaped(&text, code))
}

/// One word of a command line, in which systemd expands neither a specifier nor a variable.
fn systemd(text: &str) -> String {
    let code = |it: char| match it {
        '%' | '$' => Some(format!("{it}{it}")),
        '"' | '\\' => Some(format!("\\{it}")),
        _ => it.is_ascii_control().then(|| format!("\\x{:02x}", u32::from(it))),
    };
    format!("\"{}\"", escaped(text, code))
}

fn csv(text: &str) -> String {
    let mut cell = String::new();
    tributary_text::push_text(&mut cell, text);
    cell
}

fn escaped(text: &str, code: impl Fn(char) -> Option<String>) -> String {
    text.chars().fold(String::new(), |mut all, it| {
        _ = match code(it) {
            Some(code) => all.write_str(&code),
            None => all.write_char(it),
        };
        all
    })
}

/// The filter `identifier`: a name in the SQL of Flink, Hive and MySQL.
pub(crate) fn identifier(name: &str) -> Result<Value, Error> {
    match name.contains(char::is_control) {
        true => Err(Error::new(
            ErrorKind::InvalidOperation,
            format!("{name:?} cannot be a name in SQL"),
        )),
        false => Ok(Value::from_safe_string(format!("`{}`", name.replace('`', "``")))),
    }
}

/// The test `word`: whether text can stand bare as the name of a metric or a label.
pub(crate) fn is_word(text: &str) -> bool {
    text.starts_with(|it: char| !it.is_ascii_digit())
        && text.chars().all(|it| it.is_ascii_alphanumeric() || "_:".contains(it))
}
