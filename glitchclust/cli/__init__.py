"""The command: a thin layer over the Python API. Heavy imports wait until a command needs them."""

import atexit
import gc
import logging
import os
from typing import Any

import click

import glitchclust
from glitchclust.base.errors import GlitchclustError
from glitchclust.base.user_cache import house_matplotlib
from glitchclust.cli import editing, exporting, history, reporting, running, showing, witnessing
from glitchclust.cli.common import defer_numpy_tools


class _Commands(click.Group):
    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except GlitchclustError as error:
            raise click.ClickException(" ".join(str(error).splitlines())) from error
        except BrokenPipeError:
            raise
        except OSError as error:
            where = f"{error.filename}: " if error.filename else ""
            raise click.ClickException(f"{where}{error.strerror or error}") from error


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 120})
@click.version_option(glitchclust.__version__, prog_name="glitchclust")
@click.option("-q", "--quiet", is_flag=True, help="Show no progress.")
def main(quiet: bool) -> None:
    """Sort gravitational-wave detector glitches into families, without labels."""
    # The libraries' imports make many lasting objects, which the collector would search again and again.
    gc.set_threshold(1_000_000)
    atexit.register(gc.freeze)
    # The work is shared out among cores here. BLAS and the FFTs would start a thread for each, after every fork.
    for library in "OPENBLAS", "DUCC0":
        os.environ.setdefault(f"{library}_NUM_THREADS", "1")
    house_matplotlib()
    defer_numpy_tools()
    logging.basicConfig(format="%(message)s")
    logging.getLogger("glitchclust").setLevel(logging.WARNING if quiet else logging.INFO)


for module in (running, editing, reporting, showing, exporting, history, witnessing):
    for command in vars(module).values():
        if isinstance(command, click.Command):
            main.add_command(command)
