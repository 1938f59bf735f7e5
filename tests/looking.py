"""Short ways to say what a store holds."""


def ids(found):
    """Of a page, a list of hits, or any memories."""
    return [getattr(each, "memory", each).id for each in getattr(found, "hits", found)]


def texts(found):
    return [getattr(each, "memory", each).content for each in getattr(found, "hits", found)]


def kinds(store, id):
    return [event.kind for event in store.history(id)]


def everything(store):
    """Equal before and after a call that changed no memory, version or history."""
    memories = [*store.list(), *store.list(forgotten=True)]
    return store.stats(), [(memory, store.history(memory.id)) for memory in memories]


def add_all(store, items):
    outcomes = store.add_many({"content": i} if isinstance(i, str) else i for i in items)
    return [outcome.data.memory for outcome in outcomes]
