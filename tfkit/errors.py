"""The failures that tfkit explains to its user. The command line shows them without a traceback."""


class DataError(ValueError):
    """The data cannot be used as it is. The message gives the place, the cause and the remedy."""


class DataWarning(UserWarning):
    """The data can be used, but something about it deserves a look."""


class UsageError(ValueError):
    """A setting, flag or path is wrong."""


class CheckError(RuntimeError):
    """A result failed its check: an evaluation that is not finite, or an export that differs."""


class DivergenceError(RuntimeError):
    """Training kept producing non-finite losses or gradients."""


class WorkerError(RuntimeError):
    """Another worker of the cluster has stopped, or was started otherwise than this one."""
