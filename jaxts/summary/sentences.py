"""A cluster's traits in one plain sentence."""

from collections import Counter

import numpy as np

from jaxts.summary.course import CLOSE, Course, Turn
from jaxts.summary.curves import LEAST_STEPS, Curves
from jaxts.summary.tendency import Tendency
from jaxts.summary.timeline import CYCLES, Timeline
from jaxts.summary.traits import Contrast, Traits

# Members that correlate less than this may be noise.
FAINT = 0.2
MOST_LEVELS = 3
# Roughness from which a series looks like white noise.
NOISY = 0.85


def sentences(
    traits: dict[int, Traits], curves: Curves, tendency: Tendency = Tendency.STRUCTURE
) -> dict[int, str]:
    """What sets each cluster apart. Where there are no clear groups, each begins by saying so."""
    caveat = [] if tendency is Tendency.STRUCTURE else [f"no clear groups ({tendency.value})"]
    trends = Counter(own.courses[0].direction for own in traits.values())
    found = {}
    for label, own in traits.items():
        if tendency is Tendency.NOISE and len(traits) > 1:
            clauses = []
        elif curves.are_points:
            clauses = _levels(own, _features(curves)) or ["has no one feature that sets it apart"]
        else:
            clauses = _about_series(own, curves, is_rivalled=trends[own.courses[0].direction] > 1)
        text = "; ".join(caveat + clauses)
        found[label] = f"{text[0].upper()}{text[1:]}."
    return found


def channel_names(traits: Traits, curves: Curves) -> list[str]:
    """The channels, or a point's features, that differ most from the rest."""
    names = _features(curves) if curves.are_points else curves.channels
    return [names[at] for at in traits.channels]


def _features(curves: Curves) -> list[str]:
    return list(curves.timeline.names) or [f"feature {at}" for at in range(curves.alignment.length)]


def _about_series(traits: Traits, curves: Curves, is_rivalled: bool) -> list[str]:
    """`is_rivalled` says that another cluster goes the same way, so that timing must tell."""
    course, timeline, several = traits.courses[0], curves.timeline, len(curves.channels) > 1
    clauses = [_course(each, timeline, is_rivalled) for each in traits.courses]
    zeros, roughness = traits.zeros, traits.roughness
    is_shapeless = course.correlation < FAINT and not (course.is_shared or course.period)
    if is_constant := roughness.own == 0:
        clauses[0] = "stays constant"
    elif is_shapeless and roughness.own > NOISY and len(timeline.times) >= LEAST_STEPS:
        clauses[0] = "looks like noise, with no shared trend, peak or cycle"
    if several:
        names = channel_names(traits, curves)
        if len(clauses) == 2 and clauses[0] == clauses[1]:
            names, clauses = [" and ".join(names[:2])], clauses[:1]
        clauses = [f"in {name}, {text}" for name, text in zip(names, clauses, strict=False)]
    names_a_time = (
        course.turns or course.change or course.period or (is_rivalled and course.direction)
    )
    if traits.stretch and course.is_shared and not names_a_time:
        clauses.insert(1, f"differs most from the rest {_during(timeline, *traits.stretch)}")
    if not is_constant and zeros.own >= (0.2 if zeros.stands_out else 0.5):
        clauses.append(f"is zero {min(zeros.own, 0.99):.0%} of the time")
    # The means of centred series differ only by rounding, and those of noise by chance.
    level = traits.levels[0]
    if several or abs(level.own - level.rest) > traits.spread.own / 4:
        clauses += _levels(traits, curves.channels if several else ["level"])
    if not curves.standardize and _ratio_stands_out(traits.spread):
        clauses.append(f"varies {'more' if traits.spread.delta > 0 else 'less'} than the rest")
    if not course.period and not is_constant and _ratio_stands_out(roughness):
        clauses.append(f"is {'rougher' if roughness.delta > 0 else 'smoother'} than the rest")
    return clauses


