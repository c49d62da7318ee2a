"""Refuses a job that does not say how long it needs, so that backfill can plan.

create hook require_walltime event='queuejob,modifyjob'
"""

import pbs

event = pbs.event()
asked = event.job.Resource_List
HINT = "a walltime is required, such as -l walltime=2:00:00"

if event.type == pbs.QUEUEJOB:
    if not asked["walltime"] and not asked["min_walltime"]:
        event.reject(HINT)
elif asked["walltime"] in ("", 0):  # qalter is taking it away
    event.reject(HINT)
