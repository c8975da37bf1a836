//! Names, image references and quantities: text, and the rules for it.

pub mod image;
pub mod names;
pub mod quantity;
