"""The errors, which are those of the C++ interface."""


class Error(Exception):
    """The base of everything that Intarsia raises."""

    __module__ = "intarsia"


class InvalidInput(Error):
    """The model, an argument or a tensor is wrong."""

    __module__ = "intarsia"


class Unsupported(Error):
    """The request is valid, but Intarsia or this machine cannot carry it out."""

    __module__ = "intarsia"


class InternalError(Error):
    """A bug in Intarsia."""

    __module__ = "intarsia"
