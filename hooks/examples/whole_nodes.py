"""Turns `-l select=1:ncpus=48` into a set with a member for each size of node.

Each member asks for enough whole nodes of its size, and the one that wastes the fewest cpus comes
first. A request for less than the smallest node, or for more than cpus, is left as it is.

create hook whole_nodes event=queuejob

On a large cluster, list the sizes in a config file, so that no submission has to fetch the nodes:
{"node_cpus": [24, 48, 128]}
"""

import collections
import json
import math
import re

import pbs

job = pbs.event().job


def nodes_by_size() -> dict[int, float]:
    """How many there are of each."""
    if pbs.hook_config_filename:
        with open(pbs.hook_config_filename) as config:
            return dict.fromkeys(json.load(config)["node_cpus"], math.inf)
    sizes = (node.resources_available["ncpus"] for node in pbs.server().vnodes())
    return dict(collections.Counter(int(size) for size in sizes if size))


def ways_to_get(cpus: int) -> list[tuple[int, int]]:
    """Pairs of a count and a size."""
    nodes = nodes_by_size()
    if not nodes or cpus < min(nodes):
        return []
    ways = [(math.ceil(cpus / size), size) for size in nodes]
    possible = [(count, size) for count, size in ways if count <= nodes[size]]
    return sorted(possible, key=lambda way: (way[0] * way[1], way[0]))


def resources_of(count: int, size: int) -> dict[str, str]:
    own_filter = job.Resource_List["nfilter"]
    return {
        "select": f"{count}:ncpus={size}",
        "place": "scatter:excl",
        "nfilter": f"({own_filter}) and ncpus == {size}" if own_filter else f"ncpus == {size}",
    }


# The copies pass this hook too, and are as they should be.
request = re.fullmatch(r"(?:1:)?ncpus=(\d+)", str(job.Resource_List["select"]))
if request and not job.is_copy:
    members = [resources_of(*way) for way in ways_to_get(int(request[1]))]
    for other in members[1:]:
        job.add_member(**other)
    for name, value in members[0].items() if members else ():
        job.Resource_List[name] = value
