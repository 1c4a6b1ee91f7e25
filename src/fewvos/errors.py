"""The error that bad input raises."""


class FewvosError(Exception):
    """A problem that the user can mend. Its message is one line that names the cause and the cure."""
