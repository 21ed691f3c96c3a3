"""The two ways a job fails: the input is at fault, or truetwin is."""


class TruetwinError(Exception):
    """The base of every error that truetwin raises on purpose."""


class InputError(TruetwinError):
    """A file or an option cannot be used. The message names it, the cause and what to do."""


class RunError(TruetwinError):
    """An actor failed, so the run has no report. This is a bug, not a bad recording."""
