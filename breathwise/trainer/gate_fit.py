"""Fits the gate: its score, its threshold, and the curve from a score to a chance."""

import sys

import numpy as np
from scipy import sparse
from scipy.optimize import minimize
from scipy.special import expit

from breathwise.arrays import Bools, Floats, Ints
from breathwise.models.gate import Calibration, Gate, GateKind, evidence
from breathwise.models.rule_table import NO_RULE, RuleTable

# Before any row is seen, a strong winner with a clear lead is the more likely to be right.
EVIDENCE_PRIOR = (1.0, -1.0, 2.0)
EVIDENCE_PRIOR_SD = 1.5
BIAS_PRIOR_SD = 2.0
RULE_OFFSET_PRIOR_SD = 0.5
# A score in log odds is taken at its word until held-out rows say otherwise.
AT_ITS_WORD = Calibration(slope=1.0, intercept=0.0)
CALIBRATION_PRIOR_SD = {"fitted": (0.5, 0.5), "strength": (5.0, 2.0)}
# Positive, so that a higher score never means a lower chance.
MIN_SLOPE = 1e-3
ADMIT_ALL = -sys.float_info.max


def fit_gate(kind: GateKind, table: RuleTable, rows: Floats, labels: Ints, weights: Floats) -> Gate:
    """A gate with its score fitted, which admits every row on which a rule fires."""
    n_rules = len(table.rules)
    evidence_weights: Floats = np.array([1.0, 0.0, 0.0])
    offsets: Floats = np.zeros(n_rules)
    if kind == "fitted":
        verdicts = table.decide(rows)
        fired = np.flatnonzero(verdicts.rule != NO_RULE)
        shared = np.column_stack([*evidence(verdicts.strength, verdicts.rival_strength), np.ones(len(rows))])[
            fired
        ]
        by_rule = sparse.eye_array(max(n_rules, 1), n_rules, format="csr")[verdicts.rule[fired]]
        coefficients = fit_logistic(
            sparse.hstack([sparse.csr_array(shared), by_rule], format="csr"),
            (verdicts.label == labels)[fired],
            weights[fired],
            prior=np.array([*EVIDENCE_PRIOR, 0.0, *offsets]),
            prior_sd=np.repeat(
                [EVIDENCE_PRIOR_SD, BIAS_PRIOR_SD, RULE_OFFSET_PRIOR_SD], [len(EVIDENCE_PRIOR), 1, n_rules]
            ),
        )
        evidence_weights, bias, offsets = np.split(coefficients, [len(EVIDENCE_PRIOR), shared.shape[1]])
        offsets = offsets + bias
    return Gate(
        kind=kind,
        weights=tuple(evidence_weights.tolist()),
        rule_offsets=tuple(offsets.tolist()),
        threshold=ADMIT_ALL,
        calibration=AT_ITS_WORD,
    )


def threshold_for(scores: Floats, share: float) -> float:
    """The threshold below which at most `share` of the scores lie. Tied rows stay with the rules.

    It lies midway between two scores, so that rounding cannot move a row across it.
    """
    lowest_kept = np.append(np.sort(scores), np.inf)[int(share * len(scores))]
    below = scores[np.isfinite(scores) & (scores < lowest_kept)]
    if not below.size:
        return ADMIT_ALL
    return float(min((below.max() + lowest_kept) / 2, -ADMIT_ALL))


def calibrate(scores: Floats, is_right: Bools, weights: Floats, kind: GateKind = "fitted") -> Calibration:
    """Platt scaling. `kind` says whether the scores are log odds already, or the winner's bare strength."""
    prior = np.array([AT_ITS_WORD.slope, AT_ITS_WORD.intercept])
    prior_sd = np.array(CALIBRATION_PRIOR_SD[kind])
    inputs = np.column_stack([scores, np.ones(len(scores))])
    slope, intercept = fit_logistic(inputs, is_right, weights, prior, prior_sd)
    if slope < MIN_SLOPE:
        slope = MIN_SLOPE
        (intercept,) = fit_logistic(inputs[:, 1:], is_right, weights, prior[1:], prior_sd[1:])
    return Calibration(slope=slope, intercept=intercept)


def fit_logistic(
    inputs: Floats | sparse.sparray, outcomes: Bools, weights: Floats, prior: Floats, prior_sd: Floats
) -> Floats:
    """Logistic regression's likeliest coefficients, given independent normal priors.

    scikit-learn's takes no prior. One gives a sound answer where the outcomes are few, or all alike, as when
    the rules get every training row right.
    """

    def loss_and_gradient(coefficients: Floats) -> tuple[float, Floats]:
        log_odds = inputs @ coefficients
        surprise = (coefficients - prior) / prior_sd
        loss = weights @ (np.logaddexp(0, log_odds) - outcomes * log_odds) + surprise @ surprise / 2
        return float(loss), inputs.T @ (weights * (expit(log_odds) - outcomes)) + surprise / prior_sd

    coefficients: Floats = minimize(loss_and_gradient, prior, jac=True, method="L-BFGS-B").x
    return coefficients
