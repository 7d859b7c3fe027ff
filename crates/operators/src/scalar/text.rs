//! Functions of text.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, BooleanArray, StringArray};
use arrow::compute::kernels::concat_elements::concat_elements_utf8_many;

use super::kernel::Operands;
use super::limit_text;
use crate::column::text_bytes;
use crate::error::Result;

pub(super) fn concat(args: &Operands) -> Result<ArrayRef> {
    let (mut parts, mut bytes) = (Vec::new(), 0);
    for at in 0..args.count() {
        parts.push(args.get(at)?);
        bytes += text_bytes(&parts[at]);
        limit_text(bytes)?;
    }
    let parts: Vec<&StringArray> = parts.iter().map(|part| part.as_string()).collect();
    Ok(Arc::new(concat_elements_utf8_many(&parts)?))
}

/// Arrow's own builds a regular expression for each batch, and fails on a long pattern.
pub(super) fn like(texts: &dyn Array, patterns: &dyn Array) -> ArrayRef {
    let [texts, patterns] = [texts, patterns].map(|it| it.as_string::<i32>());
    Arc::new(BooleanArray::from_binary(texts, patterns, is_like))
}

fn is_like(text: &str, pattern: &str) -> bool {
    let (mut text, mut pattern) = (text.chars(), pattern.chars());
    // Where to try again after a mismatch. Only the latest `%` ever has to take more.
    let mut retry = None;
    loop {
        let agrees = match pattern.next() {
            Some('%') if pattern.as_str().is_empty() => return true,
            Some('%') => {
                retry = Some((text.clone(), pattern.clone()));
                true
            }
            Some('_') => text.next().is_some(),
            Some('\\') => text.next() == pattern.next().or(Some('\\')),
            Some(plain) => text.next() == Some(plain),
            None if text.as_str().is_empty() => return true,
            None => false,
        };
        if !agrees {
            let Some((rest, after)) = &mut retry else { return false };
            if rest.next().is_none() {
                return false;
            }
            (text, pattern) = (rest.clone(), after.clone());
        }
    }
}
