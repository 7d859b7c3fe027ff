//! The functions that the table binds to DataFusion's by name.

use std::sync::{Arc, LazyLock};

use arrow::array::{ArrayRef, RecordBatch};
use arrow::compute::cast;
use arrow::datatypes::Field;
use datafusion_common::config::ConfigOptions;
use datafusion_expr::{ColumnarValue, ScalarFunctionArgs, ScalarUDF};
use datafusion_functions::{datetime, math, string, unicode};
use datafusion_physical_expr::PhysicalExprRef;
use tributary_model::query::DataType;

use super::{limit_text, to_array};
use crate::column::{arrow_type, text_bytes};
use crate::error::{Error, Result};

static FUNCTIONS: LazyLock<Vec<Arc<ScalarUDF>>> = LazyLock::new(|| {
    [datetime::functions(), math::functions(), string::functions(), unicode::functions()].concat()
});
static OPTIONS: LazyLock<Arc<ConfigOptions>> = LazyLock::new(Arc::default);

pub(super) fn find(name: &str) -> Result<Arc<ScalarUDF>> {
    let found = FUNCTIONS.iter().find(|function| function.name() == name).cloned();
    found.ok_or_else(|| Error::Internal(format!("DataFusion has no function {name}")))
}

/// Its result, as the type that the table gives it.
pub(super) fn invoke(
    function: &ScalarUDF,
    args: &[PhysicalExprRef],
    batch: &RecordBatch,
    data_type: DataType,
) -> Result<ArrayRef> {
    let (number_rows, wanted) = (batch.num_rows(), arrow_type(data_type));
    // Constants stay single values, which is how DataFusion wants a unit or a format.
    let args = args.iter().map(|arg| arg.evaluate(batch)).collect::<Result<Vec<_>, _>>()?;
    for arg in &args {
        limit_text(match arg {
            ColumnarValue::Array(values) => text_bytes(values),
            ColumnarValue::Scalar(value) if data_type.is_text() => value.size() * number_rows,
            ColumnarValue::Scalar(_) => 0,
        })?;
    }
    let field = |data_type| Arc::new(Field::new("", data_type, true));
    let arg_fields = args.iter().map(|arg| field(arg.data_type())).collect();
    let (return_field, config_options) = (field(wanted.clone()), OPTIONS.clone());
    let call = ScalarFunctionArgs { args, arg_fields, number_rows, return_field, config_options };
    // Called on the function itself, since DataFusion's own type may be narrower than ours.
    let values = to_array(function.inner().invoke_with_args(call)?, number_rows)?;
    Ok(cast(&values, &wanted)?)
}
