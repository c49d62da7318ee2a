"""The module that a site's hooks import. docs/hook-reference.md describes it."""

import os
import sys

from pbs import _native
from pbs._chain import Event, chain
from pbs._constants import *  # noqa: F403
from pbs._context import context, log
from pbs._errors import *  # noqa: F403
from pbs._objects import _server
from pbs._resources import exec_vnode as exec_vnode
from pbs._resources import pbs_env as pbs_env
from pbs._resources import pbs_resource as pbs_resource
from pbs._values import duration as duration
from pbs._values import hold_types as hold_types
from pbs._values import pbs_bool as pbs_bool
from pbs._values import pbs_float as pbs_float
from pbs._values import pbs_int as pbs_int
from pbs._values import pbs_str as pbs_str
from pbs._values import place as place
from pbs._values import select as select
from pbs._values import size as size
from pbs._values import size_to_kbytes as size_to_kbytes

# OpenPBS has a class for each of these. The value is checked when it is assigned to a job.
acl = args = checkpoint = depend = email_list = exec_host = group_list = join_path = pbs_str
keep_files = mail_points = name = path = path_list = project = range = sandbox = pbs_str
software = staging_list = user_list = version = pbs_str
priority = pbs_int

hook_config_filename: str | None = None
pbs_conf = _native.CONF
v1 = sys.modules["pbs.v1"] = sys.modules[__name__]


def event() -> Event:
    if chain.event is None:
        raise AssertionError("no event is under way")
    return chain.event


def server() -> _server:
    return _server(context.server)


def logmsg(level: int, text: object) -> None:
    log(str(text))


def logjobmsg(job_id: object, text: object) -> None:
    log(f"job {job_id}: {text}")


def get_local_nodename() -> str:
    return context.node or os.uname().nodename.partition(".")[0]


def get_pbs_conf() -> dict[str, str]:
    return pbs_conf
