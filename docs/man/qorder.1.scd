qorder(1) "Quiver"

# NAME

qorder - swap the positions of two jobs

# SYNOPSIS

*qorder* _id_ _id_

# DESCRIPTION

Swaps the positions of two jobs in the order of submission:

```
qorder 12 15
```

Neither job may have started. An ordinary user must own both.

The scheduler sorts jobs first by their queue's priority and by the server's
*job\_sort\_formula*. The order of submission only breaks ties.

# SEE ALSO

*qalter*(1), *qmove*(1)

_submitting.md_, _job-order.md_, in _/usr/share/doc/quiver/docs_
