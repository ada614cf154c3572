"""Clarke-Wright savings, then ruin and recreate under simulated annealing."""

import math
import random
import time

import numpy as np

SHAPE = 1.0  # not for the tuner: its effect differs by instance, so a value that wins on dev often loses on others
MIN_REMOVED = 5  # tune: 2..15
MAX_REMOVED = 30  # tune: 8..60
RANDOM_RUIN = 0.3  # tune: 0.0..0.6
INSERT_ORDER = "random"  # tune: random|demand|far
START_HEAT = 0.001  # tune: 0.00005..0.05 log
COOLING = 0.01  # tune: 0.001..0.5 log
NEIGHBOURS = 60


def distances(coords, matrix):
    """The distance matrix, by rows, and the customers nearest to each node."""
    rows, nearest = [], []
    count = min(NEIGHBOURS, len(coords) - 1)
    rounded = (np.floor(np.sqrt(((coords - point) ** 2).sum(axis=1)) + 0.5).astype(np.int64) for point in coords)
    for row in rounded if matrix is None else matrix:
        close = np.argpartition(row[1:], count - 1)[:count] + 1
        nearest.append(close[np.argsort(row[close], kind="stable")].tolist())
        rows.append(row.tolist() if len(coords) <= 1500 else memoryview(row))  # lists are faster but larger
    return rows, nearest


def sweep(coords, demands, capacity):
    """Fill one vehicle after another, going round the depot."""
    x, y = (coords[1:] - coords[0]).T
    routes, room = [], -1
    for customer in (np.argsort(np.arctan2(y, x)) + 1).tolist():
        if demands[customer] > room:
            routes.append([])
            room = capacity
        routes[-1].append(customer)
        room -= demands[customer]
    return routes


def savings(dist, nearest, demands, capacity, one_way):
    """Join routes end to end, greatest saving first. SHAPE weighs the joining edge."""
    customers = range(1, len(demands))
    route_of = {c: [c] for c in customers}
    load_of = {c: demands[c] for c in customers}  # kept up to date at the ends of each route
    edges = {(a, b) if one_way or a < b else (b, a) for a in customers for b in nearest[a] if a != b}
    for loss, a, b in sorted((SHAPE * dist[a][b] - dist[a][0] - dist[0][b], a, b) for a, b in edges):
        first, second = route_of[a], route_of[b]
        if loss >= 0:
            break
        if first is second or a not in (first[0], first[-1]) or b not in (second[0], second[-1]):
            continue
        if one_way and (a, b) != (first[-1], second[0]):  # a route that is turned round has another length
            continue
        load = load_of[a] + load_of[b]
        if load <= capacity:
            if first[-1] != a:
                first.reverse()
            first += second if second[0] == b else second[::-1]
            route_of.update(dict.fromkeys(second, first))
            load_of[first[0]] = load_of[first[-1]] = load
    return [route for c, route in route_of.items() if route[0] == c]


def length(routes, dist):
    return sum(dist[a][b] for route in routes for a, b in zip([0, *route], [*route, 0], strict=True))


def ruin(nearest, rng):
    """The customers to take out: either anywhere, or around one of them."""
    customers = range(1, len(nearest))
    count = min(rng.randint(min(MIN_REMOVED, MAX_REMOVED), MAX_REMOVED), len(customers))
    if rng.random() < RANDOM_RUIN:
        return rng.sample(customers, count)
    return nearest[rng.choice(customers)][:count]


def recreate(routes, removed, dist, into, demands, capacity, rng):
    """New routes, with each removed customer put back where it adds the least distance."""
    gone = set(removed)
    routes = [kept for route in routes if (kept := [c for c in route if c not in gone])]
    loads = [sum(demands[c] for c in route) for route in routes]
    rng.shuffle(removed)
    if INSERT_ORDER == "demand":
        removed.sort(key=lambda c: -demands[c])
    elif INSERT_ORDER == "far":
        removed.sort(key=lambda c: -dist[0][c])
    for customer in removed:
        row, column, room = dist[customer], into[customer], capacity - demands[customer]
        least, where, place = column[0] + row[0], len(routes), 0
        for index, route in enumerate(routes):
            if loads[index] <= room:
                before = 0
                for position, after in enumerate([*route, 0]):
                    added = column[before] + row[after] - dist[before][after]
                    if added < least:
                        least, where, place = added, index, position
                    before = after
        if where == len(routes):
            routes.append([])
            loads.append(0)
        routes[where].insert(place, customer)
        loads[where] += demands[customer]
    return routes


def solve(instance, seed, time_limit):
    begun = time.perf_counter()
    rng = random.Random(seed)
    demands, capacity = instance["demands"].tolist(), instance["capacity"]
    if len(demands) > 1500:  # the distances alone may take longer than the time limit
        yield sweep(instance["coords"], demands, capacity)
    matrix = instance.get("matrix")
    one_way = matrix is not None and (matrix != matrix.T).any()
    dist, nearest = distances(instance["coords"], matrix)
    into = [memoryview(column) for column in matrix.T] if one_way else dist  # into[b][a] is dist[a][b]
    routes = savings(dist, nearest, demands, capacity, one_way)
    best = cost = length(routes, dist)
    yield routes

    # At first, a step that adds START_HEAT of the total is taken about one time in three.
    heat = START_HEAT * cost
    while (progress := (time.perf_counter() - begun) / time_limit) < 1:
        changed = recreate(routes, ruin(nearest, rng), dist, into, demands, capacity, rng)
        new_cost = length(changed, dist)
        if new_cost < cost - heat * COOLING**progress * math.log(1 - rng.random()):
            routes, cost = changed, new_cost
            if cost < best:
                best = cost
                yield routes
