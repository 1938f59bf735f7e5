"""The methods of `MemoryStore` for a user's profile."""

from memtrove import past
from memtrove.conversations import profile
from memtrove.engine.handle import Handle
from memtrove.model.statements import ProfileLine
from memtrove.model.times import When


class Profile:
    """A part of `MemoryStore`."""

    _handle: Handle

    def profile(self, *, as_of: When | None = None) -> list[ProfileLine]:
        """List what this project's user has said that will matter later, and their preferences.

        A message with a `name` counts if the user's id has that name, or if the id is no name and
        nobody else speaks.

        Args:
            as_of: Show the profile as it was then. Lines that were taken out stay out.

        Returns:
            The lines, the oldest first. `context` gives as many of them as fit.

        Raises:
            InvalidInput: *as_of* is no time.
        """
        return [line.shown for line in profile.whole(past.as_of(self._handle, as_of))]

    def remove_from_profile(self, id: str) -> None:
        """Take a line out for good, even if it is said again. Its message stays, and can be found.

        Args:
            id: The line's id.

        Raises:
            NotFound: The profile has no such line, and never had.
        """
        profile.remove(self._handle, id)

    def pin_in_profile(self, id: str, pinned: bool = True) -> ProfileLine:
        """Give a line room in `context` before all others.

        Args:
            id: The line's id.
            pinned: `False` makes it an ordinary line again.

        Returns:
            The line.

        Raises:
            InvalidInput: *pinned* is not a boolean.
            NotFound: The profile has no such line.
        """
        return profile.pin(self._handle, id, pinned)
