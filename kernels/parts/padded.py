"""What the declarations of operators on padded batches share."""

from generate.language import INDICES, In


def counts(of: str, shape: str = "b?", name: str = "counts") -> In:
    doc = f"The {of} in use, which are the first. Without it, all are."
    return In(name, shape, INDICES, doc, optional=True, reader="table")
