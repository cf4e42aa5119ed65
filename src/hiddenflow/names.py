"""The names that axes and fields go by everywhere."""

SPACE = ("x", "y", "z")
AXES = ("t", *SPACE)
VELOCITY = ("u", "v", "w")
FLOW_FIELDS = (*VELOCITY, "p", "T")


def in_order(fields: set[str]) -> list[str]:
    """The flow's own fields in their usual order, then any others alphabetically."""
    return [name for name in FLOW_FIELDS if name in fields] + sorted(fields - set(FLOW_FIELDS))
