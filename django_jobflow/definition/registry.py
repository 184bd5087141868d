"""The declared jobs, by stored name. Only the name of a task ever causes an import."""

from django_jobflow.definition.jobtype import JobType
from django_jobflow.definition.tasks import import_task
from django_jobflow.errors import DefinitionError, UnknownJob
from django_jobflow.rules import flags

_types: dict[str, JobType] = {}


def register(new: JobType) -> None:
    names = (new.name, *new.aliases)
    for name in names:
        holder = _types.get(name)
        if holder is not None and holder.path != new.path:
            raise DefinitionError(
                f"{new.path} and {holder.path} both claim the name {name!r}. "
                "Give one of them another name or alias."
            )
    if (old := _types.get(new.name)) is not None:
        for name in (old.name, *old.aliases):
            if _types.get(name) is old:
                del _types[name]
    _types.update(dict.fromkeys(names, new))


def lookup(name: str, bits: int = 0) -> JobType:
    """`bits` are the flags of the row that holds the name."""
    try:
        return _types[name]
    except KeyError:
        if bits & flags.TASK:
            return import_task(name)
        raise UnknownJob(
            f"No declared job is named {name!r}. If it was renamed or moved, give the class "
            f"aliases=[{name!r}]. Otherwise declare or import it in an installed app's jobs module."
        ) from None


def declared() -> list[JobType]:
    return [found for name, found in _types.items() if name == found.name]
