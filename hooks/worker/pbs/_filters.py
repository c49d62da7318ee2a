"""Hooks split select on + and :, so they see it without its chunk filters."""

import re

from pbs import _native
from pbs._chain import Refusal
from pbs._context import Fields, context, encode


def parts_of(select: str) -> list[tuple[str, str | None]]:
    return _native.split_select(encode(select)) if select else []


def spell_as_defined(select: str) -> str:
    """The server takes NCPUS for ncpus, which a hook that looks for the second would miss."""
    if select.islower():
        return select
    names = context.resource_names
    return re.sub(
        r"(?<![^:+])[\w-]+(?==)", lambda name: names.get(name[0].lower(), name[0]), select
    )


def hide_filters(resources: Fields) -> tuple[Fields, list[str | None]]:
    """Gives the resources for hooks, and a filter or None for each part if any has one."""
    select = resources.get("select", "")
    parts = parts_of(select) if "nfilter" in select.lower() else []
    if not any(condition for _, condition in parts):
        return resources | {"select": spell_as_defined(select)} if select else resources, []
    plain = spell_as_defined("+".join(part for part, _ in parts))
    return resources | {"select": plain}, [condition for _, condition in parts]


def restore_filters(changes: dict[str, str], filters: list[str | None]) -> dict[str, str]:
    """Puts the filters back by position. One that a hook wrote applies as well."""
    if not filters or "select" not in changes:
        return changes
    parts = parts_of(changes["select"])
    if len(parts) != len(filters):
        raise Refusal(
            f"a hook changed the number of chunks in select from {len(filters)} to {len(parts)}, "
            "so their filters cannot be put back; write them as one -l nfilter instead"
        )
    texts = []
    for (part, added), written in zip(parts, filters, strict=True):
        both = " and ".join(f"({condition})" for condition in (written, added) if condition)
        texts.append(f"{part}:nfilter=({both})" if added else with_filter(part, written))
    return changes | {"select": "+".join(texts)}


def with_filter(part: str, condition: str | None) -> str:
    if not condition:
        return part
    bracketed = condition.startswith("(") and condition.count("(") == 1 and condition[-1] == ")"
    return f"{part}:nfilter={condition}" if bracketed else f"{part}:nfilter=({condition})"
