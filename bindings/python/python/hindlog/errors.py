"""The exceptions, grouped by who can put the matter right."""


class Error(Exception):
    """The base of every exception that hindlog raises."""


class InvalidInput(Error, ValueError):
    """The call's arguments are at fault, so repeating the call will not help."""


class Refused(Error):
    """The call was understood, but a check failed, the act is not allowed, or the token lacks the scope."""


class Unavailable(Error):
    """The store or the server failed, or could not be reached. The call may succeed later."""
