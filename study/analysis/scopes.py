"""What a score can cover: one suite, a group of suites, the protocol's own test, or overall."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Literal

from study.analysis.columns import FIXED_COLUMNS
from study.core.split import HELD_OUT, Group, Suite
from study.store.tasks import StoredTask


@dataclass(frozen=True)
class Scope:
    """The tests that one score is taken on."""

    kind: Literal["overall", "headline", "group", "suite", "pair"]
    """A pair is a suite under the models of one training condition only."""
    name: str
    """Its name in the column `suite` of `scores.csv`."""
    title: str
    column: str | None
    """The leaderboard's column of its ranking metric. The page selects a scope by this name."""
    group: str | None = None
    snr: float | None = None


OVERALL = Scope("overall", "overall", "Overall", "overall")


class Scopes:
    """The scopes of one task, made from the suites that its finals stored."""

    def __init__(
        self, task: StoredTask, suites: Iterable[Suite], metric: str, rank_by: Sequence[str]
    ) -> None:
        self._condition_word = task.data.condition_word
        self.headline = Scope("headline", "protocol", task.protocol.title, metric)
        """The protocol's own test."""
        self.all = [OVERALL, self.headline]
        """In the order in which they are shown."""
        self._made: dict[tuple[str, str], Scope] = {}
        distinct = list(dict.fromkeys(suites))
        self.groups = {
            group.name: self._added(Scope("group", group.column, group.title, group.column))
            for group in _groups(task, distinct)
        }
        self._of_suite = {suite: self._covering(suite) for suite in distinct}
        self.all.sort(key=self._place)
        own_groups = {suite.group for suite in distinct if suite.headline}
        self.headline_groups = [scope for name, scope in self.groups.items() if name in own_groups]
        """The groups that have suites of the protocol's own test."""
        self.ranking = self._ranking(own_groups, rank_by)
        """The scopes whose mean is the overall score."""

    def of(self, suite: Suite) -> list[Scope]:
        """The scopes that a suite counts toward, apart from the overall score."""
        return self._of_suite[suite]

    def _covering(self, suite: Suite) -> list[Scope]:
        own = Scope("suite", suite.name, suite.title, suite.column, suite.group, suite.snr)
        found = [self._added(own)]
        if suite.headline:
            found.append(self.headline)
        if suite.group in self.groups:
            found.append(self.groups[suite.group])
        if suite.trained_on is not None and suite.condition is not None:
            trained, tested = suite.trained_on, suite.condition
            pair = Scope(
                kind="pair",
                name=f"{suite.group} {trained} to {tested}",
                title=f"{self._condition_word.capitalize()} {trained} → {tested}",
                column=f"{suite.group}_{trained}_to_{tested}",
                group=suite.group,
            )
            found.append(self._added(pair))
        return found

    def _added(self, scope: Scope) -> Scope:
        """The scope, made once. A name or a column that is taken gets its kind as a prefix."""
        key = scope.kind, scope.name
        if key not in self._made:
            if any(scope.name == other.name for other in self.all):
                scope = replace(scope, name=f"{scope.kind}_{scope.name}")
            if scope.column and scope.column in (*FIXED_COLUMNS, *(s.column for s in self.all)):
                scope = replace(scope, column=f"{scope.kind}_{scope.column}")
            self._made[key] = scope
            self.all.append(scope)
        return self._made[key]

    def _place(self, scope: Scope) -> tuple[int, bool, float, int, str]:
        """The summaries stay first. Sorting by length puts condition 9 before condition 10."""
        if scope.group is None:
            return -1, False, 0, 0, ""
        group = [HELD_OUT, *self.groups].index(scope.group)
        return group, scope.kind == "pair", scope.snr or 0, len(scope.name), scope.name

    def _ranking(self, own_groups: set[str], rank_by: Sequence[str]) -> list[Scope]:
        chosen = dict(self.groups)
        # A protocol's own test may consist of groups that rank already. It must not count twice.
        if HELD_OUT in own_groups or not own_groups <= set(rank_by):
            chosen[HELD_OUT] = self.headline
        return [chosen[name] for name in rank_by if name in chosen] or [self.headline]


def _groups(task: StoredTask, suites: Sequence[Suite]) -> list[Group]:
    """The groups that have been tested, in the task's order."""
    described = {group.name: group for group in task.groups}
    tested = dict.fromkeys(suite.group for suite in suites if suite.group != HELD_OUT)
    return [
        described.get(name) or Group(name=name, title=name.capitalize(), column=name)
        for name in described | tested
        if name in tested
    ]
