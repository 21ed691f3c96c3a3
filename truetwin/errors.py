"""The ways a job fails: the input is at fault, a check refuses it, or truetwin is at fault."""


class TruetwinError(Exception):
    """The base of every error that truetwin raises on purpose."""


class InputError(TruetwinError):
    """A file or an option cannot be used. The message names it, the cause and what to do."""


class CheckError(TruetwinError):
    """A verdict does not let the job go ahead."""


class RunError(TruetwinError):
    """An actor failed, so the run has no report. This is a bug, not a bad recording."""
