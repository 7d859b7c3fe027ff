//! Names and expressions as NebulaStream spells and types them.

use tributary_model::query::{DataType, Expr, Function, Op, Value};

/// What NebulaStream does not have, as in "CASE" or "joins with tables".
pub(super) type Lacking = String;

/// Its keywords that also count in lower case, and those that have an underscore.
const KEYWORDS: &str = "advance all and as asc avg between by casttotype count day days desc explain false format \
    from full group having hour hours in inner insert into is join left limit logical max median merge min minute \
    minutes ms nan not offset on or order outer queries right sec select size sliding sources sum threshold true \
    tumbling union version watermark where window at_least_once at_most_once csv_format model_inference";

/// A name in a query. NebulaStream turns it into capitals, unless it stands in quotes.
pub fn identifier(name: &str) -> Result<String, String> {
    let lower = name.to_ascii_lowercase();
    let is_plain = name.starts_with(|it: char| !it.is_ascii_digit())
        && name.chars().all(|it| it.is_ascii_alphanumeric() || it == '_');
    if !is_plain {
        Err(format!("plain way to name {name:?}, as its names are letters, digits and _"))
    } else if KEYWORDS.split(' ').any(|it| it == lower) || crate::is_reserved(name) {
        Ok(format!("\"{}\"", name.to_ascii_uppercase()))
    } else if name == name.to_ascii_uppercase() && !name.contains('_') {
        // Many more words are keywords in capitals.
        Ok(lower)
    } else {
        Ok(name.to_owned())
    }
}

/// NebulaStream keeps a time as its milliseconds.
pub fn stored_type(data_type: DataType) -> DataType {
    if data_type == DataType::Timestamp { DataType::UInt64 } else { data_type }
}

/// An expression, with the type that NebulaStream infers for it.
#[derive(Clone)]
pub(super) struct Term {
    /// In parentheses, unless it is a name, a constant or a call.
    pub(super) sql: String,
    /// If it is just a column.
    pub(super) name: Option<String>,
    /// What to call it where it needs a name.
    pub(super) hint: String,
    pub(super) data_type: DataType,
    pub(super) nullable: bool,
}

impl Term {
    pub(super) fn of_column(
        name: &str,
        data_type: DataType,
        nullable: bool,
    ) -> Result<Self, Lacking> {
        let computed = Self::computed(identifier(name)?, data_type, nullable);
        Ok(Self { name: Some(name.to_owned()), hint: name.to_owned(), ..computed })
    }

    pub(super) fn computed(sql: String, data_type: DataType, nullable: bool) -> Self {
        Self {
            sql,
            name: None,
            hint: "computed".into(),
            data_type: stored_type(data_type),
            nullable,
        }
    }

    pub(super) fn is_named(&self, name: &str) -> bool {
        self.name.as_ref().is_some_and(|own| own.eq_ignore_ascii_case(name))
    }

    /// A product with 1 widens as in C++, and keeps NULL, which `CASTTOTYPE` does not.
    fn cast(self, wanted: DataType) -> Result<Self, Lacking> {
        let (from, to) = (self.data_type, stored_type(wanted));
        let widens = match to.is_float() {
            true => from.is_integer() || from.bytes() < to.bytes(),
            false => from.is_integer() && to.bytes() >= 4 && from.fits_in(to),
        };
        let cast = format!("CAST from {} to {}", from.name(), wanted.name());
        let sql = match from.is_number() && to.is_number() {
            _ if from == to => return Ok(self),
            true if widens => format!("({} * {}(1))", self.sql, to.name()),
            true if self.nullable => return Err(format!("{cast} for what may be NULL")),
            true => format!("CASTTOTYPE({} AS {})", self.sql, to.name()),
            false if from.is_number() && to == DataType::Boolean => {
                format!("({} != {}(0))", self.sql, from.name())
            }
            false => return Err(cast),
        };
        Ok(Self::computed(sql, to, self.nullable))
    }
}

