"""The store's side of import and export. Files and formats are in `memtrove.transfer`."""
