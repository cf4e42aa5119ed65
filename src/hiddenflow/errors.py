"""The one error that hiddenflow raises for what a user can put right."""


class HiddenflowError(ValueError):
    """A bad file or setting, or a problem with no answer. The message is one line that names the cause."""
