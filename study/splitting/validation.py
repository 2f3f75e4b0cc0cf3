"""Validating what is ranked: a counterpart, without test data, for each group of test suites."""

from dataclasses import replace

import numpy as np

from study.core.cards import ProtocolCard
from study.core.recording import DataInfo
from study.core.split import CONDITIONS, HELD_OUT, NOISE, Distortion, Fold, Split, ValidationSuite
from study.core.windows import Windows
from study.settings.sections import Settings

SHIFTED = "the validation windows under a simulated change of speed and transfer path"


def with_validation_suites(
    fold: Fold, info: DataInfo, settings: Settings, card: ProtocolCard
) -> Fold:
    """The search's splits get the counterparts. Finals only draw a curve, on plain validation."""
    groups = ranked_groups(fold, settings)
    search = []
    for split in fold.search:
        tuned = ranked = _for_search(split, groups, fold, info, settings, card)
        if settings.tune_for != "ranking":
            ranked = _for_search(
                split, _with_counterparts(fold, settings), fold, info, settings, card
            )
        search.append(replace(tuned, ranked_suites=ranked.validation_suites))
    finals = tuple(
        replace(final, validation_suites=(_plain(final.validation, settings),))
        if final.validation
        else final
        for final in fold.finals
    )
    return replace(fold, search=tuple(search), finals=finals)


def ranked_groups(fold: Fold, settings: Settings) -> list[str]:
    """The groups that rank the rows and can be validated. Empty if tuning ignores the ranking."""
    return _with_counterparts(fold, settings) if settings.tune_for == "ranking" else []


def _with_counterparts(fold: Fold, settings: Settings) -> list[str]:
    final = fold.finals[0]
    present = {suite.group for suite, _ in final.tests} | {suite.group for suite in final.noise}
    ranked = set(settings.rank_by)
    if HELD_OUT in ranked:  # It stands for the protocol's own test, whichever group that is in.
        ranked |= {suite.group for suite, _ in final.tests if suite.headline}
    return [group for group in (HELD_OUT, CONDITIONS, NOISE) if group in present & ranked]


def _plain(windows: Windows, settings: Settings) -> ValidationSuite:
    if settings.validation_noise is None:
        return ValidationSuite(HELD_OUT, windows, Distortion(), "the validation windows")
    description = f"the validation windows with white noise at {settings.validation_noise:g} dB"
    return ValidationSuite(HELD_OUT, windows, Distortion((settings.validation_noise,)), description)


def _for_search(
    split: Split,
    groups: list[str],
    fold: Fold,
    info: DataInfo,
    settings: Settings,
    card: ProtocolCard,
) -> Split:
    assert split.validation is not None
    plain = _plain(split.validation, settings)
    shifted = replace(plain, distortion=plain.distortion._replace(shift=True), description=SHIFTED)
    if split.validation is split.train:
        plain = shifted
    if not groups:
        return replace(split, validation_suites=(plain,))
    train, suites = split.train, {HELD_OUT: plain, CONDITIONS: replace(shifted, group=CONDITIONS)}
    if card.unit != "seed" and np.isin(split.validation.recordings, train.recordings).any():
        # The test is on unseen bearings or recordings, and none could be spared for validation.
        suites[HELD_OUT] = shifted
    # A few labelled windows cannot spare a whole condition.
    may_spare = CONDITIONS in groups and settings.tune_for == "ranking" and not settings.shots
    spare = _spare_condition(split, info) if may_spare else None
    if spare is not None:
        train = train.take(_conditions(train, info) != spare)
        at_spare = _conditions(split.validation, info) == spare
        suites[HELD_OUT] = replace(plain, windows=split.validation.take(~at_spare))
        description = f"{info.condition_word} {spare}, which the search does not train on"
        windows = split.validation.take(at_spare)
        suites[CONDITIONS] = ValidationSuite(CONDITIONS, windows, plain.distortion, description)
    # Test noise is added to the protocol's own test windows, and so it is here.
    headline = next(suite.group for suite, _ in fold.finals[0].tests if suite.headline)
    base = suites.get(headline, plain)
    suites[NOISE] = ValidationSuite(
        NOISE,
        base.windows,
        base.distortion._replace(snr=tuple(settings.noise)),
        "validation windows with white noise at the ratios of the tests, in turn",
    )
    return replace(split, train=train, validation_suites=tuple(suites[g] for g in groups))


def _conditions(windows: Windows, info: DataInfo) -> np.ndarray:
    names = np.array([recording.condition or "" for recording in info.recordings])
    return names[windows.recordings[:, 0]]


def _spare_condition(split: Split, info: DataInfo) -> str | None:
    """The last training condition that has every class, if the others have them all too."""
    assert split.validation is not None
    conditions = _conditions(split.train, info)
    validated = set(_conditions(split.validation, info).tolist())

    def classes(rows: np.ndarray) -> int:
        return len(np.unique(split.train.target[rows], axis=0))

    everything = len(np.unique(split.train.target, axis=0))
    for condition in reversed(dict.fromkeys(conditions.tolist())):
        at = conditions == condition
        if (
            condition in validated
            and len(validated) > 1
            and classes(at) == classes(~at) == everything
        ):
            return str(condition)
    return None
