"""Runs all that needs a CUDA card, and writes the results into a folder.

Without STEPS it runs tests, wdcnn-64, serconv and wdcnn-512. The two studies, full and conv-blocks,
take hours and run only if they are named. They go on where they stopped.
"""

import os
import subprocess
import sys
import time
import traceback
from dataclasses import dataclass
from pathlib import Path

import click
import pandas as pd
import torch

from study.core.errors import UserError, exit_on_user_error
from study.settings.files import resolve
from tests.benchmarks.gpu import as_markdown, best_stock, contested
from tests.tiny import ROOT, command, load

STOCK_SHARES = (4, 8, 16)
"""The numbers of trials to a card at which stock Ray Tune is tried."""
REHEARSED_STUDY = ("--trials=1", "--epochs=1", "--sensors=DE", "--set=finals=1")


@dataclass(frozen=True)
class Steps:
    data: str
    out: Path
    rehearse: bool

    def tests(self):
        chosen, variables = ["-m", "gpu"], {}
        if self.rehearse:
            chosen, variables = ["tests/gpu", "-m", "not gpu"], {"STUDY_GPU_REHEARSAL": "1"}
        report = f"--junit-xml={self.out / 'tests.xml'}"
        self._run("tests", [sys.executable, "-m", "pytest", "-rfE", report, *chosen], variables)

    def wdcnn_64(self):
        self._contest("wdcnn-64", "wdcnn", 64, 30, STOCK_SHARES)

    def serconv(self):
        precisions = ["tf32"] if self.rehearse else ["tf32", "bf16"]
        self._contest("serconv", "serconv", 16, 10, STOCK_SHARES, precisions=precisions)

    def wdcnn_512(self):
        """Stock Ray Tune runs only at the share that was best for 64 trials."""
        shorter = self.out / "wdcnn-64.csv"
        if not shorter.exists():
            self.wdcnn_64()
        share = int(best_stock(pd.read_csv(shorter))["Trials to a card"])
        self._contest("wdcnn-512", "wdcnn", 512, 30, [share])

    def full(self):
        few = "--set=windows={train: 20, validation: 20, test: 20}"
        self._study("full", "--arch=swdcnn,fft-svm", "--set=conditions=0", few)

    def conv_blocks(self):
        narrow = "--set=spaces={serconv: {width: 0.125, stem: 8}}"
        self._study("conv-blocks", "--arch=serconv", narrow)

    def _contest(self, step, arch, trials, epochs, shares, **options):
        if self.rehearse:
            trials, epochs, shares = 1, 1, [0]
            options |= {"device": "cpu", "windows": {"train": 20, "validation": 20}}
        table = contested(self.data, arch, trials, epochs, shares, **options)
        table.to_csv(self.out / f"{step}.csv", index=False)
        title = f"{arch}, {trials} trials x {epochs} epochs, {self.machine}"
        text = f"{title}\n\n{as_markdown(table)}\n"
        (self.out / f"{step}.md").write_text(text)
        click.echo(text)

    def _study(self, preset, *in_rehearsal):
        words = [f"--config={preset}", f"--data={self.data}", f"--out={self.out / preset}"]
        if self.rehearse:
            words += [*REHEARSED_STUDY, *in_rehearsal]
        words.append(f"--set=device={'cpu' if self.rehearse else 'cuda'}")
        self._run(preset, command("run", *words))

    def _run(self, step, words, variables=None):
        """What the process prints is shown, and added to the step's log."""
        with (
            (self.out / f"{step}.log").open("a", buffering=1) as log,
            subprocess.Popen(
                words,
                cwd=ROOT,
                env=os.environ | (variables or {}),
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                text=True,
            ) as process,
        ):
            for line in process.stdout:
                click.echo(line, nl=False)
                log.write(line)
        if process.returncode:
            raise UserError(f"It ended with status {process.returncode}. See {log.name}.")

    @property
    def machine(self):
        card = "a rehearsal on the CPU" if self.rehearse else torch.cuda.get_device_name()
        return f"{card}, {os.cpu_count()} cores, torch {torch.__version__}"


USUAL = {
    "tests": Steps.tests,
    "wdcnn-64": Steps.wdcnn_64,
    "serconv": Steps.serconv,
    "wdcnn-512": Steps.wdcnn_512,
}
ALL = USUAL | {"full": Steps.full, "conv-blocks": Steps.conv_blocks}


@click.command(help=__doc__)
@click.argument("names", nargs=-1, type=click.Choice(list(ALL)), metavar="[STEPS]...")
@click.option("--data", default="cwru", help="A folder of CWRU records. Default: download them.")
@click.option("--out", type=Path, help="Default: build/gpu, or build/gpu-rehearsal.")
@click.option("--rehearse", is_flag=True, help="Run each step at a tiny size on the CPU.")
def main(names, data, out, rehearse):
    with exit_on_user_error():
        if not (rehearse or torch.cuda.is_available()):
            raise UserError(
                f"This needs a CUDA card, and torch {torch.__version__} finds none. "
                "To try the steps on the CPU, add --rehearse."
            )
        if set(names) != {"tests"}:
            # Data that cannot be had is refused now, and not after the tests.
            settings = resolve("plain", {"data": data})
            load(settings, click.echo)
            data = settings.data
    out = (out or ROOT / "build" / ("gpu-rehearsal" if rehearse else "gpu")).absolute()
    out.mkdir(parents=True, exist_ok=True)
    steps, failed = Steps(data, out, rehearse), []
    for name in names or USUAL:
        click.echo(f"Step {name}", err=True)
        began, verdict = time.monotonic(), "passed"
        # Time on a card is scarce, so a step that fails does not stop the others.
        try:
            ALL[name](steps)
        except Exception as error:
            click.echo(error if isinstance(error, UserError) else traceback.format_exc(), err=True)
            failed.append(name)
            verdict = "failed"
        with (out / "steps.txt").open("a") as record:
            seconds = time.monotonic() - began
            record.write(f"{name} {verdict} in {seconds:.0f} s: {steps.machine}\n")
    click.echo(f"The results are in {out}.")
    if failed:
        sys.exit(f"These steps failed: {', '.join(failed)}.")


if __name__ == "__main__":
    main(prog_name="python -m tests.gpu")
