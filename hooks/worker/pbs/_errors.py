"""The exceptions that hooks catch by name."""


class BadAttributeValueError(Exception):
    pass


class BadAttributeValueTypeError(Exception):
    pass


class BadResourceValueError(Exception):
    pass


class BadResourceValueTypeError(Exception):
    pass


class UnsetAttributeNameError(Exception):
    pass


class UnsetResourceNameError(Exception):
    pass


class EventIncompatibleError(AttributeError):
    pass
