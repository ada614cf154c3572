"""A second implementation of each family's laws, as an explorer would write it after finding one.

For each family, `model` predicts an answer, `draw` makes a query and `say` puts the law into words. The source of
`model` and `draw` is pasted into checks, so they use nothing from outside themselves.
"""


class Ca:
    def say(law):
        tables = " and then ".join("".join(map(str, table)) for table in law["tables"])
        return (
            f"A cell reads the cells at offsets {law['offsets']} as the digits of a number, and becomes the digit at "
            f"that index of {tables}, in turn by step, plus {law['memory']} times its value two steps before "
            "(0 at first), modulo the number of states."
        )

    def model(law, q):
        states = 2 if law["difficulty"] < 3 else 3
        size = len(q["cells"])
        history = ["0" * size, q["cells"]]
        for step in range(q["steps"]):
            table = law["tables"][step % len(law["tables"])]
            row = ""
            for i in range(size):
                seen = "".join(history[-1][(i + offset) % size] for offset in law["offsets"])
                row += str((table[int(seen, states)] + law["memory"] * int(history[-2][i])) % states)
            history.append(row)
        return history[-1]

    def draw(law, rng):
        digits = "01" if law["difficulty"] < 3 else "012"
        return {"cells": "".join(rng.choices(digits, k=rng.randint(8, 24))), "steps": rng.randint(1, 3)}


class Modpoly:
    def say(law):
        def term(coefficient, powers):
            return "*".join([str(coefficient), *(f"x{i}^{power}" for i, power in enumerate(powers) if power)])

        cases = "; ".join(
            f"{rest}: {' + '.join(term(*each) for each in terms)}" for rest, terms in enumerate(law["branches"])
        )
        return f"Modulo {law['modulus']}, and by the inputs' sum modulo {len(law['branches'])}, the value is {cases}."

    def model(law, q):
        total = 0
        for value, powers in law["branches"][sum(q["x"]) % len(law["branches"])]:
            for i, power in enumerate(powers):
                value *= pow(q["x"][i], power, law["modulus"])
            total += value
        return total % law["modulus"]

    def draw(law, rng):
        return {"x": [rng.randint(-5000, 5000) for _ in law["branches"][0][0][1]]}


class Tag:
    def say(law):
        return (
            f"By the word's first letter, a step deletes {law['deletes']} letters from the front, and appends by the "
            f"tables {law['productions']} in turn, but for the first two letters {law['pairs']}. Too short, it stays."
        )

    def model(law, q):
        letters = list(q["word"])
        for step in range(q["steps"]):
            if letters and len(letters) >= law["deletes"][letters[0]]:
                head = "".join(letters[:2])
                table = law["productions"][step % len(law["productions"])]
                letters += law["pairs"][head] if head in law["pairs"] else table[head[0]]
                del letters[: law["deletes"][head[0]]]
        return "".join(letters)

    def draw(law, rng):
        return {"word": "".join(rng.choices(sorted(law["deletes"]), k=rng.randint(1, 20))), "steps": rng.randint(3, 15)}


class Vm:
    def say(law):
        steps = "; ".join(
            "{0} sets r{target} to {operation}(r{left}, r{right}) + {constant}".format(name, **step)
            + ("" if step["guard"] is None else f" if r{step['guard']} is odd")
            for name, step in law["code"].items()
        )
        return f"Modulo 256, with any register beyond the panel starting at 0: {steps}."

    def model(law, q):
        r = dict(enumerate(q["registers"]))
        for step in map(law["code"].get, q["program"]):
            if step["guard"] is not None and r[step["guard"]] & 1 == 0:
                continue
            a, b = r.get(step["left"], 0), r.get(step["right"], 0)
            results = {"add": a + b, "sub": a - b, "mul": a * b, "xor": a ^ b, "and": a & b, "or": a | b}
            results["min"], results["max"] = sorted([a, b])
            r[step["target"]] = (results[step["operation"]] + step["constant"]) & 255
        return [r[i] for i in range(len(q["registers"]))]

    def draw(law, rng):
        return {
            "program": "".join(rng.choices(sorted(law["code"]), k=rng.randint(3, 10))),
            "registers": [rng.randrange(256) for _ in range([2, 3, 3, 4, 4][law["difficulty"] - 1])],
        }


class Dfa:
    def say(law):
        accepting = [state for state, accepts in enumerate(law["accepts"]) if accepts]
        return f"From state 0, with next states {law['moves']}, a word is accepted just if it ends in {accepting}."

    def model(law, q):
        def end(text):
            return law["moves"][text[-1]][end(text[:-1])] if text else 0

        return [law["accepts"][end(text)] for text in q["words"]]

    def draw(law, rng):
        return {"words": ["".join(rng.choices(sorted(law["moves"]), k=rng.randint(0, 16))) for _ in range(4)]}


