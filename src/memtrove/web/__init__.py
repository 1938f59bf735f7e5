"""The page on which people review and correct what is remembered."""
