"""What the public values have in common."""

import json
from typing import Any

import attrs

from memtrove.model import codec


class Value:
    """The base of the attrs classes that callers are given."""

    __slots__ = ()

    def to_dict(self) -> dict[str, Any]:
        """Convert the value for `json.dumps`.

        Returns:
            A copy of every public field. Times are RFC 3339 text, and tuples are lists.
        """
        names = (field.name for field in attrs.fields(type(self)))  # type: ignore[arg-type]
        fields = {name: codec.to_json(getattr(self, name)) for name in names if name[0] != "_"}
        return dict(json.loads(json.dumps(fields)))  # which leaves no enum, and nothing shared
