"""What the readers' tests share."""

from memtrove.transfer.readers import Found, Problem, read


def saved(folder, data, name="file"):
    path = folder / name
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(data.encode() if isinstance(data, str) else data)
    return path


def outcome(path, **options):
    """The records, and the problems as a mapping from line to message."""
    results = list(read(path, **options))
    problems = [(each.line, each.message) for each in results if isinstance(each, Problem)]
    return [each for each in results if isinstance(each, Found)], dict(problems)


def fields(path, **options):
    """The fields of a file that must have no problem."""
    found, problems = outcome(path, **options)
    assert problems == {}
    return [each.fields for each in found]


def contents(found):
    return [(each.fields if isinstance(each, Found) else each)["content"] for each in found]
