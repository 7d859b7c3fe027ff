//! Writes a frame as Parquet.

use std::io::{self, Write};
use std::sync::Arc;

use parquet::basic::{Compression, LogicalType, Repetition, Type as Physical};
use parquet::data_type::{ByteArray, ByteArrayType, DataType, DoubleType};
use parquet::errors::Result;
use parquet::file::properties::WriterProperties;
use parquet::file::writer::{SerializedColumnWriter, SerializedFileWriter};
use parquet::schema::types::Type;

use super::{Frame, Series};

impl Frame {
    /// Writes columns of text and of doubles. A missing value is null.
    pub fn write_parquet(&self, out: &mut dyn Write) -> io::Result<()> {
        out.write_all(&self.to_parquet().map_err(io::Error::other)?)
    }

    fn to_parquet(&self) -> Result<Vec<u8>> {
        let field = |(title, series): &(String, Series)| {
            let (physical, logical) = match series {
                Series::Numbers(_) => (Physical::DOUBLE, None),
                Series::Texts(_) => (Physical::BYTE_ARRAY, Some(LogicalType::String)),
            };
            let field = Type::primitive_type_builder(title, physical).with_logical_type(logical);
            field.with_repetition(Repetition::OPTIONAL).build().map(Arc::new)
        };
        let fields = self.columns.iter().map(field).collect::<Result<_>>()?;
        let schema = Type::group_type_builder("schema").with_fields(fields).build()?;
        let properties = WriterProperties::builder().set_compression(Compression::SNAPPY).build();
        let mut file = SerializedFileWriter::new(Vec::new(), schema.into(), properties.into())?;
        let mut group = file.next_row_group()?;
        for (_, series) in &self.columns {
            let Some(column) = group.next_column()? else { break };
            match series {
                Series::Numbers(numbers) => {
                    let cells = numbers.iter().map(|&it| (!it.is_nan()).then_some(it));
                    write_column::<DoubleType>(column, cells)?;
                }
                Series::Texts(texts) => {
                    let cells =
                        texts.iter().map(|it| (!it.is_empty()).then(|| ByteArray::from(it)));
                    write_column::<ByteArrayType>(column, cells)?;
                }
            }
        }
        group.close()?;
        file.into_inner()
    }
}

fn write_column<T: DataType>(
    mut column: SerializedColumnWriter,
    cells: impl Iterator<Item = Option<T::T>>,
) -> Result<()> {
    let mut is_defined = Vec::new();
    let cells = cells.inspect(|cell| is_defined.push(i16::from(cell.is_some())));
    let values: Vec<T::T> = cells.flatten().collect();
    column.typed::<T>().write_batch(&values, Some(&is_defined), None)?;
    column.close()
}
