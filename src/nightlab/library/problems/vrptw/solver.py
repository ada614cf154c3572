"""Ruin and recreate under simulated annealing: strings of customers are taken out, and put back where they cost least.

A customer that fits nowhere waits in a pool. Until that is empty, the search seeks a pool of customers that have
seldom waited, or in a fleet that is nearly full, one with little demand. All places are priced at once, with NumPy.
"""

import math
import random
import time

import numpy as np

MEAN_REMOVED = 10  # tune: 4..30
LONGEST_STRING = 10  # tune: 3..30
START_HEAT = 0.3  # tune: 0.01..5 log
COOLING = 0.03  # tune: 0.001..0.5 log
NEIGHBOURS = 100
HAIR = 1 + 1e-13  # decimals may add up to a hair over what they are


class Plan:
    """Routes, and a table of the places where a customer could go: after each customer, and at each route's start."""

    def __init__(self, instance):
        self.matrix, self.capacity = instance["matrix"], instance["capacity"]
        self.into = np.ascontiguousarray(self.matrix.T)
        self.demands, self.service = instance["demands"].tolist(), instance["service"].tolist()
        self.opens, self.closes = (instance["windows"] * [1, HAIR]).T.tolist()
        self.longest = instance["max_length"] * HAIR, instance["max_length_with_service"] * HAIR
        self.count, vehicles = len(self.demands), instance["vehicles"]
        self.routes, self.lengths, self.broken = [[]] * vehicles, [0.0] * vehicles, set()
        self.route_of = np.full(self.count + vehicles, -1)
        self.before = np.append(np.arange(self.count), np.zeros(vehicles, int))
        self.after = np.zeros_like(self.before)
        # For each place: its edge, when the vehicle leaves, when it must arrive, and what is left of each limit.
        self.table = np.full((6, len(self.before)), -1.0)
        for route in range(vehicles):
            self.set_route(route, [])

    def set_route(self, route, stops):
        edges = self.matrix[[0, *stops], [*stops, 0]].tolist()
        leaves, latest = [self.opens[0]], [self.closes[0]]
        for stop, edge in zip(stops, edges, strict=False):
            leaves.append(max(leaves[-1] + edge, self.opens[stop]) + self.service[stop])
        for stop, edge in zip(reversed(stops), reversed(edges), strict=False):
            latest.append(min(latest[-1] - edge - self.service[stop], self.closes[stop]))
        latest.reverse()
        length, places = sum(edges), np.array([self.count + route, *stops])
        room = self.capacity - sum(self.demands[stop] for stop in stops)
        spare = self.longest[0] - length, self.longest[1] - length - sum(self.service[stop] for stop in stops)
        self.table[:3, places] = edges, leaves, latest
        self.table[3:, places] = [[room], [spare[0]], [spare[1]]]
        self.after[places], self.route_of[places] = [*stops, 0], route
        self.routes[route], self.lengths[route] = stops, length
        # Where a detour is shorter than the direct way, taking a customer out can break a route.
        late = any(leave + edge > by for leave, edge, by in zip(leaves, edges, latest, strict=True))
        (self.broken.add if late or min(spare) < 0 else self.broken.discard)(route)

    def take_out(self, customers):
        self.table[3, customers], self.route_of[customers] = -1, -1

    def cheapest_place(self, customer, snug):
        """A route and a position in it, or None. With `snug`, in the fullest route that can take it."""
        edge, leaves, latest, room, spare, spare_with_service = self.table
        to, onward = self.into[customer][self.before], self.matrix[customer][self.after]
        added, start = to + onward - edge, np.maximum(leaves + to, self.opens[customer])
        fits = (room >= self.demands[customer]) & (start <= self.closes[customer])
        fits &= start + self.service[customer] + onward <= latest
        fits &= (added <= spare) & (added + self.service[customer] <= spare_with_service)
        place = int(np.where(fits, added + 1e6 * room if snug else added, np.inf).argmin())
        if not fits[place]:
            return None
        route = int(self.route_of[place])
        return route, self.routes[route].index(place) + 1 if place < self.count else 0


def ruin(plan, near, rng, changed):
    """Take a string of customers out of each of a few routes that pass near one customer."""
    removed, wanted = [], rng.randint(1, 2 * MEAN_REMOVED)
    for customer in near:
        route = int(plan.route_of[customer])
        if route < 0 or route in changed:
            continue
        stops = changed[route] = plan.routes[route]
        size = rng.randint(1, min(LONGEST_STRING, len(stops)))
        first = min(max(stops.index(customer) - rng.randrange(size), 0), len(stops) - size)
        removed += stops[first : first + size]
        plan.set_route(route, stops[:first] + stops[first + size :])
        if len(removed) >= wanted:
            break
    plan.take_out(removed)
    return removed


def recreate(plan, customers, changed, snug=False):
    """Insert them in this order. Gives those that fit nowhere."""
    pool = []
    for customer in customers:
        if found := plan.cheapest_place(customer, snug):
            route, position = found
            stops = plan.routes[route]
            changed.setdefault(route, stops)
            plan.set_route(route, [*stops[:position], customer, *stops[position:]])
        else:
            pool.append(customer)
    return pool


def solve(instance, seed, time_limit):
    begun, rng, plan = time.perf_counter(), random.Random(seed), Plan(instance)
    customers, waited = range(1, plan.count), [0] * plan.count
    orders = [
        lambda customer: rng.random(),
        lambda customer: -plan.demands[customer],
        lambda customer: -plan.matrix[0, customer],
        lambda customer: plan.closes[customer] - plan.opens[customer],
    ]
    tight = sum(plan.demands) > 0.99 * plan.capacity * len(plan.routes)  # the loads decide whether the fleet will do

    def weight(pool):
        return sum(plan.demands[c] if tight else waited[c] for c in pool)

    def answer():
        return [stops for stops in plan.routes if stops] + [[customer] for customer in pool]

    pool = recreate(plan, sorted(customers, key=orders[2]), {})
    cost = sum(plan.lengths)
    best, heat = (len(pool), cost), START_HEAT * cost / plan.count
    yield answer()
    while (progress := (time.perf_counter() - begun) / time_limit) < 1:
        centre = rng.choice(pool if pool and rng.random() < 0.3 else customers)
        near, changed = np.argsort(plan.matrix[centre, 1:])[:NEIGHBOURS] + 1, {}
        removed = ruin(plan, near.tolist(), rng, changed) + pool
        new_pool = recreate(plan, sorted(removed, key=rng.choice(orders)), changed, tight and bool(pool))
        new_cost = sum(plan.lengths)
        if pool or new_pool:
            accepted = not new_pool or (bool(pool) and weight(new_pool) <= weight(pool))
            for customer in new_pool:
                waited[customer] += 1
        else:
            accepted = new_cost < cost - heat * COOLING**progress * math.log(1 - rng.random())
        if accepted and not plan.broken:
            pool, cost = new_pool, new_cost
            if (len(pool), cost) < best:
                best = len(pool), cost
                yield answer()
        else:
            for route, stops in changed.items():
                plan.set_route(route, stops)
            plan.take_out(pool)
