"""The store's verbs, written once for every backend."""
