"""Seeded families of mixed-integer programs that no champion has met, as LP files. Each minimises, and is feasible."""

import random
from collections.abc import Callable, Iterable

Terms = Iterable[tuple[float, str]]


def lp_text(cost: Terms, rows: list[tuple[Terms, str, float]], binary: Iterable[str], whole: Iterable[str] = ()) -> str:
    """Variables that are neither binary nor whole are continuous, and none is negative."""

    def total(terms: Terms) -> str:
        return "\n ".join(f"{factor:+} {name}" for factor, name in terms)

    lines = ["Minimize", f" cost: {total(cost)}", "Subject To"]
    lines += [f" r{number}: {total(terms)} {sense} {side}" for number, (terms, sense, side) in enumerate(rows)]
    for title, names in (("Binary", [*binary]), ("General", [*whole])):
        lines += [title, *names] if names else []
    return "\n".join([*lines, "End", ""])


def network_design(rng: random.Random) -> str:
    """Route many commodities, and buy whole modules of capacity on each arc: 5,100 columns, with general integers."""
    nodes, goods = range(25), range(50)
    arcs = {(a, (a + 1) % len(nodes)) for a in nodes}
    while len(arcs) < 100:
        arcs.add(tuple(rng.sample(nodes, 2)))
    flows = {(k, a, b): f"f{k}_{a}_{b}" for k in goods for a, b in sorted(arcs)}
    lengths, rows = {arc: rng.randint(10, 99) for arc in sorted(arcs)}, []
    for k in goods:
        (source, sink), amount = rng.sample(nodes, 2), rng.randint(5, 25)
        for node in nodes:
            balance = [(1 if a == node else -1, flows[k, a, b]) for a, b in lengths if node in (a, b)]
            rows.append((balance, "=", {source: amount, sink: -amount}.get(node, 0)))
    rows += [([*((1, flows[k, a, b]) for k in goods), (-80, f"y{a}_{b}")], "<=", 0) for a, b in lengths]
    modules = [(150 * length, f"y{a}_{b}") for (a, b), length in lengths.items()]
    cost = [*modules, *((lengths[a, b], name) for (_, a, b), name in flows.items())]
    return lp_text(cost, rows, [], [name for _, name in modules])


def scheduling(rng: random.Random) -> str:
    """Start each job once, after its predecessor and within three resources, for the least tardiness: all binary."""
    jobs, resources = range(35), range(3)
    lengths = [rng.randint(1, 5) for _ in jobs]
    periods = range(sum(lengths))
    starts = [(j, t) for j in jobs for t in periods if t + lengths[j] <= len(periods)]
    rows = [([(1, f"x{j}_{t}") for job, t in starts if job == j], "=", 1) for j in jobs]
    for j in jobs[5:]:
        before = rng.randrange(j)
        order = [(t + 1 if job == j else -t - 1, f"x{job}_{t}") for job, t in starts if job in (j, before)]
        rows.append((order, ">=", lengths[before]))
    for _ in resources:
        needs = [rng.randint(1, 8) for _ in jobs]
        for now in periods:
            rows.append(([(needs[j], f"x{j}_{t}") for j, t in starts if t <= now < t + lengths[j]], "<=", 12))
    due, weights = [rng.randint(3, 30) for _ in jobs], [rng.randint(1, 9) for _ in jobs]
    cost = [(weights[j] * max(t + lengths[j] - due[j], 0), f"x{j}_{t}") for j, t in starts]
    return lp_text(cost, rows, [name for _, name in cost])


def set_cover(rng: random.Random) -> str:
    """Cover 1,500 rows with the cheapest of 2,000 sets."""
    names = [f"s{number}" for number in range(2000)]
    rows = [([(1, name) for name in rng.sample(names, 40)], ">=", 1) for _ in range(1500)]
    return lp_text([(rng.randint(1, 20), name) for name in names], rows, names)


def lot_sizing(rng: random.Random) -> str:
    """Make 30 items on one machine over 20 periods, with set-up costs and times: big-M rows."""
    items, periods, rows, cost = range(30), range(20), [], []
    demands = [[rng.randint(20, 120) for _ in periods] for _ in items]
    set_ups = [rng.randint(10, 40) for _ in items]
    for i in items:
        price = rng.randint(200, 1000)
        for t in periods:
            stock = [(1, f"s{i}_{t - 1}")] if t else []
            rows.append(([*stock, (1, f"x{i}_{t}"), (-1, f"s{i}_{t}")], "=", demands[i][t]))
            rows.append(([(1, f"x{i}_{t}"), (-sum(demands[i][t:]), f"y{i}_{t}")], "<=", 0))
            cost += [(price, f"y{i}_{t}"), (2, f"s{i}_{t}")]
    for t in periods:
        work = [term for i in items for term in ((1, f"x{i}_{t}"), (set_ups[i], f"y{i}_{t}"))]
        rows.append(([*work, (-1, f"over{t}")], "<=", 2500))
        cost.append((30, f"over{t}"))
    return lp_text(cost, rows, [f"y{i}_{t}" for i in items for t in periods])


FAMILIES: dict[str, Callable[[random.Random], str]] = {
    family.__name__: family for family in (network_design, scheduling, set_cover, lot_sizing)
}
