#!/bin/sh
# A job file as a Slurm array without MPI, merged once all of it has succeeded.
# usage: shards.sh JOB.ini SHARDS
# Run it again after a failure: only the missing rows are computed.
set -eu
JOB=$(realpath "$1") SHARDS=$2
export JOB SHARDS

array=$(sbatch --parsable --array="1-$SHARDS" --cpus-per-task=8 --mem=16G <<'END'
#!/bin/sh
ipsm batch "$JOB" --shard "$SLURM_ARRAY_TASK_ID/$SHARDS" --threads 8 --memory 12G --resume
END
)
sbatch --dependency="afterok:${array%%;*}" --cpus-per-task=8 --mem=16G <<'END'
#!/bin/sh
ipsm merge "$JOB" --threads 8 --memory 12G
END
