// The inverse of a sparse basis, as one list of elementary column operations: those of its LU factors, and then one
// for each exchange. Variables from n on are slacks, whose columns are unit vectors and need no operation.
#pragma once
#include "model.hpp"

class Factor {
    static constexpr double ZERO = 1e-13, SMALLEST_PIVOT = 1e-9;
    struct Operations {
        vector<Entry> pivots;  // the row, and the inverse of the pivot
        Lines others;
        int size() const { return pivots.size(); }
        void clear() { pivots.clear(), others.clear(); }
        void end(int row, double inverse) { pivots.push_back({row, inverse}), others.end_line(); }
    };
    Operations list_, upper_;  // upper: those that go into the list last, and backwards
    int fresh_count_ = 0;
    size_t fresh_entries_ = 0;
    vector<int> row_count_, column_count_, waiting_, lone_rows_, lone_columns_, owner_;
    vector<char> open_;  // by column: it is basic, and has no row yet
    vector<double> work_;
    Set touched_;

    void assign(int i, int j, const Lines& rows, const Lines& columns) {
        owner_[i] = j, open_[j] = false;
        for (auto entry : columns[j])
            if (--row_count_[entry.index] == 1) lone_rows_.push_back(entry.index);
        for (auto entry : rows[i])
            if (open_[entry.index] && --column_count_[entry.index] == 1) lone_columns_.push_back(entry.index);
    }

    // A column with one entry in the rows that are left, or such a row, is solved without any fill.
    void peel(const Lines& rows, const Lines& columns) {
        auto take = [&](Operations& into, int i, int j, double pivot) {
            for (auto entry : columns[j])
                if (entry.index != i) into.others.entries.push_back(entry);
            into.end(i, 1 / pivot), assign(i, j, rows, columns);
        };
        while (!lone_columns_.empty() || !lone_rows_.empty()) {
            bool column = !lone_columns_.empty();
            auto& lone = column ? lone_columns_ : lone_rows_;
            int k = lone.back();
            lone.pop_back();
            if (column ? !open_[k] : owner_[k] >= 0) continue;
            for (auto [other, a] : column ? columns[k] : rows[k]) {
                if (column ? owner_[other] >= 0 : !open_[other]) continue;
                if (std::abs(a) > SMALLEST_PIVOT) column ? take(upper_, other, k, a) : take(list_, k, other, a);
                break;
            }
        }
    }

    // Gaussian elimination of one column, with the operations from `first` on. A dependent column gets no row.
    void eliminate(int j, int first, const Lines& rows, const Lines& columns) {
        for (auto [i, a] : columns[j]) work_[i] = a, touched_.add(i);
        for (int k = first; k < list_.size(); k++)
            if (double value = work_[list_.pivots[k].index]; std::abs(value) > ZERO)
                for (auto [i, a] : list_.others[k]) work_[i] -= a * value, touched_.add(i);
        double largest = 0;
        for (int i : touched_.list)
            if (owner_[i] < 0) largest = std::max(largest, std::abs(work_[i]));
        int row = -1;
        for (int i : touched_.list)
            if (owner_[i] < 0 && std::abs(work_[i]) > std::max(0.1 * largest, SMALLEST_PIVOT))
                if (row < 0 || row_count_[i] < row_count_[row]) row = i;
        if (row >= 0) {
            size_t before = list_.others.entries.size();
            for (int i : touched_.list) {
                if (i == row || std::abs(work_[i]) <= ZERO) continue;
                if (owner_[i] < 0) list_.others.entries.push_back({i, work_[i] / work_[row]});
                else upper_.others.entries.push_back({i, work_[i]});
            }
            if (list_.others.entries.size() > before) list_.end(row, 1);
            upper_.end(row, 1 / work_[row]), assign(row, j, rows, columns);
        }
        for (int i : touched_.list) work_[i] = 0;
        touched_.clear();
    }

  public:
    // Puts each of the basic variables at the row that it is solved from. Slacks replace dependent columns.
    void build(const Lines& rows, const Lines& columns, vector<int>& basic) {
        int n = columns.size(), m = rows.size();
        list_.clear(), upper_.clear(), waiting_.clear(), lone_rows_.clear(), lone_columns_.clear();
        owner_.assign(m, -1), row_count_.assign(m, 0), column_count_.assign(n, 0), open_.assign(n, false);
        work_.assign(m, 0), touched_.reset(m);
        for (int v : basic) v < n ? waiting_.push_back(v) : void(owner_[v - n] = v);
        for (int j : waiting_) {
            open_[j] = true;
            for (auto entry : columns[j]) row_count_[entry.index]++, column_count_[j] += owner_[entry.index] < 0;
            if (column_count_[j] == 1) lone_columns_.push_back(j);
        }
        for (int i = 0; i < m; i++)
            if (row_count_[i] == 1) lone_rows_.push_back(i);
        peel(rows, columns);
        waiting_.erase(std::remove_if(waiting_.begin(), waiting_.end(), [&](int j) { return !open_[j]; }),
                       waiting_.end());
        for (int first = list_.size(); !waiting_.empty(); waiting_.pop_back()) {
            auto shorter = [&](int a, int b) { return column_count_[a] < column_count_[b]; };
            std::swap(*std::min_element(waiting_.begin(), waiting_.end(), shorter), waiting_.back());
            eliminate(waiting_.back(), first, rows, columns);
        }
        for (int k = upper_.size(); k--;) {
            list_.others.entries.insert(list_.others.entries.end(), upper_.others[k].begin(), upper_.others[k].end());
            list_.end(upper_.pivots[k].index, upper_.pivots[k].value);
        }
        for (int i = 0; i < m; i++) basic[i] = owner_[i] < 0 ? n + i : owner_[i];
        fresh_count_ = list_.size(), fresh_entries_ = list_.others.entries.size() + m;
    }

    // `column` is the entering one, already solved for.
    void exchange(int row, double pivot, Buffer<Entry>& column) {
        for (auto entry : column)
            if (entry.index != row) list_.others.entries.push_back(entry);
        list_.end(row, 1 / pivot);
    }
    bool stale() const {
        int exchanges = list_.size() - fresh_count_;
        return exchanges >= 100 || (exchanges >= 25 && list_.others.entries.size() > 3 * fresh_entries_);
    }

    void solve(vector<double>& x) const {
        for (int k = 0; k < list_.size(); k++) {
            auto [row, inverse] = list_.pivots[k];
            if (std::abs(x[row]) <= ZERO) continue;
            double value = x[row] *= inverse;
            for (auto [i, a] : list_.others[k]) x[i] -= a * value;
        }
    }
    void solve_transposed(vector<double>& y) const {
        for (int k = list_.size(); k--;) {
            auto [row, inverse] = list_.pivots[k];
            y[row] = (y[row] - dot(list_.others[k], y)) * inverse;
        }
    }
};
