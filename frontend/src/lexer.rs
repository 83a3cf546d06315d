//! Splits text into preprocessing tokens.

/// The length in bytes of the token that `text` starts with.
pub fn token_length(text: &str) -> usize {
    text.find(|character: char| !character.is_alphanumeric()).unwrap_or(text.len())
}
