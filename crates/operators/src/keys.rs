//! Numbers keys from 0, in the order in which they first appear.

use std::hash::{BuildHasher, Hasher};
use std::ops::Range;
use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, StringArray, UInt64Array, downcast_integer};
use arrow::buffer::{BooleanBuffer, NullBuffer, OffsetBuffer};
use arrow::datatypes::DataType as ArrowType;
use arrow::row::{RowConverter, SortField};
use foldhash::fast::RandomState;
use hashbrown::HashTable;

use crate::error::{Error, MAX_BYTES, Result};

/// How the keys of a step are made fit for hashing.
pub(crate) enum Encoding {
    None,
    Integer(ArrowType),
    Text,
    /// Any other, in Arrow's row format. Floats must be canonical.
    Rows(RowConverter),
}

/// The keys of a batch.
pub(crate) enum Keys {
    None,
    Words(UInt64Array),
    Text(StringArray),
    Rows(arrow::row::Rows),
}

impl Encoding {
    pub(crate) fn new(types: &[ArrowType]) -> Result<Self> {
        Ok(match types {
            [] => Self::None,
            [only] if only.is_integer() => Self::Integer(only.clone()),
            [ArrowType::Utf8] => Self::Text,
            _ => {
                Self::Rows(RowConverter::new(types.iter().cloned().map(SortField::new).collect())?)
            }
        })
    }

    /// The columns have the types that it was made for.
    pub(crate) fn encode(&self, columns: &[ArrayRef]) -> Result<Keys> {
        macro_rules! widened {
            ($integer:ty) => {
                columns[0].as_primitive::<$integer>().unary(|key| key as u64)
            };
        }
        Ok(match self {
            Self::None => Keys::None,
            Self::Integer(data_type) => Keys::Words(downcast_integer!(
                data_type => (widened),
                _ => unreachable!("the type is an integer")
            )),
            Self::Text => Keys::Text(columns[0].as_string().clone()),
            Self::Rows(converter) => Keys::Rows(converter.convert_columns(columns)?),
        })
    }

    /// The columns of the keys that have a number, in that order.
    pub(crate) fn decode(&self, groups: Groups) -> Result<Vec<ArrayRef>> {
        if groups.bytes.len().max(size_of_val(&groups.words[..])) > MAX_BYTES {
            return Err(Error::GroupsTooLarge);
        }
        let without = |null| BooleanBuffer::collect_bool(groups.len(), |group| group != null);
        let nulls = groups.null.map(without).map(NullBuffer::new);
        Ok(match self {
            Self::None => Vec::new(),
            Self::Integer(data_type) => {
                let words = UInt64Array::new(groups.words.into(), nulls);
                macro_rules! narrowed {
                    ($integer:ty) => {
                        Arc::new(words.unary::<_, $integer>(|word| word as _)) as ArrayRef
                    };
                }
                vec![downcast_integer!(
                    data_type => (narrowed),
                    _ => unreachable!("the type is an integer")
                )]
            }
            Self::Text => {
                let ends = groups.words.iter().map(|&end| end as i32);
                let offsets = OffsetBuffer::new(std::iter::once(0).chain(ends).collect());
                vec![Arc::new(StringArray::try_new(offsets, groups.bytes.into(), nulls)?)]
            }
            Self::Rows(converter) => {
                let parser = converter.parser();
                let key = |group| parser.parse(key_of(&groups.bytes, &groups.words, group));
                converter.convert_rows((0..groups.len()).map(key))?
            }
        })
    }
}

/// The keys seen so far, all of one encoding.
#[derive(Default)]
pub(crate) struct Groups {
    /// A key's word, or the hash of its bytes, with its number.
    table: HashTable<(u64, usize)>,
    hasher: RandomState,
    /// By number: the key's word, or where its bytes end.
    words: Vec<u64>,
    bytes: Vec<u8>,
    /// The number of NULL, where that is no word and no bytes.
    null: Option<usize>,
}

impl Groups {
    pub(crate) fn len(&self) -> usize {
        self.words.len()
    }

