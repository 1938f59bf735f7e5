"""Finding secrets, and keeping them out of a store and its prompts."""
