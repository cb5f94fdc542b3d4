import importlib
import json
import pkgutil
import time
import traceback

import click

from tests.support.fence import fenced

from . import cases, report
from .harness import Bench

NAMES = [module.name for module in pkgutil.iter_modules(cases.__path__)]


def _load(name):
    return importlib.import_module(f"{cases.__name__}.{name}")


def _summary(name):
    return _load(name).__doc__.splitlines()[0]


class _Command(click.Command):
    def format_epilog(self, context, formatter):
        with formatter.section("Cases"):
            formatter.write_dl([(name, _summary(name)) for name in NAMES])


@click.command(cls=_Command, context_settings={"help_option_names": ["-h", "--help"]})
@click.argument("names", metavar="[CASE]...", nargs=-1, type=click.Choice(NAMES))
@click.option("--quick", is_flag=True, help="Fewer rounds and smaller inputs: a rough look.")
@click.option(
    "--json", "json_file", type=click.File("w", lazy=False), help="Also write the figures to this file."
)
@click.option("--check", is_flag=True, help="Exit with 1 if a target is missed.")
def main(names, quick, json_file, check):
    """Measure pitap and print Markdown tables. Without a CASE, all but the long ones run."""
    results = {"machine": report.machine(), "quick": quick, "cases": {}, "failed": []}
    click.echo(", ".join(f"{key} {value}" for key, value in results["machine"].items()))
    click.echo("In brackets: pitap's figure as a multiple of that route's.")
    missed = False
    with fenced():
        for name in names or [name for name in NAMES if not getattr(_load(name), "BY_NAME_ONLY", False)]:
            figures, start = [], time.monotonic()
            try:
                figures.extend(_load(name).run(Bench(quick)))
            except Exception:
                # One broken case should not cost the others' figures.
                traceback.print_exc()
                results["failed"].append(name)
            took = time.monotonic() - start
            click.echo(f"\n## {name}\n\n{_summary(name)} ({took:.0f} s)\n\n{report.table(figures)}")
            results["cases"][name] = [report.as_json(figure) for figure in figures]
            missed |= any(figure.met is False for figure in figures)
    if json_file:
        json.dump(results, json_file, indent=2)
    if results["failed"]:
        raise click.ClickException(f"These cases did not finish: {', '.join(results['failed'])}")
    if check and missed:
        raise click.ClickException("A target was missed.")


main(prog_name="scripts/bench")
