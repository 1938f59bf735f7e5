"""Who may reach a store over HTTP."""
