#include "harness.hpp"

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <iterator>

#ifdef __linux__
#include <sched.h>
#endif

namespace bench {

settings& chosen() {
    static settings instance;
    return instance;
}

bool stopwatch::wants_more(std::size_t operations) {
    return ++rounds_ <= 2 || (!chosen().check_only && operations_ < operations);
}

void stopwatch::record(std::size_t operations, std::chrono::nanoseconds taken) {
    if (rounds_ == 1) return;
    operations_ += operations;
    taken_ += taken;
}

double stopwatch::nanoseconds_each() const {
    return static_cast<double>(taken_.count()) / static_cast<double>(operations_);
}

std::string count_name(std::size_t count) {
    if (count != 0 && count % mebi == 0) return std::to_string(count / mebi) + " Mi";
    return count != 0 && count % kibi == 0 ? std::to_string(count / kibi) + " Ki" : std::to_string(count);
}

std::string cell::name(const std::string& object) const {
    return object + ", " + count_name(live) + ", " + std::to_string(stale_percent) + "% stale";
}

std::vector<cell> cells() {
    if (chosen().check_only) return {{kibi, 0}, {16 * kibi, 25}};
    if (chosen().other_inputs) return {{300, 5}, {5000, 50}, {20000, 5}, {250000, 50}, {2000000, 5}};
    return {{kibi, 0}, {kibi, 25}, {64 * kibi, 0}, {64 * kibi, 25}, {mebi, 0}, {mebi, 25}};
}

stopwatch& named_stopwatches::operator()(const std::string& name) {
    for (auto& [known, watch] : all)
        if (known == name) return watch;
    return all.emplace_back(name, stopwatch()).second;
}

namespace {

/// Each time goes to the reporter as a counter, whose name starts with its place in the order.
void add_run(const std::string& workload, const std::string& cell_name, const std::string& contender,
             std::function<void(named_stopwatches&)> run) {
    const std::string name = chosen().version.empty()
                                 ? workload + "|" + cell_name + "|" + contender
                                 : workload + ", " + contender + "|" + cell_name + "|" + chosen().version;
    const auto measure = [run = std::move(run)](benchmark::State& state) {
        for ([[maybe_unused]] const auto once : state) {
            named_stopwatches watches;
            run(watches);
            int place = 100;
            for (const auto& [row, watch] : watches.all)
                state.counters[std::to_string(place++) + row] = watch.nanoseconds_each();
        }
    };
    added().emplace_back(name, measure);
}

} // namespace

runs& added() {
    static runs all;
    return all;
}

void register_in_turns(const runs& all, std::size_t rounds) {
    for (runs left = all; !left.empty();) {
        const std::string cell = left.front().first.substr(0, left.front().first.rfind('|') + 1);
        const auto is_in_cell = [&](const auto& each) { return each.first.starts_with(cell); };
        runs turns;
        std::copy_if(left.begin(), left.end(), std::back_inserter(turns), is_in_cell);
        std::erase_if(left, is_in_cell);
        for (std::size_t round = 0; round != rounds; ++round, std::reverse(turns.begin(), turns.end()))
            for (const auto& [name, run] : turns) benchmark::RegisterBenchmark(name.c_str(), run)->Iterations(1);
    }
}

void add(const std::string& workload, const std::string& cell_name, const std::string& contender,
         std::function<void(stopwatch&)> run) {
    if (!chosen().version.empty() && !contender.starts_with("genreg") && !contender.starts_with('(')) return;
    add_run(workload, cell_name, contender,
            [cell_name, run = std::move(run)](named_stopwatches& watches) { run(watches(cell_name)); });
}

void add_several(const std::string& workload, const std::string& contender,
                 std::function<void(named_stopwatches&)> run) {
    add_run(workload, "", contender, std::move(run));
}

void expect(bool holds, const char* what) {
    if (holds) return;
    std::fprintf(stderr, "a benchmark's result is wrong: %s\n", what);
    std::abort();
}

#ifdef __linux__
// Read before main: an earlier commit's copy of this file would otherwise see only the core that main keeps to.
const std::vector<std::size_t> cores = [] {
    cpu_set_t allowed;
    sched_getaffinity(0, sizeof allowed, &allowed);
    std::vector<std::size_t> found;
    for (std::size_t core = 0; core != CPU_SETSIZE; ++core)
        if (CPU_ISSET(core, &allowed)) found.push_back(core);
    return found;
}();
#endif

void stay_on_core([[maybe_unused]] std::size_t which) {
#ifdef __linux__
    cpu_set_t one;
    CPU_ZERO(&one);
    CPU_SET(cores[which % cores.size()], &one);
    sched_setaffinity(0, sizeof one, &one);
#endif
}

} // namespace bench
