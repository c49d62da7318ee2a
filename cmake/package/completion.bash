# Completion for quiver and the q-commands.
# shellcheck shell=bash

# A command waits for a server that is restarting, which a shell's prompt must not.
_quiver_ask() {
    timeout 2 "$@" 2>/dev/null
}

_quiver_queues() {
    _quiver_ask qstat -Qf | sed -n 's/^Queue: //p'
}

_quiver_projects() {
    _quiver_ask qbudget | sed '1d; s/ .*//'
}

# _quiver_candidates COMMAND WORD PREVIOUS
_quiver_candidates() {
    local command=("$1")
    [[ ${1##*/} == quiver && $COMP_CWORD -gt 1 ]] && command+=("${COMP_WORDS[1]}")
    if [[ $2 == -* ]]; then
        _quiver_ask "${command[@]}" --help | grep -oE '(^|[[ |])--?[A-Za-z][a-z-]*' | tr -d '[ |'
        return
    fi
    case ${1##*/}:$3 in
    quiver:*) ((COMP_CWORD == 1)) && _quiver_ask "$1" --help | sed -n 's/^  \([a-z]*\).*/\1/p' ;;
    qacct:--by) printf '%s\n' user group account project queue name exit node day month ;;
    qacct:--format) printf '%s\n' table csv json swf ;;
    qacct:--set) printf '%s\n' any none ;;
    qacct:--exit) printf '%s\n' failed ok mem walltime cput node preempt exit hook rerun ;;
    qselect:--exit) printf '%s\n' mem walltime cput node preempt hook exit deleted failed ok ;;
    qstat:--columns) printf '%s\n' id name user state exit cause outcome nodes ncpus mem cput walltime ;;
    qwait:--timeout) ;;
    qresub:-q) _quiver_queues ;;
    qresub:*qresub | qresub:--failed) _quiver_ask qselect -x -u "$USER" ;;
    qresub:*) ;;
    qacct:--user) compgen -u -- "$2" ;;
    qacct:--group) compgen -g -- "$2" ;;
    qacct:--queue | qsub:-q | qselect:-q | qstat:-Q | qmove:*qmove) _quiver_queues ;;
    qacct:* | qsub:* | qselect:* | qalter:-[oe]) ;;
    qbudget:-F) echo json ;;
    qbudget:*qbudget) printf '%s\n' grant revoke users && _quiver_projects ;;
    qbudget:grant | qbudget:revoke | qbudget:users | qbudget:json) _quiver_projects ;;
    qbudget:*) ;;
    qattach:--) compgen -c -- "$2" ;;
    pbsnodes:* | qattach:--host) _quiver_ask pbsnodes -a | grep '^[^ ]' ;;
    *) _quiver_ask qselect -u "$USER" ;;
    esac
}

# Not with compgen -W, which would expand the brackets of an array's id.
_quiver() {
    local candidate
    COMPREPLY=()
    while read -r candidate; do
        [[ $candidate == "$2"* ]] && COMPREPLY+=("$candidate")
    done < <(_quiver_candidates "$@" | sort -u)
    return 0
}

# This stays last: the build reads the names after quiver, and installs a link for each.
complete -o default -F _quiver quiver pbsnodes qacct qalter qattach qbudget qdel qhold qmove qmsg \
    qorder qpeek qrerun qresub qrls qrun qselect qsig qstat qsub qwait tracejob
