"""An evaluation as text for a terminal."""

import textwrap
from collections.abc import Iterator, Sequence

from breathwise.trainer.evaluation.summary import MethodScores, Summary
from breathwise.wording import printable

WIDTH = 100
CONSTANT_GUESS = "constant guess"
METHOD_WORDS = {"majority": CONSTANT_GUESS, "rules": "rules", "assistant": "assistant", "voting": "voting"}
OUTCOME_WORDS = {1: "better", 0: "no clear difference", -1: "worse"}
# A longer list of people is left to the JSON and the report.
MAX_PEOPLE_SHOWN = 30


def brief_text(summary: Summary) -> str:
    return _joined([_data(summary), _scores(summary), _conclusion(summary)])


def full_text(summary: Summary) -> str:
    details = [_confusions(summary), _people(summary), _comparisons(summary), _sweep(summary)]
    return _joined([_data(summary), *details, _scores(summary), _conclusion(summary)])


def describe_hold_out(summary: Summary) -> str:
    if summary.held_out is None:
        return "Nothing could be held out"
    if summary.model is not None:
        return f"Model {summary.model} on data that it has not seen"
    whole = "" if summary.held_out == "rows" else "whole "
    return f"Holding out {whole}{summary.held_out} ({summary.n_units:,} in {summary.n_folds} folds)"


def _joined(sections: Sequence[Iterator[str]]) -> str:
    return "\n\n".join(filter(None, ("\n".join(map(printable, section)) for section in sections)))


def _table(rows: Sequence[Sequence[object]]) -> Iterator[str]:
    widths = [max(len(str(cell)) for cell in column) for column in zip(*rows, strict=True)]
    for name, *cells in rows:
        aligned = (f"{cell!s:>{width}}" for cell, width in zip(cells, widths[1:], strict=True))
        yield "  " + "  ".join([f"{name!s:<{widths[0]}}", *aligned]).rstrip()


def _wrapped(text: str) -> list[str]:
    return textwrap.wrap(text, WIDTH, subsequent_indent="  ", break_long_words=False, break_on_hyphens=False)


def _scored(summary: Summary) -> dict[str, MethodScores]:
    return {METHOD_WORDS[name]: each for name, each in summary.methods.items() if each.accuracy is not None}


def _data(summary: Summary) -> Iterator[str]:
    mark = " (simulated)" if summary.simulated else ""
    yield from _wrapped(f"Task {summary.task}{mark}, from {', '.join(summary.features)}")
    by_person = summary.rows_by_person()
    rows: list[list[object]] = [[summary.row_noun, *summary.classes, "total"]]
    if summary.has_people and len(by_person) <= MAX_PEOPLE_SHOWN:
        rows += [[person, *counts, sum(counts)] for person, counts in by_person.items()]
    totals = [sum(column) for column in zip(*by_person.values(), strict=True)]
    yield from _table([*rows, ["all", *totals, sum(totals)]])
    if summary.n_unmeasured:
        yield f"  Left out, as for movement, no signal or no baseline yet: {summary.n_unmeasured:,} more."


def _scores(summary: Summary) -> Iterator[str]:
    if summary.held_out is None:
        return
    yield describe_hold_out(summary) + (", simulated" if summary.simulated else "")
    rows: list[list[object]] = [["", "accuracy", "balanced", "95% interval", "kappa", "rejected"]]
    for name, scores in _scored(summary).items():
        interval = (
            "{:.2f} to {:.2f}".format(*scores.interval) if scores.interval and name != CONSTANT_GUESS else ""
        )
        accuracies = f"{scores.accuracy:.3f}", f"{scores.balanced_accuracy:.3f}"
        rows.append([name, *accuracies, interval, f"{scores.kappa:z.3f}", scores.rejected])
    yield from _table(rows)
    answered = (summary.methods["voting"].answered or {}).items()
    yield from _wrapped(
        f"Voting answered {', '.join(f'{share:.0%} of {label}' for label, share in answered)}."
    )
    yield (
        f"The rules ({'' if summary.model else 'at most '}{summary.n_rules}) "
        f"decided {summary.rules_share:.0%} of the measured {summary.row_noun}."
    )


def _confusions(summary: Summary) -> Iterator[str]:
    for name, scores in _scored(summary).items():
        if scores.confusion and scores.f_measure and name != CONSTANT_GUESS:
            yield f"Answers of {name}, by true class"
            rows = [
                [label, *counts, f"{scores.f_measure[label]:.3f}"]
                for label, counts in zip(summary.classes, scores.confusion, strict=True)
            ]
            yield from _table([["", *summary.classes, "reject", "F-measure"], *rows])


def _people(summary: Summary) -> Iterator[str]:
    if 1 < len(summary.per_person) <= MAX_PEOPLE_SHOWN:
        yield f"Voting for each {'group' if summary.held_out == 'groups' else 'person'}"
        rows = [
            [
                each.person,
                *(f"{x:.3f}" for x in (each.majority_accuracy, each.accuracy, each.balanced_accuracy)),
            ]
            for each in summary.per_person
        ]
        yield from _table([["", "constant guess", "accuracy", "balanced"], *rows])


def _comparisons(summary: Summary) -> Iterator[str]:
    if summary.rank_tests:
        yield "Voting's accuracy in the folds, by the Mann-Whitney test"
        rows = [
            [METHOD_WORDS[name], f"{test.z:z.2f}", f"{test.p:.3f}", OUTCOME_WORDS[test.outcome]]
            for name, test in summary.rank_tests.items()
        ]
        yield from _table([["against", "z", "p", "voting is"], *rows])


def _sweep(summary: Summary) -> Iterator[str]:
    if summary.sweep:
        yield "If the assistant took the least sure"
        yield from _table(
            [
                ["share", *(f"{point.assist_share:.0%}" for point in summary.sweep)],
                ["accuracy", *(f"{point.accuracy:.3f}" for point in summary.sweep)],
                ["balanced", *(f"{point.balanced_accuracy:.3f}" for point in summary.sweep)],
            ]
        )


def _conclusion(summary: Summary) -> Iterator[str]:
    yield f"Verdict: {summary.verdict}."
    yield from _wrapped(f"  {summary.explanation}")
    yield from _wrapped(f"  {summary.advice}")
    for note in summary.notes:
        yield from _wrapped(f"Note: {note}")
