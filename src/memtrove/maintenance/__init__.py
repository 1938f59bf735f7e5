"""Work on a whole store: upkeep of what is derived, clearing erased text, and backups."""
