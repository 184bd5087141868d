"""A job with one field of any annotation, for the codec's tests."""

from django_jobflow.definition.job import Job


def carrier(annotation):
    body = {"__annotations__": {"cargo": annotation}, "handle": lambda self: None}
    return type("Carrier", (Job,), body)


def stored(job):
    """The job as a worker sees it."""
    return job._type.decode(job._type.encode(job))


def carried(annotation, value):
    return stored(carrier(annotation)(value)).cargo