class Curve:
    def say(law):
        shapes = {"wave": "sin({})", "bump": "exp(-({})^2)", "step": "[{} > 0]", "kink": "|{}|/4"}
        terms = "".join(
            f" {t['height'] / 10:+}*" + shapes[t["shape"]].format(f"(x{-t['centre'] / 10:+})/{t['width'] / 10}")
            for t in law["terms"]
        )
        return f"The reading is within 0.05 of {law['level'] / 10} {law['slope'] / 10:+}*x{terms}."

    def model(law, q):
        import math

        y = law["level"] / 10 + law["slope"] / 10 * q["x"]
        for term in law["terms"]:
            u = (q["x"] - term["centre"] / 10) / (term["width"] / 10)
            shapes = {"wave": math.sin(u), "bump": math.exp(-(u**2)), "step": u > 0, "kink": abs(u) / 4}
            y += term["height"] / 10 * shapes[term["shape"]]
        return y

    def draw(law, rng):
        return {"x": rng.uniform(-10, 10), "seed": rng.randrange(1000)}


class Percolation:
    def say(law):
        soils = "; ".join(f"{name} once {s['needs']} of {s['feeds']} are wet" for name, s in law["soils"].items())
        return f"By offsets [down, right], which wrap round the edges as {law['wraps']}, soil gets wet: {soils}."

    def model(law, q):
        height, width = len(q["grid"]), len(q["grid"][0])
        cells = {(r, c): cell for r, row in enumerate(q["grid"]) for c, cell in enumerate(row)}

        def wet(r, c):
            return cells.get((r % height if law["wraps"][0] else r, c % width if law["wraps"][1] else c), ".").isupper()

        before = None
        while cells != before:
            before = dict(cells)
            for (r, c), cell in before.items():
                soil = law["soils"].get(cell)
                if soil and sum(wet(r + down, c + right) for down, right in soil["feeds"]) >= soil["needs"]:
                    cells[r, c] = cell.upper()
        return ["".join(cells[r, c] for c in range(width)) for r in range(height)]

    def draw(law, rng):
        cells = "".join("..." + soil * 4 + soil.upper() for soil in sorted(law["soils"]))
        return {"grid": ["".join(rng.choices(cells, k=6)) for _ in range(5)]}


class Collatz:
    def say(law):
        m = len(law["branches"])
        return "A step takes " + ", ".join(f"{m}q+{r} to {a}q+{b}" for r, (a, b) in enumerate(law["branches"])) + "."

    def model(law, q):
        n, m = q["n"], len(law["branches"])
        for _ in range(q["steps"]):
            n = n // m * law["branches"][n % m][0] + law["branches"][n % m][1]
        return n

    def draw(law, rng):
        return {"n": rng.randrange(100_000), "steps": rng.randint(4, 8)}


