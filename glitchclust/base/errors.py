"""The one error that users are meant to see."""


class GlitchclustError(ValueError):
    """Input that cannot be used. The message is one line that names the file and the cause."""