def _course(course: Course, timeline: Timeline, is_rivalled: bool) -> str:
    if course.period is not None:
        return _cycle(course, course.period, timeline)
    if course.turns:
        text = _turns(course.turns, timeline)
        if course.direction:
            text = f"{course.direction} overall, but {text}"
        elif course.ending and not timeline.cycle:
            text += f", and ends {course.ending} than it starts"
    elif course.direction:
        text = course.direction
        text += f", mostly {_during(timeline, *course.change)}" if course.change else " throughout"
        is_slow = not course.change or np.ptp(course.change) > len(timeline.times) / 4
        if is_rivalled and is_slow and course.halfway is not None:
            text += f", half of it by {timeline.name(course.halfway)}"
    elif course.is_shared:
        return f"moves in step (correlation {course.correlation:.2f}), with no trend or cycle"
    else:
        return "has no shared trend, peak or cycle"
    return text if course.correlation >= CLOSE else f"on average {text}"


def _turns(turns: tuple[Turn, ...], timeline: Timeline) -> str:
    """A trough between two peaks goes without saying."""
    last = len(turns) - 1
    named = [turn for at, turn in enumerate(turns) if turn.is_peak or at in (0, last)]
    if len(named) > 1 and all(turn.is_peak and not turn.is_flat for turn in named):
        return f"peaks around {_listed([timeline.name(turn.step) for turn in named])}"
    return ", then ".join(
        f"is {'high' if turn.is_peak else 'low'} {_during(timeline, turn.first, turn.last)}"
        if turn.is_flat
        else f"{'peaks' if turn.is_peak else 'dips'} around {timeline.name(turn.step)}"
        for turn in named
    )


def _cycle(course: Course, period: float, timeline: Timeline) -> str:
    count, unit = timeline.duration(period)
    length = f"{count:.2g}" if count < 10 else f"{count:,.0f}"
    length += "% of its length" if unit == "%" else f" {unit}s"
    text = f"repeats every {unit}" if count == 1 else f"repeats about every {length}"
    if course.turns:
        peak = course.turns[0]
        steps = [peak.first, peak.last] if peak.is_flat else [peak.step]
        if count == 1 and unit in CYCLES and timeline.unit == "date":
            names, which = [timeline.phase(step, unit) for step in steps], "its"
        else:
            names, which = [timeline.name(step) for step in steps], "a"
        when = f"from {names[0]} to {names[1]}" if peak.is_flat else f"around {names[0]}"
        text += f", with {which} high {when}"
    return f"{course.direction} and {text}" if course.direction else text


def _during(timeline: Timeline, first: int, last: int) -> str:
    start, end = timeline.name(first), timeline.name(last)
    if start == end:
        return f"around {start}"
    return f"from {start.removesuffix(' of the way')} to {end}"


def _levels(traits: Traits, names: list[str]) -> list[str]:
    parts = [
        f"{'higher' if level.delta > 0 else 'lower'} {names[at]} ({_against(level)})"
        for at, level in zip(traits.channels, traits.levels, strict=True)
        if level.stands_out
    ][:MOST_LEVELS]
    return [f"has {'a ' * (names == ['level'])}{_listed(parts)}"] if parts else []


def _listed(parts: list[str]) -> str:
    return " and ".join(filter(None, [", ".join(parts[:-1]), parts[-1]]))


def _against(level: Contrast) -> str:
    """Both medians, with enough digits to tell them apart."""
    size, gap = max(abs(level.own), abs(level.rest)), abs(level.own - level.rest)
    digits = max(3, 2 + int(np.log10(size / gap))) if gap else 3
    own, rest = (f"{float(f'{value:.{digits}g}'):,.15g}" for value in level[:2])
    return f"{own} against {rest}"


def _ratio_stands_out(measure: Contrast) -> bool:
    return measure.stands_out and max(measure[:2]) > 1.5 * min(measure[:2])
