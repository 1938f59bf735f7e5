"""What every verb stands on: handles, transactions, settings, vectors and succession."""
