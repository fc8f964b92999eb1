//! Go source.

pub fn read(_files: &[(String, String)]) -> super::Gathered {
    super::Gathered::default()
}
