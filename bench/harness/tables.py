"""The kinds of result table. Each turns the measurements of a case into a row."""

import json
import statistics
import subprocess
import sys
import time
from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from operator import attrgetter
from typing import NamedTuple, override

from bench.datasets import Array
from bench.datasets.command_inputs import prepare_input_directory
from bench.harness.case import BenchmarkCase
from bench.harness.formatting import Row, format_number, format_speedup
from bench.harness.plotting import save_embedding_plot
from bench.harness.runner import Measurement, Runner
from bench.quality.evaluator import QualityEvaluator, Scores
from bench.resources import make_environment


@dataclass(frozen=True)
class Table[Case](ABC):
    # Keyed by title.
    cases: dict[str, Case]

    @abstractmethod
    def measure_row(self, title: str, runner: Runner) -> Row: ...

    def sort_rows(self, rows: list[Row]) -> list[Row]:
        return rows


def find_fastest(measurements: list[Measurement]) -> Measurement:
    return min(measurements, key=attrgetter("seconds"))


def make_time_cells(lowdim: Measurement, baselines: list[Measurement]) -> Row:
    cells = {"Seconds": format_number(lowdim.seconds)}
    if baselines:
        fastest = find_fastest(baselines)
        cells["Fastest peer"] = f"{fastest.name} {format_number(fastest.seconds)}"
        cells["Ratio"] = format_speedup(fastest.seconds / lowdim.seconds)
    return cells


def score_measurement(
    evaluator: QualityEvaluator, measurement: Measurement, references: Array
) -> Scores:
    """Returns the mean scores, and logs them, because a table shows only the best baseline's."""
    scores = evaluator.compute_mean_scores(measurement.results, references)
    print(
        f"  {measurement.name}: {format_number(measurement.seconds)} s",
        f"{measurement.peak_megabytes:,.0f} MB",
        *(f"{name} {evaluator.format_score(name, score)}" for name, score in scores.items()),
        sep=", ",
        file=sys.stderr,
    )
    return scores


def make_score_cells(
    evaluator: QualityEvaluator, lowdim: Measurement, baselines: list[Measurement]
) -> Row:
    """Returns lowdim's mean scores, each with the best baseline's in parentheses."""
    references = (baselines or [lowdim])[0].results
    baseline_scores = [
        score_measurement(evaluator, baseline, references)
        for baseline in ([] if evaluator.is_relative else baselines)
    ]
    cells = {}
    for name, score in score_measurement(evaluator, lowdim, references).items():
        cells[name] = evaluator.format_score(name, score)
        if baseline_scores:
            select_best = min if name in evaluator.minimized_scores else max
            best_score = select_best(scores[name] for scores in baseline_scores)
            cells[name] += f" ({evaluator.format_score(name, best_score)})"
    return cells


class ComparisonTable(Table[BenchmarkCase]):
    """Time, speedup over the fastest baseline, peak memory and quality scores."""

    @override
    def measure_row(self, title: str, runner: Runner) -> Row:
        case = self.cases[title]
        lowdim, baselines = runner.measure_lowdim(case), runner.measure_baselines(case)
        row = make_time_cells(lowdim, baselines) | {"MB": f"{lowdim.peak_megabytes:,.0f}"}
        if case.evaluator is None:
            return row
        evaluator = case.evaluator(case.dataset)
        if runner.save_plots and evaluator.is_plottable:
            embeddings = {run.name: run.results[0] for run in [lowdim, *baselines]}
            save_embedding_plot(title, embeddings, evaluator.labels)
        return row | make_score_cells(evaluator, lowdim, baselines)


class ChecksumTable(Table[BenchmarkCase]):
    """Input shape, time, speedup and checksums, in order of increasing speedup."""

    @override
    def measure_row(self, title: str, runner: Runner) -> Row:
        case = self.cases[title]
        lowdim, baselines = runner.measure_lowdim(case), runner.measure_baselines(case)
        shape = " x ".join(f"{size:,}" for size in lowdim.input_shape)
        checksums = ""
        if lowdim.results.size:
            checksums = f"{lowdim.results[0]:.4g} ({find_fastest(baselines).results[0]:.4g})"
        return {
            "Input": f"{shape}, float32" if case.dataset.dtype == "float32" else shape,
            **make_time_cells(lowdim, baselines),
            "Check": checksums,
        }

    @override
    def sort_rows(self, rows: list[Row]) -> list[Row]:
        return sorted(rows, key=lambda row: float(row["Ratio"]))


class ScalingCase(NamedTuple):
    case: BenchmarkCase
    expected_complexity: str


class ScalingTable(Table[ScalingCase]):
    """lowdim's time and peak memory on a dataset, and on a tenth of its samples."""

    @override
    def measure_row(self, title: str, runner: Runner) -> Row:
        case, expected_complexity = self.cases[title]
        subset = replace(case.dataset, sample_count=case.dataset.sample_count // 10)
        small = runner.measure_lowdim(replace(case, dataset=subset))
        large = runner.measure_lowdim(case)
        return {
            "Samples": f"{case.dataset.sample_count:,}",
            "Seconds": format_number(large.seconds),
            "Time / time of a tenth": f"{large.seconds / small.seconds:.0f}",
            "Complexity": expected_complexity,
            "MB (MB of a tenth)": f"{large.peak_megabytes:,.0f} ({small.peak_megabytes:,.0f})",
        }


class CommandTable(Table[str]):
    """The end-to-end time of a `lowdim` command line, and the part that is not the fit."""

    MAX_REPETITIONS = 5
    BUDGET_SECONDS = 8.0

    @override
    def measure_row(self, title: str, runner: Runner) -> Row:
        arguments = [*self.cases[title].split(), "-o", "out.csv", "--json"]
        input_directory = prepare_input_directory()
        total_seconds: list[float] = []
        fit_seconds: list[float] = []
        while (
            len(total_seconds) < self.MAX_REPETITIONS and sum(total_seconds) < self.BUDGET_SECONDS
        ):
            start = time.perf_counter()
            process = subprocess.run(
                [sys.executable, "-m", "lowdim", *arguments],
                cwd=input_directory,
                env=make_environment(),
                capture_output=True,
                text=True,
            )
            if process.returncode:
                raise SystemExit(process.stderr)
            total_seconds.append(time.perf_counter() - start)
            fit_seconds.append(json.loads(process.stdout)["fit_seconds"])
        total, fit = statistics.median(total_seconds), statistics.median(fit_seconds)
        return {"Seconds": f"{total:.2f}", "Beyond the fit": f"{total - fit:.2f}"}
