"""The command line. Commands import their work when they run, so that --help is instant."""

import atexit
import gc
import sys
from typing import Any, NoReturn

import click

from bayescompare import __version__
from bayescompare.cli.compare import compare
from bayescompare.cli.predict import predict
from bayescompare.cli.studies import course, select
from bayescompare.cli.translate import translate
from bayescompare.cli.verify import verify
from bayescompare.support.errors import ConvergenceError, InputError

FAILED, BAD_INPUT, FAULT, INTERRUPTED = 1, 2, 70, 130


class _Commands(click.Group):
    """Turns each foreseeable failure into one line and an exit status."""

    def main(self, *args: Any, **kwargs: Any) -> NoReturn:
        try:
            status = super().main(*args, **{**kwargs, "standalone_mode": False})
        except click.exceptions.NoArgsIsHelpError as request:
            click.echo(request.format_message())
            status = 0
        except click.UsageError as error:
            command = error.ctx.command_path if error.ctx else "bayescompare"
            _stop(f"Error: {error.format_message().rstrip('.')} (see '{command} --help').", BAD_INPUT)
        except click.Abort:
            _stop("Interrupted.", INTERRUPTED)
        except ConvergenceError as error:
            _stop(f"Error: {error}", FAILED)
        except MemoryError:
            _stop("Error: out of memory. Use a sample of the rows, or fewer --features.", BAD_INPUT)
        except (InputError, OSError) as error:
            _stop(f"Error: {error}", BAD_INPUT)
        except Exception:  # Python's own status, 1, would read as a failed verification
            sys.excepthook(*sys.exc_info())
            _stop("This is a fault in bayescompare, not in your input.", FAULT)
        sys.exit(status or 0)


def _stop(message: str, status: int) -> NoReturn:
    click.echo(" ".join(message.split()), err=True)
    sys.exit(status)


@click.group(
    "bayescompare",
    cls=_Commands,
    commands=[compare, verify, translate, predict, select, course],
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    epilog="Exit status: 0 done, 1 a verification or check failed, 2 bad input.",
)
@click.version_option(__version__, prog_name="bayescompare")
def main() -> None:
    """Penalised likelihood and Bayesian models side by side: verified, sampled and compared.

    \b
    Start with:  bayescompare compare data.csv --target COLUMN
    """


def run() -> None:
    """Run the command as its own process. Unlike `main`, this changes the garbage collector's settings."""
    # Importing the libraries creates a million long-lived objects. Scanning them for garbage repeatedly, and
    # once more at exit, would take a sixth of a small comparison's time.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    main(prog_name="bayescompare")
