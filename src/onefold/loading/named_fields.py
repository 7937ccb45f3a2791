"""Check that the fields which a pipeline names are in some source of its resource."""

from __future__ import annotations

from collections.abc import Collection, Sequence

from onefold.errors import Fault, SourceError
from onefold.mapping.headers import absent
from onefold.mapping.plan import Plan
from onefold.store import Origin


def check_named_fields(plan: Plan, origins: Sequence[Origin], header: Collection[str]) -> list[str]:
    """Refuse the absence of what a call reads. Any other name earns a notice."""
    subject = f"resource {plan.resource.name!r}"
    verdicts = [origin.content.has for origin in origins]
    missing = [
        named
        for named in plan.expected
        if {has[named.recipe] for has in verdicts if named.recipe in has} == {False}
    ]
    if required := [plan.expected[named] for named in missing if named in plan.required]:
        message = f"{subject}: a step reads a column that no source has: "
        raise SourceError([Fault(message + absent(required, header))])
    if not missing:
        return []
    return [f"{subject}: no source has {absent(map(plan.expected.__getitem__, missing), header)}"]
