"""Faults that a user can mend. A message names the cause and the way out, never a data value."""


class LinkageError(Exception):
    """Base of every error that the command reports without a stack trace."""


class ConfigError(LinkageError):
    """The configuration is malformed or contradicts itself."""


class InputError(LinkageError):
    """An input cannot be read, or breaks a rule that linkage depends on."""


class LimitError(LinkageError):
    """The job is past a stated limit."""


class FitError(LinkageError):
    """The data cannot support the model that was asked for."""


class OutputError(LinkageError):
    """Results cannot be written or opened safely."""


class SetupError(LinkageError):
    """The machine lacks something that Spark needs."""