    /// Replaces `numbers` with those of the keys in these rows.
    pub(crate) fn number(&mut self, keys: &Keys, rows: Range<usize>, numbers: &mut Vec<usize>) {
        numbers.clear();
        match keys {
            Keys::None => {
                self.words.resize(1, 0);
                numbers.resize(rows.len(), 0);
            }
            Keys::Words(words) if words.null_count() == 0 => {
                numbers.extend(words.values()[rows].iter().map(|&word| self.of_word(word)));
            }
            Keys::Words(words) => numbers.extend(rows.map(|row| match words.is_valid(row) {
                true => self.of_word(words.value(row)),
                false => self.of_null(),
            })),
            Keys::Text(texts) => numbers.extend(rows.map(|row| match texts.is_valid(row) {
                true => self.of_bytes(texts.value(row).as_bytes()),
                false => self.of_null(),
            })),
            Keys::Rows(keys) => numbers.extend(rows.map(|row| self.of_bytes(keys.row(row).data()))),
        }
    }

    /// The number of the key in a row, if it has one. NULL has none.
    pub(crate) fn find(&self, keys: &Keys, row: usize) -> Option<usize> {
        match keys {
            Keys::None => (self.len() > 0).then_some(0),
            Keys::Words(words) => {
                let word = words.is_valid(row).then(|| words.value(row))?;
                self.table.find(self.hasher.hash_one(word), |it| it.0 == word).map(|it| it.1)
            }
            Keys::Text(texts) => {
                self.find_bytes(texts.is_valid(row).then(|| texts.value(row))?.as_bytes()).ok()
            }
            Keys::Rows(keys) => self.find_bytes(keys.row(row).data()).ok(),
        }
    }

    #[inline]
    fn of_word(&mut self, word: u64) -> usize {
        let hash = self.hasher.hash_one(word);
        if let Some(&(_, number)) = self.table.find(hash, |entry| entry.0 == word) {
            return number;
        }
        self.table.insert_unique(hash, (word, self.words.len()), |it| self.hasher.hash_one(it.0));
        self.push(word)
    }

    /// A key's number, or else its hash.
    #[inline]
    fn find_bytes(&self, key: &[u8]) -> Result<usize, u64> {
        let mut hasher = self.hasher.build_hasher();
        hasher.write(key);
        let hash = hasher.finish();
        let is_it =
            |it: &(u64, usize)| it.0 == hash && key_of(&self.bytes, &self.words, it.1) == key;
        self.table.find(hash, is_it).map(|it| it.1).ok_or(hash)
    }

    #[inline]
    fn of_bytes(&mut self, key: &[u8]) -> usize {
        let hash = match self.find_bytes(key) {
            Ok(number) => return number,
            Err(hash) => hash,
        };
        self.table.insert_unique(hash, (hash, self.words.len()), |entry| entry.0);
        self.bytes.extend_from_slice(key);
        self.push(self.bytes.len() as u64)
    }

    fn of_null(&mut self) -> usize {
        let number = self.null.unwrap_or_else(|| self.push(self.bytes.len() as u64));
        *self.null.insert(number)
    }

    fn push(&mut self, word: u64) -> usize {
        self.words.push(word);
        self.words.len() - 1
    }
}

fn key_of<'a>(bytes: &'a [u8], ends: &[u64], number: usize) -> &'a [u8] {
    let start = number.checked_sub(1).map_or(0, |before| ends[before]);
    &bytes[start as usize..ends[number] as usize]
}

/// Items sorted by the number of their key, and otherwise in their order.
pub(crate) struct Buckets<T> {
    pub(crate) items: Vec<T>,
    /// Where each number's items start, and last where all end.
    pub(crate) starts: Vec<usize>,
}

impl<T: Copy + Default> Buckets<T> {
    /// Each number is below `count`.
    pub(crate) fn new(count: usize, numbered: impl Iterator<Item = (usize, T)> + Clone) -> Self {
        let mut starts = vec![0; count + 1];
        numbered.clone().for_each(|(number, _)| starts[number + 1] += 1);
        (0..count).for_each(|number| starts[number + 1] += starts[number]);
        let (mut items, mut next) = (vec![T::default(); starts[count]], starts.clone());
        for (number, item) in numbered {
            items[next[number]] = item;
            next[number] += 1;
        }
        Self { items, starts }
    }

    pub(crate) fn get(&self, number: usize) -> &[T] {
        &self.items[self.starts[number]..self.starts[number + 1]]
    }
}
