"""Running a grid of jobs, here or on Slurm."""
