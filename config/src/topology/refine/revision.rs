//! A file before and after a refinement: as a diff, and on disk.

use std::fs;
use std::io::{self, Write};
use std::os::unix::fs::{MetadataExt, fchown};
use std::path::{Path, PathBuf};

use encoding_rs::{Encoding, UTF_8, UTF_16BE, UTF_16LE};
use similar::{Algorithm, DiffOp, DiffTag, capture_diff_slices, group_diff_ops};
use tempfile::NamedTempFile;

use super::files::relative;
use super::secrets::masked;

pub struct Revision {
    /// As the configuration names it.
    pub file: PathBuf,
    /// Without links, so that one stays a link.
    real: PathBuf,
    /// That of its byte order mark, if it has one.
    encoding: Option<&'static Encoding>,
    old: String,
    new: String,
}

impl Revision {
    pub(super) fn new(file: &Path, old: &str, new: String) -> io::Result<Self> {
        let encoding = Encoding::for_bom(&fs::read(file)?).map(|(encoding, _)| encoding);
        Ok(Self { file: file.to_owned(), real: file.canonicalize()?, encoding, old: old.to_owned(), new })
    }

    /// A unified diff, and why `patch` will not take it, if it will not.
    pub fn diff(&self) -> (String, Option<&'static str>) {
        let mark = if self.encoding == Some(UTF_8) { "\u{feff}" } else { "" };
        let texts = [self.old.clone(), self.new.clone(), masked(&self.old), masked(&self.new)];
        let texts = texts.map(|text| mark.to_owned() + &text);
        let [old, new, safe_old, safe_new] = texts.each_ref().map(|text| Vec::from_iter(text.split_inclusive('\n')));
        let changes = capture_diff_slices(Algorithm::Myers, &old, &new);
        // Less context may keep a secret out of sight.
        let attempts = [3, 2, 1].map(|radius| {
            let hunks = group_diff_ops(changes.clone(), radius);
            (print(&hunks, &old, &new), print(&hunks, &safe_old, &safe_new))
        });
        let whole = attempts.iter().find(|(plain, safe)| plain == safe);
        let flaw = match whole {
            None => Some("a secret in it is masked"),
            Some(_) => self.encoding.filter(|own| *own != UTF_8).map(|_| "the file is in UTF-16"),
        };
        let here = std::env::current_dir().ok().filter(|here| self.real.starts_with(here));
        let name = relative(&self.real, &here.unwrap_or("/".into())).display().to_string();
        // A tab tells where a name with spaces ends.
        let end = if name.contains(' ') { "\t" } else { "" };
        (format!("--- a/{name}{end}\n+++ b/{name}{end}\n{}", whole.unwrap_or(&attempts[0]).1), flaw)
    }

    /// Each file is replaced in one step, and none before all are ready.
    pub fn write_all(all: &[Self]) -> Result<(), String> {
        let failed = |own: &Self, error: io::Error| format!("{} cannot be written: {error}", own.file.display());
        let ready = all.iter().map(|own| own.prepare().map_err(|error| failed(own, error)));
        for (own, copy) in all.iter().zip(ready.collect::<Result<Vec<_>, _>>()?) {
            copy.persist(&own.real).map_err(|error| failed(own, error.error))?;
        }
        Ok(())
    }

    fn prepare(&self) -> io::Result<NamedTempFile> {
        let original = fs::metadata(&self.real)?;
        if original.permissions().readonly() {
            return Err(io::Error::other("it is read-only"));
        }
        // Its name starts with a dot, so no `include` of a running bus matches it.
        let mut copy = NamedTempFile::new_in(self.real.with_file_name(""))?;
        copy.write_all(&self.encoded(&self.new))?;
        fchown(copy.as_file(), Some(original.uid()), Some(original.gid()))?;
        copy.as_file().set_permissions(original.permissions())?;
        copy.as_file().sync_all()?;
        match fs::read(&self.real)? == self.encoded(&self.old) {
            true => Ok(copy),
            false => Err(io::Error::other("it has changed since it was read")),
        }
    }

    fn encoded(&self, text: &str) -> Vec<u8> {
        let text = self.encoding.map_or("", |_| "\u{feff}").to_owned() + text;
        match self.encoding {
            Some(own) if own == UTF_16LE => text.encode_utf16().flat_map(u16::to_le_bytes).collect(),
            Some(own) if own == UTF_16BE => text.encode_utf16().flat_map(u16::to_be_bytes).collect(),
            _ => text.into_bytes(),
        }
    }
}

/// The library's own printer cannot show other lines than those that it compared.
fn print(hunks: &[Vec<DiffOp>], old: &[&str], new: &[&str]) -> String {
    let mut diff = String::new();
    for hunk in hunks {
        diff += &format!("{}\n", similar::udiff::UnifiedHunkHeader::new(hunk));
        for (tag, before, after) in hunk.iter().map(DiffOp::as_tag_tuple) {
            let (sign, after) = if tag == DiffTag::Equal { (' ', 0..0) } else { ('-', after) };
            for (sign, line) in old[before].iter().map(|own| (sign, own)).chain(new[after].iter().map(|own| ('+', own)))
            {
                let end = if line.ends_with('\n') { "" } else { "\n\\ No newline at end of file\n" };
                diff += &format!("{sign}{line}{end}");
            }
        }
    }
    diff
}
