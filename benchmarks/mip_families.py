"""Seeded families of mixed-integer programs, as LP files. Each minimises, and is feasible."""

import itertools
import math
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


def scheduling(rng: random.Random, size: int = 35) -> str:
    """Start each job once, after its predecessor and within three resources, for the least tardiness: all binary."""
    jobs, resources = range(size), range(3)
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


def backbone(rng: random.Random, size: int = 26) -> str:
    """Buy links of three sizes so that all traffic fits. Flow is free, so the relaxation is weak: 5,000 columns."""
    nodes = range(size)
    places = [(rng.random(), rng.random()) for _ in nodes]
    lengths = {(a, b): math.dist(places[a], places[b]) for a, b in itertools.combinations(nodes, 2)}
    tree = [min(((a, b) for a in range(b)), key=lengths.__getitem__) for b in nodes[1:]]
    others = sorted(sorted(lengths.keys() - set(tree)), key=lambda link: lengths[link] * rng.uniform(1, 2))
    links = [*tree, *others[: int(2.6 * size)]]
    arcs, rows, cost = [*links, *((b, a) for a, b in links)], [], []
    for source in nodes:
        for node in (node for node in nodes if node != source):
            balance = [(1 if b == node else -1, f"f{source}_{a}_{b}") for a, b in arcs if node in (a, b)]
            rows.append((balance, "=", rng.randint(1, 12) if rng.random() < 0.4 else 0))
    for a, b in links:
        modules = [(capacity, price, f"y{capacity}_{a}_{b}") for capacity, price in ((30, 1), (120, 2.5), (480, 6))]
        cost += [(round(price * (20 + 300 * lengths[a, b])), name) for _, price, name in modules]
        bought = [(-capacity, name) for capacity, _, name in modules]
        rows += [([*((1, f"f{k}_{u}_{v}") for k in nodes), *bought], "<=", 0) for u, v in ((a, b), (b, a))]
    return lp_text(cost, rows, [], [name for _, name in cost])


def crew_pairing(rng: random.Random, size: int = 300) -> str:
    """Partition the flights into duties, out of 60 for each flight: 110,000 entries. A flight alone is dear."""
    onward = [[f + rng.randint(1, 40) for _ in range(8)] for f in range(size)]
    duties = {(f,): 3000 for f in range(size)}
    while len(duties) < 60 * size:
        duty = [rng.randrange(size)]
        for _ in range(rng.randint(2, 8)):
            duty.append(rng.choice(onward[duty[-1] % size]))
        duties[tuple(sorted({f % size for f in duty}))] = 600 + 5 * (duty[-1] - duty[0]) + rng.randint(0, 400)
    covers: list[list[tuple[float, str]]] = [[] for _ in range(size)]
    for number, flights in enumerate(duties):
        for f in flights:
            covers[f].append((1, f"d{number}"))
    cost = [(price, f"d{number}") for number, price in enumerate(duties.values())]
    return lp_text(cost, [(terms, "=", 1) for terms in covers], [name for _, name in cost])


def facility_location(rng: random.Random) -> str:
    """Open some of 50 plants of limited capacity, and serve each of 200 customers from a single one: all binary."""
    plants, customers = range(50), range(200)
    sites, homes = ([(rng.random(), rng.random()) for _ in group] for group in (plants, customers))
    demands, capacities = [rng.randint(5, 35) for _ in customers], [rng.randint(100, 380) for _ in plants]
    cost = [(round(rng.uniform(90, 120) * math.sqrt(capacities[p])), f"y{p}") for p in plants]
    cost += [(round(20 * demands[c] * math.dist(sites[p], homes[c])), f"x{p}_{c}") for p in plants for c in customers]
    rows: list[tuple[Terms, str, float]] = [([(1, f"x{p}_{c}") for p in plants], "=", 1) for c in customers]
    rows += [([*((demands[c], f"x{p}_{c}") for c in customers), (-capacities[p], f"y{p}")], "<=", 0) for p in plants]
    return lp_text(cost, rows, [name for _, name in cost])


def unit_commitment(rng: random.Random) -> str:
    """Run 80 generators for 48 hours, with start-up costs, ramps and least running times: 19,000 rows."""
    units, hours, rows, cost = range(80), range(48), [], []
    most = [rng.randint(50, 450) for _ in units]
    for u in units:
        least, ramp, stay = round(most[u] * rng.uniform(0.3, 0.6)), round(0.6 * most[u]), rng.randint(2, 8)
        rate, idle, start = rng.randint(15, 30), most[u] * rng.randint(3, 8), most[u] * rng.randint(10, 40)
        for t in hours:
            on, power = f"on{u}_{t}", f"p{u}_{t}"
            cost += [(rate, power), (idle, on), (start, f"up{u}_{t}")]
            rows += [([(1, power), (-most[u], on)], "<=", 0), ([(1, power), (-least, on)], ">=", 0)]
            if t:
                rows.append(([(1, f"up{u}_{t}"), (-1, on), (1, f"on{u}_{t - 1}")], ">=", 0))
                rows.append(([*((1, f"up{u}_{s}") for s in range(max(t - stay + 1, 1), t + 1)), (-1, on)], "<=", 0))
                rows.append(([(1, power), (-1, f"p{u}_{t - 1}")], "<=", ramp))
    for t in hours:
        load = round(sum(most) * (0.55 + 0.25 * math.sin(t * math.pi / 12) + rng.uniform(-0.04, 0.04)))
        rows.append(([(1, f"p{u}_{t}") for u in units], "=", load))
        rows.append(([(most[u], f"on{u}_{t}") for u in units], ">=", round(1.1 * load)))
    return lp_text(cost, rows, [f"on{u}_{t}" for u in units for t in hours])


def job_shop(rng: random.Random) -> str:
    """Order 15 jobs on each of 10 machines, for the earliest end: big-M disjunctions."""
    jobs, machines, rows, orders = range(15), range(10), [], []
    lengths = {(j, m): rng.randint(1, 99) for j in jobs for m in machines}
    horizon = sum(lengths.values())
    for j in jobs:
        route = rng.sample(machines, len(machines))
        for m, following in zip(route, [*(f"s{j}_{m}" for m in route[1:]), "makespan"], strict=True):
            rows.append(([(1, following), (-1, f"s{j}_{m}")], ">=", lengths[j, m]))
    for m, (j, k) in itertools.product(machines, itertools.combinations(jobs, 2)):
        orders.append(first := f"z{j}_{k}_{m}")
        rows.append(([(1, f"s{k}_{m}"), (-1, f"s{j}_{m}"), (-horizon, first)], ">=", lengths[j, m] - horizon))
        rows.append(([(1, f"s{j}_{m}"), (-1, f"s{k}_{m}"), (horizon, first)], ">=", lengths[k, m]))
    return lp_text([(1, "makespan")], rows, orders)


STUDIED = network_design, backbone, scheduling, crew_pairing, set_cover, lot_sizing
HELD_OUT = facility_location, unit_commitment, job_shop  # no study has used a model of these
FAMILIES: dict[str, Callable[[random.Random], str]] = {family.__name__: family for family in (*STUDIED, *HELD_OUT)}
