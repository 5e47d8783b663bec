//! Reads the compiled module, and writes `module.js` and `module.wasm.gz` into a folder.

use std::fs::{self, File};
use std::io::Write;
use std::path::PathBuf;

use anyhow::{Result, bail};
use flate2::Compression;
use flate2::write::GzEncoder;
use wasm_bindgen_cli_support::Bindgen;

fn main() -> Result<()> {
    let arguments: Vec<PathBuf> = std::env::args_os().skip(1).map(PathBuf::from).collect();
    let [compiled, folder] = arguments.as_slice() else { bail!("usage: hindlog-web-pack MODULE FOLDER") };
    let mut bindgen = Bindgen::new();
    bindgen.input_path(compiled).no_modules(true)?.remove_name_section(true).remove_producers_section(true);
    let mut generated = bindgen.generate_output()?;

    fs::create_dir_all(folder)?;
    fs::write(folder.join("module.js"), generated.js())?;
    let mut packed = GzEncoder::new(File::create(folder.join("module.wasm.gz"))?, Compression::best());
    packed.write_all(&generated.wasm_mut().emit_wasm())?;
    packed.finish()?;
    Ok(())
}
