"""The filters of `list`, `search` and `context`."""
