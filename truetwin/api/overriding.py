"""Reading and running the file of overrides that a user has named. Nothing else in the package does."""

import re
from pathlib import Path

from truetwin.environment.overriding.declarations import Overrides
from truetwin.errors import InputError
from truetwin.files import decoded_text, reading
from truetwin.messages.options import Options


def load_overrides(options: Options) -> Overrides | None:
    if not options.overrides:
        return None
    if options.replay_only or options.nearest_recording:
        raise InputError("Overrides change the learned environment, and not a replay. Add `--overrides none`.")
    with reading(options.overrides) as file:
        data = file.read()
    try:
        # With one kind of line end, so that a checkout on another system has the same digest.
        source = re.sub(r"\r\n?", "\n", decoded_text(data))
    except UnicodeError:
        raise InputError(f"{options.overrides}: is not UTF-8 text. Save it as UTF-8.") from None
    path = Path(options.overrides).absolute()
    return Overrides(path.name, source, str(path))


def refuse_overrides(options: Options) -> None:
    """For an environment that is wholly the user's."""
    if options.overrides:
        raise InputError("Overrides change the learned environment. With --environment, add `--overrides none`.")
