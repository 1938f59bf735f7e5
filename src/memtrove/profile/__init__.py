"""What users have said of themselves that will matter later."""
