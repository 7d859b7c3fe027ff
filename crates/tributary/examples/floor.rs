//! The least that placing a node table could cost: read it, sort one key per row on two cores, and
//! write as many bytes as its tree has. `scripts/bench-command` times this beside `place`.

use std::error::Error;
use std::hint::black_box;
use std::io::Write;

fn main() -> Result<(), Box<dyn Error>> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let [table, rows, bytes, out] = &arguments[..] else {
        return Err("usage: floor TABLE ROWS BYTES OUT".into());
    };
    black_box(std::fs::read(table)?);

    let scattered = |row: u64| row.wrapping_mul(0x9e37_79b9_7f4a_7c15).swap_bytes();
    let mut keys: Vec<u64> = (0..=rows.parse()?).map(scattered).collect();
    let middle = keys.len() / 2;
    let (low, _, high) = keys.select_nth_unstable(middle);
    std::thread::scope(|scope| {
        scope.spawn(|| low.sort_unstable());
        high.sort_unstable();
    });
    black_box(keys);

    let (mut out, block) = (std::fs::File::create(out)?, [b'0'; 1 << 16]);
    let bytes: usize = bytes.parse()?;
    for done in (0..bytes).step_by(block.len()) {
        out.write_all(&block[..block.len().min(bytes - done)])?;
    }
    Ok(())
}
