"""Whether a name in a case and a name from a retriever are those of one document."""


def is_same_document(named: str, found: str | None) -> bool:
    """True if `found` is the document that a case has `named`, perhaps under more folders or with backslashes."""
    if found is None:
        return False
    if found == named:
        return True
    path = _as_path(found)
    wanted = _as_path(named)
    return path == wanted or path.endswith(f"/{wanted}")


def _as_path(name: str) -> str:
    return name.replace("\\", "/").removeprefix("./")
