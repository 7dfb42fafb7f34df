#!/bin/sh
# A job file on four nodes: sbatch mpi.sbatch country.ini
# Submit it again after a time limit or a lost node, and it carries on.
#SBATCH --nodes=4
#SBATCH --ntasks-per-node=1
#SBATCH --cpus-per-task=32
#SBATCH --mem=64G
#SBATCH --time=04:00:00
set -eu

mpirun --map-by ppr:1:node --bind-to none \
    ipsm-mpi batch "$1" --threads "$SLURM_CPUS_PER_TASK" --memory 48G --resume
