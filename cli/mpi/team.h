// A team of processes on MPI. The main thread does all of the communicating, on behalf of another
// that does the work.
#pragma once

#include "tiling/base/partition.h"

// After MPI has started.
const tile_team *mpi_team_start(void);
// Serves the team on the calling thread, until mpi_team_leave is called from the other.
void mpi_team_serve(void);
void mpi_team_leave(void);
