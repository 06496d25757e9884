"""Which of a job's processes this is."""

import os

import torch


def rank_of_process() -> int:
    if torch.distributed.is_available() and torch.distributed.is_initialized():
        return int(torch.distributed.get_rank())
    stated = (os.environ.get(name, "") for name in ("RANK", "OMPI_COMM_WORLD_RANK", "SLURM_PROCID"))
    return next((int(text) for text in stated if text.isdecimal()), 0)