/// Every constant names its type, which the sink's schema then depends on.
fn constant(value: &Value, data_type: DataType) -> Result<String, Lacking> {
    let text = match value {
        Value::Null => return Err("constant NULL".into()),
        Value::Boolean(value) => value.to_string().to_uppercase(),
        Value::Integer(value) if *value < 0 && data_type == DataType::Timestamp => {
            return Err("times before 1970".into());
        }
        Value::Integer(value) => value.to_string(),
        Value::Float(value) if !value.is_finite() => return Err(format!("constant {value}")),
        Value::Float(value) => format!("{value:?}").replace('e', "E"),
        Value::Text(text)
            if text.is_empty()
                || text.contains(|it: char| "'\\".contains(it) || it.is_control()) =>
        {
            return Err(format!("way to write the text {text:?}"));
        }
        Value::Text(text) => format!("'{text}'"),
    };
    Ok(format!("{}({text})", stored_type(data_type).name()))
}

/// An expression over these columns.
pub(super) fn term(expr: &Expr, columns: &[Option<Term>]) -> Result<Term, Lacking> {
    match expr.op {
        Op::Case => return Err("CASE, NULLIF or FILTER".into()),
        Op::Like => return Err("LIKE".into()),
        _ => {}
    }
    let mut args = expr.args.iter().map(|it| term(it, columns)).collect::<Result<Vec<_>, _>>()?;
    let (data_type, nullable) = (stored_type(expr.data_type), args.iter().any(|it| it.nullable));
    let texts: Vec<&str> = args.iter().map(|it| &*it.sql).collect();
    let between = |sign: &str| format!("({})", texts.join(&format!(" {sign} ")));
    let sql = match &expr.op {
        Op::Column(at) => {
            return columns[*at].clone().ok_or_else(|| "way to drop a column that is read".into());
        }
        Op::Cast => return args.remove(0).cast(expr.data_type),
        Op::Call(function) => return call(*function, args, expr.data_type),
        Op::IsNull => return Ok(Term::computed(format!("ISNULL({})", texts[0]), data_type, false)),
        Op::Literal(value) => constant(value, expr.data_type)?,
        Op::Negate if data_type.is_float() => format!("({}(-1) * {})", data_type.name(), texts[0]),
        Op::Negate => format!("({}(0) - {})", data_type.name(), texts[0]),
        Op::Add => between("+"),
        Op::Subtract => between("-"),
        Op::Multiply => between("*"),
        Op::Divide => between("/"),
        Op::Remainder => between("%"),
        Op::And => between("AND"),
        Op::Or => between("OR"),
        Op::Not => format!("(NOT {})", texts[0]),
        Op::In => format!("({} IN ({}))", texts[0], texts[1..].join(", ")),
        // Its parser would take the inner sign for the outer one's.
        _ if args[1].data_type == DataType::Boolean && args[1].sql.starts_with('(') => {
            return Err("comparison with a condition on its right".into());
        }
        Op::Equal => between("="),
        Op::NotEqual => between("!="),
        Op::Less => between("<"),
        Op::LessOrEqual => between("<="),
        Op::Greater => between(">"),
        _ => between(">="),
    };
    let is_narrow = data_type.is_integer() && data_type.bytes() < 4 && !args.is_empty();
    Term::computed(sql, if is_narrow { DataType::Int32 } else { data_type }, nullable)
        .cast(data_type)
}

fn call(function: Function, mut args: Vec<Term>, data_type: DataType) -> Result<Term, Lacking> {
    use Function::{Abs, Ceil, Concat, Exp, Floor, Length, Pow, Round, Sqrt};
    let nullable = args.iter().any(|it| it.nullable);
    let texts = args.iter().map(|it| it.sql.clone());
    let (sql, own_type) = match function {
        Ceil | Floor | Round if data_type.is_integer() => return Ok(args.remove(0)),
        // Its versions agree on the result's type only for this one.
        Round => {
            (format!("ROUND({})", args.remove(0).cast(DataType::Float64)?.sql), DataType::Float64)
        }
        Abs | Ceil | Floor | Sqrt | Exp | Pow => {
            (format!("{}({})", function.name(), texts.collect::<Vec<_>>().join(", ")), data_type)
        }
        Length => (format!("CHAR_LENGTH({})", args[0].sql), DataType::UInt64),
        Concat => (
            texts.reduce(|left, right| format!("CONCAT({left}, {right})")).unwrap_or_default(),
            data_type,
        ),
        other => return Err(format!("function {}", other.name())),
    };
    Term::computed(sql, own_type, nullable).cast(data_type)
}
