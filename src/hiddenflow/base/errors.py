"""The one error that hiddenflow raises for what a user can put right."""

import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager


class HiddenflowError(ValueError):
    """A bad file or setting, or a problem with no answer. The message is one line that names the cause."""


@contextmanager
def naming(source: object) -> Iterator[None]:
    """Report whatever is wrong with a file as one line that starts with its name."""
    try:
        yield
    except (zipfile.BadZipFile, zlib.error, EOFError) as error:
        raise HiddenflowError(f"{source}: not a whole archive ({error})") from error
    except (ValueError, OSError) as error:
        raise HiddenflowError(f"{source}: {getattr(error, 'strerror', None) or str(error).strip()}") from error
