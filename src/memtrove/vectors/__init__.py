"""Getting vectors from an embedder that may fail, and knowing where its cosines lie."""
