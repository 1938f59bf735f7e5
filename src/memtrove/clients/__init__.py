"""Coding agents such as Claude Code: their configuration files, and the hook that they run."""
