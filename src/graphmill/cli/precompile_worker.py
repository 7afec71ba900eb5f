"""Runs a share of a group's jobs, in the folder of samples. The kernel cache gets what they compile."""

import contextlib
import io
import traceback

from ..errors import MissingExtraError
from ..precompiling.jobs import GROUPS, Job
from ..runtime.threads import set_threads
from .main import cli


def run_job(job: Job) -> None:
    set_threads(2)  # whatever this machine has, since a team has kernels of its own
    quiet = io.StringIO()
    with contextlib.redirect_stdout(quiet), contextlib.redirect_stderr(quiet):
        if isinstance(job, str):
            cli.main(job.split(), "graphmill", standalone_mode=False)
        else:
            job()


def run_share(group: str, share: int, shares: int) -> None:
    """Prints a line for each job that fails. A share is a run of jobs, since neighbours share kernels."""
    jobs = list(GROUPS[group]())
    for job in jobs[len(jobs) * share // shares : len(jobs) * (share + 1) // shares]:
        try:
            run_job(job)
        except MissingExtraError:
            pass
        except Exception as error:
            print(job, "failed with", traceback.format_exception_only(error)[0].splitlines()[0])
