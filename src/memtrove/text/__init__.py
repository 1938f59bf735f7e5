"""Pure functions over text: terms, chunks, traits, dates and snippets."""
