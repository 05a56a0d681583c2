"""A model in words: its rules, when they decide, and how well it scored."""

from collections.abc import Iterator

from breathwise.models.manifest import Manifest, Scores
from breathwise.models.model import Model
from breathwise.models.rule_table import RuleTable
from breathwise.models.wording import Wording
from breathwise.wording import printable

METHOD_WORDS = {"majority": "constant guess"}
GATE_WORDS = {
    "fitted": "the winning rule is reliable, strong and ahead of its closest rival",
    "strength": "the winning rule is strong",
}
SIMULATED_NOTICE = (
    "SIMULATED: this model learned from simulated people. Its rules and scores say nothing about real ones."
)


def explain_model(model: Model) -> str:
    manifest = model.manifest
    sections = [_heading(model), rule_lines(model.voter.rules, model.wording), _voting(manifest)]
    if manifest.scores is not None:
        sections.append(_scores(manifest.scores, manifest.trained_on == "simulated"))
    return "\n\n".join("\n".join(map(printable, lines)) for lines in sections)


def _heading(model: Model) -> Iterator[str]:
    manifest = model.manifest
    yield f"Model {model.id} for {manifest.task}: {', '.join(manifest.classes)}"
    if manifest.person is not None:
        yield f"A personal model, for {manifest.person}."
    if manifest.trained_on == "simulated":
        yield SIMULATED_NOTICE
    if manifest.feature_settings is None:
        yield "Trained on a feature table, so the daemon cannot compute its features."
    elif manifest.sessions:
        yield f"Trained on {_count(len(manifest.sessions), 'session')}."
    yield f"Features: {', '.join(feature.words for feature in manifest.features)}"
    if manifest.activities:
        yield f"It answers only while the person is {' or '.join(manifest.activities)}."


def rule_lines(table: RuleTable, wording: Wording) -> Iterator[str]:
    if table.is_pairwise:
        method = "Each pair of classes votes apart, and the class that is least beaten wins."
    elif table.combine == "sum":
        method = "The rules of each class add up, and the largest sum wins."
    else:
        method = "The strongest rule wins."
    yield f"{_count(len(table.rules), 'rule')}. {method}"
    yield "Strength is weight times how far the conditions hold. In its range, one holds at least half."
    width = len(str(len(table.rules)))
    for rule_id, rule in enumerate(table.rules, start=1):
        yield ""
        yield f"  {rule_id:{width}}. {wording.rule(rule)}  (weight {rule.weight:.2f})"
        for term in rule.conditions:
            if footnote := wording.footnote(term):
                yield f"  {'':{width}}     {footnote}"


def _voting(manifest: Manifest) -> Iterator[str]:
    gate, check = manifest.gate, manifest.assistant_check
    if manifest.assistant is None:
        why = ": the assistant did harm on held-out rows" if check and check.harmful else ""
        yield f"The rules decide alone{why}."
    elif manifest.assist_share in (0, 1):
        rows = "every row" if manifest.assist_share else "only the rows to which no rule applies"
        yield f"The assistant ({manifest.assistant.name}) decides {rows}."
    else:
        yield f"The rules are as sure as {GATE_WORDS[gate.kind]}."
        yield (
            f"They decide the surest {1 - manifest.assist_share:.0%} or so of rows, and the assistant "
            f"({manifest.assistant.name}) the rest."
        )
    if check is not None:
        yield (
            f"On {_count(check.n_rows, 'held-out row')} of which the rules were unsure, they got "
            f"{check.rules_accuracy:.0%} right and the assistant {check.assistant_accuracy:.0%}."
        )
    yield 'The answer is "unknown" where it would be no surer than a guess.'
    if manifest.familiarity is not None:
        yield 'It is also "unknown" for breathing far from all that it was trained on.'
    if manifest.highest_confidence < 1:
        yield (
            "It has not been shown to beat guessing, so it states a confidence of at most "
            f"{manifest.highest_confidence:.2f}."
        )


def _scores(scores: Scores, simulated: bool) -> Iterator[str]:
    yield f"{'Simulated scores' if simulated else 'Scores'} (held out: {scores.held_out})"
    yield f"  {'':16}{'accuracy':>10}{'balanced':>10}{'kappa':>10}"
    for method, score in scores.methods.items():
        figures = (score.accuracy, score.balanced_accuracy, score.kappa)
        cells = ("-" if figure is None else f"{figure:z.2f}" for figure in figures)
        yield f"  {METHOD_WORDS.get(method, method):16}" + "".join(f"{cell:>10}" for cell in cells)
    if scores.verdict:
        yield scores.verdict


def _count(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"
