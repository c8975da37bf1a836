//! The Skiperator operator and its command-line tools.
