// Improves a plan with routes of the pool. One of the plan's routes is opened. A pooled route takes one of the
// customers who are left over, and opens the routes from which it takes others; and so on, until none is left.
// A beam search looks for such chains, guided by the routes' excess.
#pragma once
#include "pool.hpp"

class Exchange {
public:
    Exchange(const Instance& in, Pool& pool, const Plan& plan)
        : in(in), pool(pool), chosen(pool.add(plan)), owner(in.nodes), served(in.nodes), opened(pool.columns.size()),
          seen(SEEN) {
        note();
    }

    // Search from one route, and take the best chain if it gains.
    void improve(size_t width, Random& random) {
        const Pool::Column* columns = pool.columns.data();
        int root = chosen[random.under(chosen.size())];
        float usual = 0;
        for (int j : chosen) usual += std::max(columns[j].excess, 0.f);
        float each = (1 + 4 * random.unit()) * usual / in.nodes;  // what a customer who is left over may come to cost
        float leeway = 2 * usual / chosen.size();
        links.assign(1, {-1, root, columns[root].excess, 0, columns[root].key, columns[root].size});
        Link best = {-1, -1, 1e-3f * leeway, 0, 0, 0};
        salt = random.next();
        for (size_t at = 0, depth = 0; at < links.size() && depth < LONGEST; depth++) {
            float cut = -leeway;
            found.clear();
            for (size_t last = links.size(); at < last; at++) {
                const Link link = links[at];
                for (int j : pool.serving(replay(at))) {
                    const Pool::Column& route = columns[j];
                    if (route.excess > link.gain - each * link.left - cut + leeway) break;
                    Link next = {int(at), j, link.gain - route.excess, 0, link.key ^ route.key, link.left - route.size};
                    if (!extend(next)) continue;
                    if (!next.left) {
                        if (next.gain > best.gain) best = next;
                    } else if ((next.promise = next.gain - each * next.left) > cut && is_new(next)) {
                        found.push_back(next);
                        if (found.size() > 2 * width) cut = trim(width);
                    }
                }
            }
            if (found.size() > width) trim(width);
            links.insert(links.end(), found.begin(), found.end());
        }
        if (best.column >= 0) take(best);
    }

    Plan plan(float price) const {
        Plan plan;
        for (int j : chosen) plan.tours.push_back({{pool.stops(j).begin(), pool.stops(j).end()}, price});
        plan.cost = in.length(plan.tours);
        return plan;
    }

private:
    static constexpr size_t LONGEST = 40, SEEN = 1 << 15;
    static constexpr int MOST_OPENED = 3;
    struct Link {
        int before, column;  // the link before it, and the route that it adds
        float gain, promise;
        uint64_t key;  // of the customers who are left over
        int left;      // how many those are
    };
    struct Seen {
        uint64_t key;
        float gain;
    };
    const Instance& in;
    Pool& pool;
    std::vector<int> chosen, owner;        // the plan as numbers in the pool, and each customer's among them
    std::vector<uint64_t> served, opened;  // `stamp` where that holds for the chain that was last replayed
    uint64_t stamp = 0, salt = 0;
    std::vector<Seen> seen;
    std::vector<Link> links, found;
    std::vector<int> open_routes;

    void note() {
        for (int j : chosen)
            for (int c : pool.stops(j)) owner[c] = j;
    }

    void take(Link link) {
        links.push_back(link);
        replay(links.size() - 1);
        auto gone = [&](int j) { return opened[j] == stamp; };
        chosen.erase(std::remove_if(chosen.begin(), chosen.end(), gone), chosen.end());
        for (; link.before >= 0; link = links[link.before]) chosen.push_back(link.column);
        note();
    }

    // Marks what a chain has done, and gives the customer left over whom the fewest routes serve.
    int replay(int at) {
        stamp++, open_routes.clear();
        auto open = [&](int j) {
            if (std::exchange(opened[j], stamp) != stamp) open_routes.push_back(j);
        };
        for (; at; at = links[at].before)
            for (int c : pool.stops(links[at].column)) served[c] = stamp, open(owner[c]);
        open(links[0].column);
        int hardest = 0, fewest = 1 << 30;
        for (int j : open_routes)
            for (int c : pool.stops(j))
                if (int count = pool.serving(c).size(); served[c] != stamp && count < fewest)
                    fewest = count, hardest = c;
        return hardest;
    }

    // Counts the routes that its last one opens. False if that would serve a customer twice, or open too many.
    bool extend(Link& link) const {
        Numbers stops = pool.stops(link.column);
        for (int c : stops)
            if (served[c] == stamp) return false;
        int more[MOST_OPENED], count = 0;
        for (int c : stops) {
            int j = owner[c];
            if (opened[j] == stamp || std::find(more, more + count, j) != more + count) continue;
            if (count == MOST_OPENED) return false;
            const Pool::Column& route = pool.columns[more[count++] = j];
            link.gain += route.excess, link.key ^= route.key, link.left += route.size;
        }
        return true;
    }

    // Whether no chain has left the same customers with as much gain.
    bool is_new(const Link& link) {
        Seen& old = seen[link.key % SEEN];
        if (old.key == (link.key ^ salt) && old.gain >= link.gain - 1e-3f) return false;
        old = {link.key ^ salt, link.gain};
        return true;
    }

    // Keeps the most promising, and gives the promise that a further one has to beat.
    float trim(size_t width) {
        auto better = [](const Link& a, const Link& b) { return a.promise > b.promise; };
        std::nth_element(found.begin(), found.begin() + width, found.end(), better);
        float cut = found[width].promise;
        found.resize(width);
        return cut;
    }
};
