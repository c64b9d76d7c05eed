class CannotStart(Exception):
    """Its message tells the operator what to mend."""


class BadSettings(CannotStart):
    """One line for each fault. A line names the variable, and never its value."""
