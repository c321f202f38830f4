"""The workloads of `python -m rtdet benchmark`, and of the fuller benchmark in the repository."""
