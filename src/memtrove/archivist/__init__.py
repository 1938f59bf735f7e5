"""Keeping a project tidy: retiring, merging, promoting, summing up and auditing."""
