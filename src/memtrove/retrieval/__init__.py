"""From a query to ranked candidates: text analysis, signals, scores and snippets."""
