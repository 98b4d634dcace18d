"""Decides what a recipe makes of a checkpoint, forwards or in reverse."""

import contextlib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from reaxis._elements import Element
from reaxis.files._errors import Unfit, about, quote, some_of
from reaxis.files._formats.type_names import python_type
from reaxis.files._input.source import Source
from reaxis.files._recipes import geometry, resharding
from reaxis.files._recipes.matching import NO_RULE, Group, Matcher
from reaxis.files._recipes.port_records import Port, PortRecords
from reaxis.files._recipes.rule import Recipe, Rule
from reaxis.files._rules.quantized import scaled_weights
from reaxis.files._rules.scales import check_scales
from reaxis.files._rules.tasks import (
    NOT_SELECTED,
    Decision,
    Input,
    Replicas,
    Task,
    Transfer,
    check_all_is_read,
    copy_task,
    inputs_by_name,
)
from reaxis.files._tensors.stored import Tensor


@contextlib.contextmanager
def _about(rule: Rule, tensor: Tensor) -> Iterator[None]:
    with about(f"{rule}: tensor {quote(tensor.name)}"):
        try:
            yield
        except Unfit as reason:
            raise ValueError(reason.detail) from reason


def _task(rule: Rule, inputs: Sequence[Input], names: list[str], made: geometry.Geometry) -> Task:
    results = [t.renamed(names[i % len(names)]) for i, t in enumerate(made.results)]
    return Task(inputs, results, made.transfers, len(results) // len(names), rule=rule.number)


def _renamed(group: Group, first: Input, name: str, ranks: int) -> Task:
    task = copy_task(first, name, ranks)
    task.left_alone = None if group.rule else NOT_SELECTED
    task.rule = group.rule.number if group.rule else None
    return task


def _copied(task: Task, names: list[str]) -> Task:
    """Return a task that writes its one result under each name."""
    results = [result.renamed(name) for result in task.results for name in names]
    transfers = [
        Transfer(input, result * len(names) + i, job, is_repeat or i > 0)
        for input, result, job, is_repeat in task.transfers
        for i in range(len(names))
    ]
    return replace(task, results=results, transfers=transfers)


def _is_dropped(rule: Rule | None, recipe: Recipe) -> bool:
    return recipe.others == "drop" if rule is None else rule.drop


def _check_unread_is_dropped(recipe: Recipe, source: Source, *, reverse: bool) -> None:
    matcher = Matcher(recipe, reverse=reverse)

    def is_dropped(name: str) -> bool:
        number = matcher.origin(name)[0]
        return _is_dropped(recipe.rules[number - 1] if number else None, recipe)

    way = 'set others = "drop"' if reverse else "give them a rule with drop = true"
    check_all_is_read(source.files, is_dropped, way)


def _check_names_differ(tasks: list[Task]) -> None:
    makers: dict[str, Task] = {}

    def origin(task: Task) -> str:
        by = "no rule" if task.rule is None else f"rule {task.rule}"
        return f"{quote(task.inputs[0].tensor.name)} (by {by})"

    for task in tasks:
        for result in task.results[: len(task.results) // task.ranks]:
            if result.name in makers:
                raise ValueError(
                    f"both {origin(makers[result.name])} and {origin(task)} "
                    f"would become {quote(result.name)}"
                )
            makers[result.name] = task


def _port(
    recipe: Recipe, ranks: int, inputs: Mapping[str, Input], history: PortRecords, config: Path
) -> Decision:
    decision = Decision([])
    back, port = Matcher(recipe, reverse=True), Port(ranks)
    scaled = {
        each.tensor.name for w, scales in scaled_weights(inputs.values()) for each in (w, *scales)
    }
    known: dict[object, geometry.Geometry] = {}
    for group in Matcher(recipe, reverse=False).groups(inputs, None):
        rule, taken = group.rule, [inputs[name] for _, name in sorted(group.names.items())]
        first = taken[0].tensor
        if _is_dropped(rule, recipe):
            decision.dropped.append(first)
            continue
        names = [first.name] if rule is None else rule.target.names(group.values)
        if rule is None or rule.only_renames(ranks):
            task = _renamed(group, taken[0], names[0], ranks)
        else:
            has_scales = first.name in scaled
            key = (rule, has_scales, *(each.tensor.form for each in taken))
            if key not in known:
                with _about(rule, first):
                    tensors = [each.tensor for each in taken]
                    known[key] = geometry.forward(rule, tensors, ranks, has_scales=has_scales)
            task = _task(rule, taken, names[: rule.made.slots], known[key])
            if rule.cast not in (None, first.type):
                port.dtypes[names[0]] = first.type.name
            if shapes := known[key].hidden_shapes:
                port.shapes[names[0]] = shapes
        decision.tasks.append(_copied(task, names) if rule and rule.copy else task)
        for slot, name in enumerate(names):
            origin = NO_RULE if rule is None else (rule.number, slot, group.values)
            if back.origin(name) != origin or back.left_out(name, rule):
                port.origins[name] = origin
    _check_names_differ(decision.tasks)
    if recipe.check_scales and scaled:
        check_scales(inputs.values(), decision, config)
    if ranks > 1 and all(rule.shard is None for rule in recipe.rules):
        decision.notes.append("no rule has shard, so every rank gets every tensor whole")
    history.push(recipe, port)
    decision.metadata = history.metadata()
    return decision


def _inputs_of_ranks(recipe: Recipe, source: Source) -> list[dict[str, Input]]:
    ranks = [inputs_by_name(rank.files) for rank in source.ranks or [source]]
    matcher = Matcher(recipe, reverse=True)
    for number, rank in enumerate(ranks):
        for name in sorted(rank.keys() ^ ranks[0].keys()):
            if recipe.others != "drop" or matcher.origin(name) != NO_RULE:
                raise ValueError(f"only one of rank-0 and rank-{number} has {quote(name)}")
    return ranks


def _original_names(group: Group, first: Tensor) -> list[str]:
    if group.rule is None:
        return [first.name]
    if unknown := set(group.rule.source.templates[0].placeholders) - {
        *group.values,
        *group.rule.source.axes,
    }:
        raise ValueError(
            f"{group.rule}: tensor {quote(first.name)}: neither its name nor its file tells "
            f"what {{{min(unknown)}}} stood for"
        )
    return group.rule.source.names(group.values)


def _losses(recipe: Recipe, casts: dict[str, list[str]]) -> Iterator[str]:
    for what, names in casts.items():
        yield f"{what}: {some_of(names)}"
    for rule in recipe.rules:
        if rule.drop:
            yield f"{rule} drops its tensors, so any that there were cannot be restored"
    if recipe.others == "drop":
        yield 'others is "drop", so any tensors that no rule matched cannot be restored'


def _holds_all(wide: Element, narrow: Element) -> bool:
    """Return whether a cast is sure to lose nothing: to a wider type of its kind."""
    is_alike = wide.kind == narrow.kind or (wide.kind, narrow.kind) == ("int", "uint")
    return is_alike and wide.bits > narrow.bits


def _original_type(rule: Rule, first: Tensor, port: Port | None) -> tuple[Element, str | None]:
    """Return the type to restore, and what to say of the cast."""
    cast = f"rule {rule.number} casts to {first.type}"
    if port is None or first.name not in port.dtypes:
        is_unknown = rule.cast is not None and port is None
        unknown = f"{cast}, and no file records another type, so that one stays"
        return first.type, unknown if is_unknown else None
    original = python_type(port.dtypes[first.name], "type")
    if _holds_all(first.type, original):
        return original, None
    return original, f"{cast}; they are {original} again, but what the cast lost stays lost"


def _equal(first: Input, other: Input, reason: str) -> Replicas:
    return Replicas(first, other, reason, first.tensor.nbytes)


def _replicas(
    rule: Rule | None, given: list[str], ranks: list[dict[str, Input]]
) -> Iterator[Replicas]:
    """Yield the whole tensors that a group holds several times."""
    cuts = 1 if rule is None or rule.shard is None else len(ranks)
    for rank in ranks[cuts:]:
        for name in given:
            yield _equal(ranks[0][name], rank[name], "its rule has no shard to join them along")
    if rule is not None and rule.copy:
        for rank in ranks[:cuts]:
            for name in given[1:]:
                yield _equal(rank[given[0]], rank[name], f"{rule} has them for copies")


def _restore(recipe: Recipe, source: Source, recorded: Port | None) -> Decision:
    _check_unread_is_dropped(recipe, source, reverse=True)
    ranks = _inputs_of_ranks(recipe, source)
    port = recorded or Port(len(ranks))
    if port.shards != len(ranks):
        raise ValueError(f"it was cut into {port.shards} shards, but {len(ranks)} are given")
    decision = Decision([])
    known: dict[object, geometry.Geometry] = {}
    casts: dict[str, list[str]] = {}
    for group in Matcher(recipe, reverse=True).groups(ranks[0], port.origins if recorded else None):
        rule, given = group.rule, [name for _, name in sorted(group.names.items())]
        first = ranks[0][given[0]].tensor
        if _is_dropped(rule, recipe):
            decision.dropped.append(first)
            continue
        decision.replicas += _replicas(rule, given, ranks)
        names = _original_names(group, first)
        if rule is None or rule.only_renames(len(ranks)):
            decision.tasks.append(_renamed(group, ranks[0][given[0]], names[0], 1))
            continue
        holders = ranks[:1] if rule.shard is None else ranks
        taken = [rank[name] for rank in holders for name in given[: rule.made.slots]]
        type, loss = _original_type(rule, first, recorded)
        if loss is not None:
            casts.setdefault(loss, []).extend(map(quote, names))
        if rule.pad is not None and recorded is None:
            trimmed = f"rule {rule.number} pads, so whatever its padding held is left out"
            casts.setdefault(trimmed, []).extend(map(quote, names))
        shapes = port.shapes.get(first.name)
        key = (rule, type, *(shapes or ()), *(each.tensor.form for each in taken))
        if key not in known:
            with _about(rule, first):
                tensors = [each.tensor for each in taken]
                known[key] = geometry.backward(rule, tensors, len(ranks), type, shapes)
        decision.tasks.append(_task(rule, taken, names, known[key]))
        decision.replicas += (
            Replicas(taken[a], taken[b], f"{rule} has a part of them for replicas", nbytes, jobs)
            for (a, b), jobs, nbytes in known[key].shared
        )
    _check_names_differ(decision.tasks)
    decision.notes += _losses(recipe, casts)
    return decision


def _without_dropped(recipe: Recipe) -> Recipe:
    """Return the recipe for tensors among which those that it drops may be lacking."""
    rules = [replace(rule, optional=True) if rule.drop else rule for rule in recipe.rules]
    return replace(recipe, rules=rules)


def forward(recipe: Recipe, shards: int | None, config: Path, source: Source) -> Decision:
    """Return the tasks to a checkpoint for each of ``shards`` ranks."""
    _check_unread_is_dropped(recipe, source, reverse=False)
    if any(file.contents.unread for file in source.files):
        recipe = _without_dropped(recipe)
    return _port(
        recipe, shards or 1, inputs_by_name(source.files), PortRecords(source.files), config
    )


def backward(recipe: Recipe, config: Path, source: Source) -> Decision:
    """Return the tasks to the checkpoint that `forward` was given."""
    history = PortRecords(source.files)
    recorded = history.pop(recipe)
    decision = _restore(recipe, source, recorded)
    decision.metadata = history.metadata()
    # A port that was recorded is undone, whatever it did. Any other must be one that could be made.
    if recorded is None and recipe.check_scales:
        whole = resharding.restored(decision)
        if any(scaled_weights(whole.values())):
            _port(_without_dropped(recipe), len(source.ranks) or 1, whole, PortRecords(()), config)
    return decision


def reshard(recipe: Recipe, shards: int, config: Path, source: Source) -> Decision:
    """Return the tasks from the ranks that `forward` made to another number of them."""
    history = PortRecords(source.files)
    back = _restore(recipe, source, history.pop(recipe))
    onward = _port(_without_dropped(recipe), shards, resharding.restored(back), history, config)
    return resharding.composed(back, onward)
