//! Logs and pasted errors.

pub fn read(_file: &str, _reader: impl std::io::Read) -> std::io::Result<super::Gathered> {
    Ok(super::Gathered::default())
}