class Game:
    def say(law):
        return (
            f"With moves numbered from 0, a round pays {law['payoffs']}[mine][theirs]. They play {law['opening']} for "
            f"{law['lag']} rounds, then {law['replies']}[mood][their last][mine of {law['lag']} rounds ago]; the mood "
            f"goes round by one after every {law['patience']} of my plays of {law['trigger']}."
        )

    def model(law, q):
        mine = ["abcd".index(move) for move in q["moves"]]
        theirs, score, replies, provoked = law["opening"], 0, "", 0
        for turn, move in enumerate(mine):
            if turn >= law["lag"]:
                table = law["replies"][provoked // law["patience"] % len(law["replies"])]
                theirs = table[theirs][mine[turn - law["lag"]]]
            score += law["payoffs"][move][theirs]
            replies += "abcd"[theirs]
            provoked += move == law["trigger"]
        return {"score": score} if law["difficulty"] == 5 else {"score": score, "replies": replies}

    def draw(law, rng):
        return {"moves": "".join(rng.choices("abcd"[: len(law["payoffs"])], k=rng.randint(3, 36)))}


class Combgame:
    def say(law):
        return (
            f"The winner is as in the game where a move takes from a heap of n an amount in {law['takes']}"
            f"[n mod {len(law['takes'])}], or takes an amount in {law['splits']} and splits the rest in two."
        )

    def model(law, q, nimbers=[]):  # noqa: B006 (the default keeps the table between queries)
        for n in range(len(nimbers), 101):
            options = [nimbers[n - take] for take in law["takes"][n % len(law["takes"])] if take <= n]
            options += [nimbers[i] ^ nimbers[n - take - i] for take in law["splits"] for i in range(1, n - take)]
            nimbers.append(next(value for value in range(999) if value not in options))
        return [nimbers[a] ^ nimbers[b] != sum(nimbers[c] for c in third) for a, b, *third in q["positions"]]

    def draw(law, rng):
        return {"positions": [[rng.randint(0, 100) for _ in range(3)] for _ in range(8)]}


class Coalition:
    def say(law):
        rules = "; ".join(
            "{bonus} with at least {quota} of '{members}' and none of '{rivals}'".format(**rule)
            for rule in law["rules"]
        )
        return f"A coalition is worth the sum of its members' weights {law['weights']}, plus: {rules}."

    def model(law, q):
        worth = sum(weight for name, weight in law["weights"].items() if name in q["members"])
        for rule in law["rules"]:
            present, rivals = (sum(map(q["members"].count, rule[side])) for side in ("members", "rivals"))
            worth += rule["bonus"] * (present >= rule["quota"] and not rivals)
        return worth

    def draw(law, rng):
        return {"members": "".join(sorted(rng.sample(sorted(law["weights"]), rng.randint(4, 18))))}


class Auction:
    def say(law):
        return (
            "Bids under {reserve} are out and pay nothing. The highest bid plus {favour}[seat] wins, ties going in the "
            "order {ties}. It pays {share}% of its bid ({luxury_share}% from {luxury} up) and the remaining share of "
            "the best other bid or the reserve, rounded down to a multiple of {tick}, plus {fee}. "
            "Other bids pay {forfeit}%."
        ).format(**law)

    def model(law, q):
        bids = {seat: bid for seat, bid in enumerate(q["bids"]) if bid >= law["reserve"]}
        payments = [bids.get(seat, 0) * law["forfeit"] // 100 for seat in range(len(q["bids"]))]
        winner = min(bids, key=lambda seat: (-bids[seat] - law["favour"][seat], law["ties"].index(seat)), default=None)
        if bids:
            own = bids.pop(winner)
            other = max([law["reserve"], *bids.values()])
            price = other + (own - other) * law["share" if own < law["luxury"] else "luxury_share"] // 100
            payments[winner] = price // law["tick"] * law["tick"] + law["fee"]
        return {"winner": winner, "payments": payments}

    def draw(law, rng):
        amounts = rng.choice([range(1001), range(1001), range(400), range(600, 701, 25)])
        return {"bids": rng.choices(amounts, k=rng.randint(2, 5))}


class Congestion:
    def say(law):
        roads = "; ".join(
            "routes {routes}: {base} + {slope}L + {jam}max(0, L-{capacity})^{power}".format(**road)
            for road in law["roads"]
        )
        return (
            f"A route takes the sum of its roads' delays, where L sums a road's drivers times {law['bulk']}: {roads}."
        )

    def model(law, q):
        def delay(road):
            load = sum(n * law["bulk"][i] for i, n in enumerate(q["drivers"]) if i in road["routes"])
            jam = road["jam"] * (load - road["capacity"]) ** road["power"] if load > road["capacity"] else 0
            return road["base"] + road["slope"] * load + jam

        return [sum(delay(road) for road in law["roads"] if i in road["routes"]) for i in range(len(q["drivers"]))]

    def draw(law, rng):
        return {"drivers": [rng.randint(0, 60) for _ in law["bulk"]]}


class Voting:
    def say(law):
        return (
            "Candidates are ranked by {points} points a place on top of {head_start}, ties going in the order {ties}, "
            "after the last has dropped out and the ballots have closed up {rounds} times."
        ).format(**law) + (" A Condorcet winner is then put first." if law["condorcet"] else "")

    def model(law, q):
        ballots, out = q["ballots"], ""

        def key(name):
            points = sum(voters * law["points"][order.index(name)] for order, voters in ballots)
            return -points - law["head_start"][name], law["ties"].index(name)

        for _ in range(law["rounds"]):
            out = max(ballots[0][0], key=key) + out
            ballots = [[order.replace(out[0], ""), voters] for order, voters in ballots]
        ranking = "".join(sorted(ballots[0][0], key=key)) + out
        half = sum(voters for _, voters in ballots) / 2
        for a in ranking if law["condorcet"] else "":
            if all(sum(n for order, n in q["ballots"] if order.find(a) <= order.find(b)) > half for b in ranking):
                return a + ranking.replace(a, "")
        return ranking

    def draw(law, rng):
        names = sorted(law["ties"])
        return {"ballots": [["".join(rng.sample(names, len(names))), rng.randint(1, 4)] for _ in range(5)]}
