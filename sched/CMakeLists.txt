add_library(sched STATIC
    sched.c
    cluster/bitmap.c
    cluster/changes.c
    cluster/cluster.c
    cluster/column.c
    cluster/combinations.c
    cluster/condition.c
    cluster/filter.c
    cluster/fit_cache.c
    cluster/no_fit.c
    cluster/node_sort.c
    cluster/occupancy.c
    cluster/partition.c
    cluster/placement_sets.c
    cluster/placer.c
    cluster/request.c
    cluster/selection.c
    cluster/thresholds.c
    explain/clauses.c
    explain/comments.c
    explain/inquiries.c
    explain/questions.c
    explain/threshold.c
    explain/why.c
    explain/why_never.c
    explain/why_nodes.c
    explain/why_preempt.c
    policy/choice.c
    policy/clearing.c
    policy/displacement.c
    policy/estimates.c
    policy/fewest.c
    policy/idle_room.c
    policy/lenders.c
    policy/new_reservations.c
    policy/offer.c
    policy/pass.c
    policy/plan.c
    policy/plan_pools.c
    policy/preemptors.c
    policy/reserved_share.c
    policy/scavenged_limits.c
    policy/rotated_head.c
    policy/search.c
    policy/shortlist.c
    policy/tentative.c
    policy/victims.c
    policy/wait_list.c
    state/bookings.c
    state/budgets.c
    state/cohorts.c
    state/depths.c
    state/families.c
    state/filter_budget.c
    state/index.c
    state/jobs.c
    state/levels.c
    state/line.c
    state/node_changes.c
    state/order.c
    state/preemption.c
    state/prepare.c
    state/prices.c
    state/priority.c
    state/ranked_runs.c
    state/reservations.c
    state/rotation.c
    state/rule_changes.c
    state/run_limits.c
    state/scavengers.c
    state/scoring.c
    state/soft_limits.c
    state/soft_runs.c
    state/stops.c
    state/survivors.c
    state/spanning.c
    state/top_jobs.c
    state/updates.c
    state/whole_nodes.c
    time/calendar.c
    time/forecast.c
    time/outlook.c
    time/pools.c
    time/steps.c
    time/timeline.c
    time/turn.c
    time/window.c)
target_link_libraries(sched PUBLIC hooks)
# Its loops run over a bit for every node, many times in each pass.
set_source_files_properties(cluster/bitmap.c PROPERTIES COMPILE_OPTIONS -ftree-vectorize)

add_executable(pbs_sched main.c)
target_link_libraries(pbs_sched sched common_allocator)

add_subdirectory(simulate)

unit_tests(sched)
