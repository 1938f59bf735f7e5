"""The personal scope: what holds for one person in every repository."""

PERSONAL = "@personal"
"""Its project. No repository's name starts with "@", and nobody has picked this one by chance."""
