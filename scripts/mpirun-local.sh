#!/bin/sh
# Runs a command under Open MPI on this machine alone, with a time limit.
#
#   mpirun-local.sh shm|tcp RANKS COMMAND...
#
# shm talks through shared memory, tcp through the loopback interface. MPIRUN names the launcher,
# and MPIRUN_SECONDS sets the limit.
set -eu

usage() {
  echo "usage: $0 shm|tcp RANKS COMMAND..." >&2
  exit 2
}
[ $# -ge 3 ] || usage
transport=$1
ranks=$2
shift 2

case $transport in
  shm) export OMPI_MCA_btl=self,vader OMPI_MCA_osc=sm,rdma ;;
  tcp)
    export OMPI_MCA_btl=self,tcp OMPI_MCA_osc=pt2pt
    # pt2pt refuses MPI_THREAD_MULTIPLE, which mpi4py asks for by default.
    export MPI4PY_RC_THREAD_LEVEL=serialized
    ;;
  *) usage ;;
esac
export OMPI_MCA_pml=ob1 OMPI_MCA_btl_tcp_if_include=lo OMPI_MCA_oob_tcp_if_include=lo
export OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1
# Ranks may outnumber the cores, so they float and give way while they wait. A benchmark can
# override both.
export OMPI_MCA_mpi_yield_when_idle="${OMPI_MCA_mpi_yield_when_idle:-1}"
export OMPI_MCA_hwloc_base_binding_policy="${OMPI_MCA_hwloc_base_binding_policy:-none}"

exec "${MPIRUN:-mpirun}" --timeout "${MPIRUN_SECONDS:-300}" --host "localhost:$ranks" \
  --oversubscribe -n "$ranks" "$@"
