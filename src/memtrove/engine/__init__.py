"""What every verb stands on: handles, transactions, settings, and the entries that they store."""
